"""Each frame's outline, described point by point and only then averaged over time.

A GEI blurs a swinging limb away. Here the outline's direction, motion and curvature are measured
in every frame, and rectified so that opposite ones do not cancel in the mean. Rows keep their
place, since a body's heights are what every camera angle agrees on.
"""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
from einops import rearrange
from jaxtyping import Float, Real

from gerfjax.core.arrays import ON_ONE_CORE, Array
from gerfjax.core.errors import require
from gerfjax.core.registry import register_feature
from gerfjax.core.walk import Walk
from gerfjax.features.outline import BLUR, FPS, IS_MOTION, ROWS, filters, signed_maps
from gerfjax.preprocessing.agreement import agreement
from gerfjax.training.frames import chunks_of_pairs

COLUMNS = 8  # of each map. Lengths below are in its rows.
MAPS = np.array([8, 4, 4, 2])  # of direction, motion, curvature and width
POOLING = 1.5  # the blur across its columns
WIDTHS, WIDTH_BLUR = 0.5 + 0.75 * np.arange(2 * COLUMNS, dtype=np.float32), 0.6
WIDTH_GAIN = 0.2  # which brings those maps to the size of the others
POWER = 0.35  # evens out how much faint and strong values vary


def _centred(
    kernels: Float[np.ndarray, "samples width"], pixels: Float[Array, "frames height width"]
) -> Float[Array, "frames samples width"]:
    """Filters moved, by whole pixels, to each frame's centre of mass. The head sways more.

    Moving the frames instead would take longer than all the filtering.
    """
    width = pixels.shape[2]
    mass = pixels.sum(1)
    offsets = mass @ (np.arange(width, dtype=np.float32) - (width - 1) / 2) / (mass.sum(1) + 1)
    padded = np.pad(kernels, ((0, 0), (width // 4, width // 4)))
    window = functools.partial(jax.lax.dynamic_slice_in_dim, padded, slice_size=width, axis=1)
    return jax.vmap(window)(jnp.maximum(width // 4 - jnp.round(offsets).astype(int), 0))


@jax.jit
def edge_sums(
    frames: Real[Array, "frames height width"], weights: Float[Array, "2 pairs"]
) -> Float[Array, "18 rows columns"]:
    """Weighted sums of the maps of 8-bit frames. The last frame only shows where the rest lead.

    The first row of weights is for the maps of shape, and the second for those of motion.
    """
    chex.assert_shape(weights, (2, len(frames) - 1))
    _, height, width = frames.shape
    samples = round(ROWS * width / height)
    down, across = filters(height, ROWS, BLUR) / 255, filters(width, samples, BLUR)
    pixels = frames.astype(jnp.float32)
    along_rows = [jnp.einsum("txc,trc->txr", _centred(one, pixels), pixels) for one in across]

    def derivative(in_x: int, in_y: int) -> Float[Array, "frames x y"]:
        return along_rows[in_x] @ down[in_y].T

    body = derivative(0, 0)
    change = 2 * (body[1:] - body[:-1])
    outline = signed_maps(lambda *order: derivative(*order)[:-1], change)
    shape, motion = weights[:, :, None, None]
    kinds = zip(outline, IS_MOTION, strict=True)
    signed = [(motion if is_motion else shape) * one for one, is_motion in kinds]
    net, gross = jnp.stack(signed).sum(1), jnp.abs(jnp.stack(signed)).sum(1)
    # The sums of the positive parts, and of the negative ones.
    maps = rearrange([gross + net, gross - net], "sign map x y -> (map sign) x y") / 2
    pooled = jnp.einsum("mxy,cx->myc", maps, filters(samples, COLUMNS, POOLING * COLUMNS / 22)[0])
    # How often each row has each width, which no shift of the body changes.
    is_near = jnp.exp(-(((body[:-1].sum(1) - WIDTHS[:, None, None]) / WIDTH_BLUR) ** 2) / 2)
    widths = rearrange((shape[:, 0] * is_near).sum(1), "(m c) y -> m y c", c=COLUMNS)
    return jnp.concatenate([pooled, WIDTH_GAIN * widths])


@register_feature("edges", gives="maps")
def edges(
    walk: Walk,
    *,
    motion: bool = True,
    curvature: bool = True,
    widths: bool = True,
    per_frame: bool = True,
    doubt: float = 0.0,
) -> Float[Array, "maps rows columns"]:
    """The outline's directions, motion and curvature, and each row's widths, over all frames.

    A ready GEI counts as one frame that does not move, and so does the mean without `per_frame`.
    Each frame counts by its `agreement` with the others, to the power `doubt`.
    """
    require(doubt >= 0, "The doubt of edges cannot be negative.")
    gap = max(round(walk.fps / FPS), 1)
    frames, numbers = walk.frames[::gap], walk.numbers[::gap]
    if len(frames) == 1 or not per_frame:
        frames, numbers = (
            np.stack([np.rint(walk.portrait()).astype(np.uint8)] * 2),
            np.zeros(2, int),
        )
    is_linked = np.diff(numbers) == gap
    pace = walk.fps / gap / FPS
    trust = agreement(frames) ** doubt if doubt else np.ones(len(frames))
    trust = np.minimum(trust[:-1], trust[1:])
    weights = np.stack([trust / trust.sum(), pace * trust * is_linked / (trust @ is_linked or 1)])
    sums: Array = np.zeros((MAPS.sum(), ROWS, COLUMNS), np.float32)
    for at, part in chunks_of_pairs(weights):
        sums = _add_chunk(sums, frames[at], part)
    return _finish(sums, (True, motion, curvature, widths))


@functools.partial(jax.jit, compiler_options=ON_ONE_CORE)
def _add_chunk(sums: Array, frames: Array, weights: Array) -> Array:
    return sums + edge_sums(frames, weights)


@functools.partial(jax.jit, static_argnums=1)
def _finish(sums: Array, wanted: tuple[bool, ...]) -> Array:
    return jnp.maximum(sums[np.repeat(wanted, MAPS)], 0) ** POWER
