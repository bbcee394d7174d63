"""Templates that are sums of silhouettes over time: the GEI and its harmonics."""

from __future__ import annotations

import dataclasses
import functools
from typing import TYPE_CHECKING

import numpy as np

from gerfjax.errors import UnusableWalkError, require, unknown
from gerfjax.preprocessing.period import find_phase, temporal_deposit
from gerfjax.registry import register_feature
from gerfjax.walk import STILL, Walk

if TYPE_CHECKING:
    from jaxtyping import Float

CHUNK = 256  # frames converted to floats at a time


@functools.cache
def _resampling(source: int, target: int) -> Float[np.ndarray, "target source"]:
    """Linear interpolation between pixel centres, widened to average when it shrinks."""
    centres = (np.arange(target)[:, None] + 0.5) * source / target - 0.5
    weights = np.maximum(0, 1 - np.abs(centres - np.arange(source)) / max(source / target, 1))
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def sum_frames(
    walk: Walk, weights: Float[np.ndarray, "sums frames"]
) -> Float[np.ndarray, "sums rows columns"]:
    """Weighted sums of a walk's frames, in grey levels, at the size of its templates.

    On the host: the sum costs less than handing the frames to a device would.
    """
    count, height, width = walk.frames.shape
    flat, weights = walk.frames.reshape(count, -1), weights.astype(np.float32)
    total = np.zeros((len(weights), height * width), np.float32)
    for start in range(0, count, CHUNK):
        total += weights[:, start : start + CHUNK] @ flat[start : start + CHUNK].astype(np.float32)
    images = total.reshape(-1, height, width)
    if (height, width) == walk.size:
        return images
    return _resampling(height, walk.size[0]) @ images @ _resampling(width, walk.size[1]).T


def cycle_weights(walk: Walk, cycles: str) -> Float[np.ndarray, " frames"]:
    """1 for the frames to average: `one` cycle, `whole` cycles of each run, or `all`.

    Cycles are taken from the middle of a run. A walk with no whole cycle uses all its frames.
    """
    if cycles not in ("all", "whole", "one"):
        raise unknown("value of cycles", cycles, ("all", "whole", "one"))
    chosen = np.zeros(len(walk.frames))
    if cycles != "all" and walk.period:
        runs = sorted(walk.runs, key=lambda run: run.start - run.stop)
        for run in runs[:1] if cycles == "one" else runs:
            length = run.stop - run.start
            count = int((length + 0.499) / walk.period)
            used = round(walk.period * (min(count, 1) if cycles == "one" else count))
            chosen[run.start + (length - used) // 2 :][:used] = 1
    return chosen if chosen.any() else chosen + 1


@register_feature("gei", gives="energy")
def gei(walk: Walk, *, cycles: str = "all") -> Float[np.ndarray, "rows columns"]:
    """Gait energy image: the mean silhouette, rounded to 256 levels in [0, 1].

    Eq. 1 of Li et al. 2018, which has ``cycles="one"``.
    """
    weights = cycle_weights(walk, cycles)
    total = sum_frames(walk, weights[None])[0]
    return np.rint(total / np.float32(weights.sum())) / np.float32(255)


def require_cycle(walk: Walk) -> float:
    """The period of a walk, for features that mean nothing without one."""
    if walk.averaged:
        raise UnusableWalkError("a ready GEI holds no motion; give the frames")
    if walk.is_short:
        raise UnusableWalkError(f"too short to have a phase: {len(walk.frames)} usable frames")
    if walk.period is None:
        raise UnusableWalkError(STILL)
    return walk.period


@register_feature("phases", gives="stack")
def phases(
    walk: Walk, *, count: int = 4, height: int = 64
) -> Float[np.ndarray, "count rows columns"]:
    """A GEI for each part of a step, `height` rows high. Without a phase, each is the whole GEI."""
    require(
        0 < count <= 32 and 16 <= height <= 512,
        "phases needs a count of 1 to 32 and a height of 16 to 512.",
    )
    weights = np.full((count, len(walk.frames)), 1e-6)
    for run in walk.runs if walk.period else ():
        if walk.period and run.stop - run.start >= walk.period / 2:
            steps = 2 * find_phase(walk.frames[run], walk.period)
            weights[:, run] += temporal_deposit(steps, count)
    resized = dataclasses.replace(walk, size=(height, round(height * walk.size[1] / walk.size[0])))
    return sum_frames(resized, weights / (255 * weights.sum(1, keepdims=True)))


@register_feature("fdf", gives="stack")
def fdf(walk: Walk, *, harmonics: int = 3) -> Float[np.ndarray, "harmonics rows columns"]:
    """Frequency-domain features: each pixel's amplitude at 0, 1, 2, … times the gait frequency."""
    require(0 < harmonics <= 12, "fdf needs from 1 to 12 harmonics.")
    period = require_cycle(walk)
    weights = cycle_weights(walk, "whole")
    amplitudes = np.zeros((harmonics, *walk.size), np.float32)
    for run in walk.runs:  # the phase is lost between runs, so their amplitudes are averaged
        waves = np.zeros((harmonics, len(weights)), complex)
        turns = np.arange(harmonics)[:, None] * walk.numbers[run] / period
        waves[:, run] = weights[run] * np.exp(-2j * np.pi * turns)
        if waves.any():
            amplitudes += np.hypot(
                *np.split(sum_frames(walk, np.vstack([waves.real, waves.imag])), 2)
            )
    return amplitudes / np.float32(255 * weights.sum())
