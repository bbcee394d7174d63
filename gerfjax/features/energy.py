"""Templates that are sums of silhouettes over time: the GEI and its harmonics."""

import functools
import math

import chex
import jax
import jax.numpy as jnp
import numpy as np
from einops import rearrange
from jaxtyping import Float, Real

from gerfjax.core.arrays import Array, Image
from gerfjax.core.errors import UnusableWalkError, require, unknown
from gerfjax.core.registry import register_feature
from gerfjax.core.walk import STILL, Size, Walk
from gerfjax.preprocessing.period import find_phase, temporal_deposit
from gerfjax.training.frames import padded_walk

CHUNK = 256  # frames converted to floats at a time


@functools.partial(jax.jit, static_argnames="size")
def frame_sums(
    frames: Real[Array, "frames height width"],
    weights: Float[Array, "sums frames"],
    size: Size | None = None,
) -> Float[Array, "sums rows columns"]:
    """Weighted sums of frames, interpolated to `size` and averaged where that is smaller."""
    chunk = len(frames) if len(frames) <= CHUNK else math.gcd(len(frames), CHUNK)

    def add(total: jax.Array, part: tuple[Array, Array]) -> tuple[jax.Array, None]:
        return total + jnp.tensordot(part[0], part[1].astype(jnp.float32), 1), None

    by_chunk = rearrange(weights, "sums (chunks t) -> chunks sums t", t=chunk)
    parts = by_chunk, rearrange(frames, "(chunks t) y x -> chunks t y x", t=chunk)
    sums, _ = jax.lax.scan(add, jnp.zeros((len(weights), *frames.shape[1:])), parts)
    height, width = sums.shape[1:]
    if size in (None, (height, width)):
        return sums
    return _resampling(height, size[0]) @ sums @ _resampling(width, size[1]).T


def _resampling(source: int, target: int) -> Float[np.ndarray, "target source"]:
    """Linear interpolation between pixel centres, widened to average when it shrinks."""
    centres = (np.arange(target)[:, None] + 0.5) * source / target - 0.5
    weights = np.maximum(0, 1 - np.abs(centres - np.arange(source)) / max(source / target, 1))
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


@functools.partial(jax.jit, static_argnames="size")
def gait_energy(
    frames: Real[Array, "frames height width"],
    weights: Float[Array, " frames"] | None = None,
    size: Size | None = None,
) -> Image:
    """The gait energy image: the mean of a walk's aligned silhouettes.

        G(x, y) = Σₜ wₜ Bₜ(x, y) / Σₜ wₜ        (Li et al. 2018, Eq. 1)

    Args:
        frames: The silhouettes B. The image has their scale: up to 255 for 8-bit frames.
        weights: The wₜ; by default all 1. Zeros leave out padding, so that `jax.vmap` can take
            walks of several lengths.
        size: The rows and columns to resample it to.

    Examples:
        >>> frames = jnp.array([[[0.0, 1.0]], [[1.0, 1.0]]])
        >>> gerfjax.gait_energy(frames).tolist()
        [[0.5, 1.0]]
    """
    chex.assert_rank(frames, 3)
    weights = jnp.ones(len(frames)) if weights is None else weights
    chex.assert_shape(weights, (len(frames),))
    return frame_sums(frames, weights[None], size)[0] / weights.sum()


def _sums_of(walk: Walk, weights: Float[np.ndarray, "sums frames"], size: Size) -> Array:
    return frame_sums(*padded_walk(walk.frames, weights), size)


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
            start = run.start + (length - used) // 2
            chosen[start : start + used] = 1
    return chosen if chosen.any() else np.ones(len(chosen))


@register_feature("gei", gives="energy")
def gei(walk: Walk, *, cycles: str = "all") -> Float[np.ndarray, "rows columns"]:
    """Gait energy image: the mean silhouette, rounded to 256 levels in [0, 1].

    Eq. 1 of Li et al. 2018, which has ``cycles="one"``.
    """
    return _energy(walk, cycle_weights(walk, cycles))


def _energy(walk: Walk, counts: Float[np.ndarray, " frames"]) -> Float[np.ndarray, "rows columns"]:
    if walk.frames.shape == (1, *walk.size):  # a ready GEI
        return walk.frames[0] / np.float32(255)
    frames, (weights,) = padded_walk(walk.frames, counts[None])
    return np.rint(np.asarray(gait_energy(frames, weights, walk.size))) / np.float32(255)


def require_cycle(walk: Walk) -> float:
    """The period of a walk, for features that mean nothing without one."""
    if walk.averaged:
        raise UnusableWalkError("a ready GEI holds no motion; give the frames")
    if walk.is_short:
        raise UnusableWalkError(f"too short to have a phase: {len(walk.frames)} usable frames")
    if walk.period is None:
        raise UnusableWalkError(STILL)
    return walk.period


@register_feature("ssgei", gives="energy")
def ssgei(walk: Walk, *, duration: float = 0.15) -> Float[np.ndarray, "rows columns"]:
    """Single-support GEI (Xu et al. 2016): the frames in which the legs pass, which pace leaves be.

    `duration` is the share of a cycle about each of its two such moments.
    """
    require(0 < duration <= 0.5, "The duration of ssgei is above 0 and at most 0.5.")
    period = require_cycle(walk)
    from_passing = np.abs(find_phase(walk, period) % 0.5 - 0.25)  # the phase is 0 at a full stride
    # A frame lasts 1 / period, and counts by how much of that is inside.
    shares = np.nan_to_num(np.clip((duration / 2 - from_passing) * period + 0.5, 0, 1))
    if not shares.any():
        raise UnusableWalkError("no stretch of its frames holds a whole step")
    return _energy(walk, shares)


@register_feature("phases", gives="stack")
def phases(walk: Walk, *, count: int = 4, height: int = 64) -> Float[Array, "count rows columns"]:
    """A GEI for each part of a step, `height` rows high. Without a phase, each is the whole GEI."""
    require(0 < count <= 32, "phases needs a count of 1 to 32.")
    require(16 <= height <= 512, "phases needs a height of 16 to 512.")
    weights = np.full((count, len(walk.frames)), 1e-6)
    if walk.period:
        weights += np.nan_to_num(temporal_deposit(2 * find_phase(walk, walk.period), count))
    size = height, round(height * walk.size[1] / walk.size[0])
    return _sums_of(walk, weights / (255 * weights.sum(1, keepdims=True)), size)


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
            sums = _sums_of(walk, np.vstack([waves.real, waves.imag]), walk.size)
            amplitudes += np.hypot(*np.split(np.asarray(sums), 2))
    return amplitudes / np.float32(255 * weights.sum())
