"""The sums over training walks that `view_maps` learns from, one strip at a time.

An event is one walk, however many cameras saw it. A strip's copies are itself and those a few rows
up and down, which stand in for further people.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array
from gerfjax.core.table import numbered_labels
from gerfjax.training.mapping import mappable_length


class Training(NamedTuple):
    """The walks less their view's mean, side by side for each view and padded with zeros."""

    rows: Float[Array, "views walks rows width"]
    events: Int[Array, "views walks"]  # past the last for the padding
    cameras: Float[Array, " events"]  # how many saw each
    people: Int[Array, " events"]

    @classmethod
    def of(
        cls,
        rows: Float[np.ndarray, "walks rows width"],
        seen_from: Int[np.ndarray, " walks"],
        people: Int[np.ndarray, " walks"],
        walks: Int[np.ndarray, " walks"] | None,
    ) -> "Training":
        """Without the walks' labels, each is an event of its own."""
        walks = np.arange(len(people)) if walks is None else walks
        events = numbered_labels(people + len(people) * walks)
        cameras = np.bincount(events, minlength=mappable_length(events.max() + 1))
        owners = np.zeros(len(cameras), int)
        owners[events] = people
        chosen = np.full((seen_from.max() + 1, mappable_length(np.bincount(seen_from).max())), -1)
        for view, places in enumerate(chosen):
            places[: np.sum(seen_from == view)] = np.flatnonzero(seen_from == view)
        rows = rows[chosen]
        rows[chosen < 0] = 0
        return jax.device_put(
            cls(rows, np.r_[events, len(cameras)][chosen], cameras.astype(np.float32), owners)
        )


def strip_height(rows: int) -> int:
    """An eighth of the body."""
    return max(rows // 8, 1)


@jax.jit
def row_products(training: Training, row: Array) -> Float[Array, "width height width"]:
    """Σ xᵀy of one row with itself and each of the next, which all the strips over them share."""
    rows = training.rows.reshape(-1, *training.rows.shape[2:])
    below = (row + np.arange(strip_height(rows.shape[1]))) % rows.shape[1]
    return jnp.einsum("ni,nhj->ihj", rows[:, row], rows[:, below])


def scatter(
    products: Float[np.ndarray, "rows width height width"], top: int, reach: int
) -> Float[np.ndarray, "size size"]:
    """Σ xᵀx over a strip's copies, from `row_products`."""
    rows, width, height, _ = products.shape
    starts = np.arange(max(top - reach, 0), min(top + reach, rows - height) + 1)
    blocks = np.zeros((height, width, height, width), np.float32)
    for row in range(height):
        blocks[row, :, row:] = products[starts + row, :, : height - row].sum(0)
    upper = np.triu(blocks.reshape(height * width, -1))
    return upper + np.triu(upper, 1).T


def _copies(training: Training, top: Array, reach: int) -> Float[Array, "views walks copies size"]:
    """Any past an end of the body are zeros."""
    count = training.rows.shape[2]
    height = strip_height(count)

    def copy(start: Array) -> Array:
        rows = jax.lax.dynamic_slice_in_dim(training.rows, jnp.maximum(start, 0), height, 2)
        return (start >= 0) * (start <= count - height) * jax.lax.collapse(rows, 2)

    return jnp.stack([copy(top + shift) for shift in range(-reach, reach + 1)], 2)


def _means(
    training: Training, values: Float[Array, "views walks copies size"]
) -> tuple[Float[Array, "events copies size"], Float[Array, "events copies size"]]:
    """Each event's person's mean, and how its own differs from that if several cameras saw it."""
    totals = functools.partial(jax.ops.segment_sum, num_segments=len(training.people))
    cameras = training.cameras[:, None, None]
    sums = totals(values.reshape(-1, *values.shape[2:]), training.events.ravel())
    means = totals(sums, training.people) / jnp.maximum(totals(cameras, training.people), 1)
    own = means[training.people]
    return own, (cameras > 1) * (sums / jnp.maximum(cameras, 1) - own)


def _gram(
    training: Training, values: Float[Array, "events copies size"]
) -> Float[Array, "size size"]:
    return jnp.einsum("eci,ecj->ij", training.cameras[:, None, None] * values, values)


@functools.partial(jax.jit, static_argnums=2)
def regression_sums(
    training: Training, top: Array, reach: int, axes: Array, paired: Array
) -> tuple[Array, ...]:
    """The strips along the axes, the scatter of their people's means, and each view's xᵀx and xᵀy.

    The target y lies `paired` of the way from the person's mean to the event's.
    """
    strips = _copies(training, top, reach) @ axes
    own, agreed = _means(training, strips)
    by_view = functools.partial(jnp.einsum, "vwci,vwcj->vij", strips)
    targets = (own + paired * agreed)[training.events]
    return strips, _gram(training, own), by_view(strips), by_view(targets)


@jax.jit
def mapped_sums(
    training: Training, strips: Array, maps: Float[Array, "views axes axes"], occasions: Array
) -> tuple[Array, Array]:
    """The scatter of the mapped strips within people, and that of their people's means."""
    mapped = jnp.einsum("vwci,vij->vwcj", strips, maps)
    own, agreed = _means(training, mapped)
    # What all of a walk's cameras agree on, such as a coat, counts for more.
    centres = jnp.take(own - occasions * agreed, training.events, 0, fill_value=0)
    deviations = (mapped - centres).reshape(-1, len(maps[0]))
    return deviations.T @ deviations, _gram(training, own)
