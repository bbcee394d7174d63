"""Templates that are sums of silhouettes over time: the GEI and its harmonics."""

from __future__ import annotations

import dataclasses
import functools
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

from gerfjax.devices import einsum
from gerfjax.errors import UnusableWalkError, require, unknown
from gerfjax.preprocessing.period import find_phase, temporal_deposit
from gerfjax.registry import register_feature
from gerfjax.walk import Size, Walk

if TYPE_CHECKING:
    from jaxtyping import Array, Float, UInt8

CHUNK = 64  # frames. Walks of every length go through one compiled shape.


@jax.jit
def _weighted_sum(
    frames: UInt8[Array, "frames rows columns"], weights: Float[Array, "sums frames"]
) -> Float[Array, "sums rows columns"]:
    return einsum("kt,tyx->kyx", weights, frames.astype(jnp.float32))


@functools.partial(jax.jit, static_argnames="size")
def _resize(
    images: Float[Array, "sums height width"], size: Size
) -> Float[Array, "sums rows columns"]:
    return jax.image.resize(images, (len(images), *size), "linear")


def sum_frames(
    walk: Walk, weights: Float[np.ndarray, "sums frames"]
) -> Float[np.ndarray, "sums rows columns"]:
    """Weighted sums of a walk's frames, in grey levels, at the size of its templates."""
    total = np.zeros((len(weights), *walk.frames.shape[1:]), np.float32)
    chunk = 1 if walk.averaged else CHUNK
    for start in range(0, len(walk.frames), chunk):
        count = min(chunk, len(walk.frames) - start)
        frames = np.zeros((chunk, *walk.frames.shape[1:]), np.uint8)
        shares = np.zeros((len(weights), chunk), np.float32)
        frames[:count], shares[:, :count] = (
            walk.frames[start:][:count],
            weights[:, start:][:, :count],
        )
        total += np.asarray(_weighted_sum(frames, shares))
    return total if total.shape[1:] == walk.size else np.asarray(_resize(total, walk.size))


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
    total = walk.frames[0] if walk.averaged else sum_frames(walk, weights[None])[0]
    return np.rint(total / np.float32(weights.sum())) / np.float32(255)


def require_cycle(walk: Walk) -> float:
    """The period of a walk, for features that mean nothing without one."""
    if walk.averaged:
        raise UnusableWalkError("a ready GEI holds no motion; give the frames")
    if walk.is_short:
        raise UnusableWalkError(f"too short to have a phase: {len(walk.frames)} usable frames")
    if walk.period is None:
        raise UnusableWalkError("no gait cycle: the clip is still, or its motion does not repeat")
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
