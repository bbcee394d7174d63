"""Gait energy response functions (Li et al. 2018, sections 3.1 to 3.4).

A response f maps a grey level and a row to a new value, by bilinear interpolation between
control points. The best ones maximise fᵀ S_D f / fᵀ (S_S + S_R) f. Global GERF is the case of
one row of control points, one at every level.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
from jaxtyping import Float

from gerfjax.core.arrays import Array, Image
from gerfjax.core.errors import require
from gerfjax.core.plugins import Channels, Curves
from gerfjax.core.registry import register_transform
from gerfjax.training.batches import Batch, Batches
from gerfjax.training.linear import largest_entry_positive, leading_eigenvectors

LEVELS = 256
SMOOTHNESS_GRID = (1e1, 1e2, 1e3, 1e4, 1e5)  # section 4.2


class Response(NamedTuple):
    """The state of a learned response. A global one has one row, with a point at every level."""

    controls: Float[Array, "row_points level_points"]


class PairScatter(NamedTuple):
    """S_S and S_D of Eq. 9. Control points are ordered by row, then level."""

    same: Float[np.ndarray, "points points"]
    different: Float[np.ndarray, "points points"]


def hats(size: int, step: float) -> Float[np.ndarray, "size points"]:
    """The hat functions of linear interpolation, one for each control point, at 0 … size − 1.

    The points lie `step` apart, and the last is at or past the end.
    """
    points = np.arange(math.ceil((size - 1) / step) + 1)
    return np.maximum(0, 1 - np.abs(np.arange(size)[:, None] / step - points))


def respond(
    controls: Float[Array, "*responses row_points level_points"],
    energy: Image,
    *,
    level_step: int = 16,
    row_step: float = 8,
) -> Float[Array, "rows columns *responses"]:
    """SD-GERF: each pixel's new value, interpolated by its grey level and row between controls.

        f(G, y) = Σᵢⱼ fᵢⱼ · hat(255 G / level_step − i) · hat(y / row_step − j)

    This is Eq. 7 of Li et al. 2018, with `hat(u) = max(0, 1 − |u|)`. It has a gradient to the
    controls and to the image.

    Args:
        controls: The fᵢⱼ, by row and then level. One row of them serves the whole image, which is
            global GERF (Eq. 2). Several responses may be stacked, and come out along the last axis.
        energy: A GEI in [0, 1].
        level_step: Grey levels between control points.
        row_step: Rows between control points.

    Examples:
        >>> identity = jnp.tile(jnp.arange(17) * 16 / 255, (17, 1))
        >>> np.allclose(gerfjax.respond(identity, geis[0]), geis[0], atol=1e-6)
        True
    """
    chex.assert_rank(energy, 2)
    *_, row_points, level_points = controls.shape
    chex.assert_equal(level_points, hats(LEVELS, level_step).shape[1])
    by_row = np.ones((1, 1)) if row_points == 1 else hats(len(energy), row_step)
    by_row = np.pad(by_row, ((0, 0), (0, row_points - by_row.shape[1])))  # any past the last row
    curves = jnp.einsum("ya,...ai->yi...", by_row.astype(np.float32), controls)
    place = jnp.clip(energy, 0, 1) * ((LEVELS - 1) / level_step)
    lower = jnp.minimum(place.astype(int), level_points - 2)
    row = np.arange(len(curves))[:, None]
    below, above = (curves.at[row, lower + step].get(mode="promise_in_bounds") for step in (0, 1))
    share = jnp.expand_dims(place - lower, range(2, below.ndim))
    return below + share * (above - below)


def _pair_sums(batch: Batch, rows: int, step: int) -> tuple[Array, ...]:
    """Each row's counts of grey levels, and its sums of interpolation weights by subject."""
    energy = batch.templates.reshape(len(batch.templates), rows, -1)
    levels = jnp.clip(jnp.round(energy * (LEVELS - 1)), 0, LEVELS - 1).astype(int)
    (walks, _, columns), subjects = levels.shape, len(batch.members)
    points = hats(LEVELS, step).shape[1]
    walk, row, column = jnp.indices(levels.shape, sparse=True)

    def totals(values: Array, index: tuple[Array, ...], shape: tuple[int, ...]) -> Array:
        segments = jnp.ravel_multi_index(index, shape, "clip")
        values = jnp.broadcast_to(values, segments.shape)
        flat = jax.ops.segment_sum(values.ravel(), segments.ravel(), math.prod(shape))
        return flat.reshape(shape)

    counts = totals(jnp.ones(()), (walk, row, levels), (walks, rows, LEVELS))
    subject, valid = batch.members.argmax(0)[walk], batch.valid[walk]
    lower, share = levels // step, levels % step / step
    shape = rows, subjects, columns, points
    sums = totals(valid * (1 - share), (row, subject, column, lower), shape)
    if step > 1:
        sums += totals(valid * share, (row, subject, column, lower + 1), shape)
    group_size = batch.members.sum(1) @ batch.members
    return (
        jnp.einsum("kw,wyv->kyv", jnp.stack([batch.valid, group_size]), counts),
        jnp.einsum("ysxi,ysxj->yij", sums, sums),
        sums.sum(1),
        jnp.sum(~((energy >= 0) & (energy <= 1 + 1e-6))),
    )


def pair_scatter(
    batches: Batches, by_row: Float[np.ndarray, "rows row_points"], level_step: int
) -> PairScatter:
    """Sums Eq. 8's matrix over pairs of walks, in time linear in the walks.

    For n walks with interpolation weights w at a pixel, the sum over their pairs is
    n Σ w wᵀ − (Σ w)(Σ w)ᵀ. Taken per subject that gives S_S, and over everyone S_S + S_D.
    """
    counts, by_subject, total, outside = batches.sum(_pair_sums, len(by_row), level_step)
    require(not outside, "GERF needs templates in [0, 1]. Put it before what leaves that range.")
    by_level = hats(LEVELS, level_step)
    plain, weighted = by_level.T @ (counts[..., None] * by_level)
    same = weighted - by_subject
    everyone = batches.walk_count * plain - total.transpose(0, 2, 1) @ total

    def over_rows(per_row: np.ndarray) -> np.ndarray:
        scatter = np.einsum("ya,yb,yij->aibj", by_row, by_row, per_row, optimize=True)
        return scatter.reshape(by_row.shape[1] * by_level.shape[1], -1)

    return PairScatter(over_rows(same), over_rows(everyone - same))


def regulariser(
    shape: tuple[int, int], level_weight: float, row_weight: float
) -> Float[np.ndarray, "points points"]:
    """S_R of Eq. 10 and 11: squared first and second differences along each axis of the grid."""

    def roughness(size: int) -> np.ndarray:
        first, second = (np.diff(np.eye(size), order, axis=0) for order in (1, 2))
        return first.T @ first + second.T @ second

    along_levels = np.kron(np.eye(shape[0]), roughness(shape[1]))
    return level_weight * along_levels + row_weight * np.kron(roughness(shape[0]), np.eye(shape[1]))


def solve(
    scatter: PairScatter, smoothing: Float[np.ndarray, "points points"], count: int
) -> tuple[Float[np.ndarray, " count"], Float[np.ndarray, "count points"]]:
    """The largest eigenvalues of Eq. 13 and their unit eigenvectors.

    All three matrices send a constant to zero, so the search keeps to responses of mean zero.
    """
    basis = scipy.linalg.helmert(len(smoothing))
    require(count <= len(basis), f"There are only {len(basis)} responses. Ask for fewer.")
    gain, cost = (basis @ one @ basis.T for one in (scatter.different, scatter.same + smoothing))
    values, vectors = leading_eigenvectors(gain, count, cost)
    controls = vectors @ basis
    return values, largest_entry_positive(controls / np.linalg.norm(controls, axis=1)[:, None])


@register_transform("sd_gerf", takes="energy", gives="image")
@dataclasses.dataclass(frozen=True)
class SdGerf:
    """Spatially dependent GERF: learned responses to grey level and row, a channel each."""

    responses: int = 10
    level_step: int = 16
    row_step: int = 8
    level_smoothness: float = 1e3
    row_smoothness: float = 1e3

    def __post_init__(self) -> None:
        require(min(dataclasses.astuple(self)) > 0, "Every option of GERF must be above zero.")

    def row_weights(self, rows: int) -> Float[np.ndarray, "rows row_points"]:
        """Each row's interpolation weights between the rows of control points."""
        weights = hats(rows, self.row_step)
        points = weights.shape[1] * hats(LEVELS, self.level_step).shape[1]
        require(points <= 5000, f"{points} control points are over 5,000. Use larger steps.")
        return weights

    def scatter(self, batches: Batches) -> PairScatter:
        """Eq. 9 over the training walks."""
        return pair_scatter(batches, self.row_weights(batches.shape[0]), self.level_step)

    def controls(
        self, scatter: PairScatter, rows: int
    ) -> Float[np.ndarray, "responses row_points level_points"]:
        """The leading solutions of Eq. 13, each as a grid of control points."""
        shape = self.row_weights(rows).shape[1], hats(LEVELS, self.level_step).shape[1]
        smoothing = regulariser(shape, self.level_smoothness, self.row_smoothness)
        return solve(scatter, smoothing, self.responses)[1].reshape(-1, *shape)

    def _channels(self, scatter: PairScatter, rows: int) -> Channels:
        return Channels(map(Response, self.controls(scatter, rows).astype(np.float32)))

    def fit(self, batches: Batches, key: Array) -> Channels:
        """A channel for each of the leading responses."""
        return self._channels(self.scatter(batches), batches.shape[0])

    def transform(self, state: Response, energy: Image) -> Image:
        """Eq. 7."""
        return respond(state.controls, energy, level_step=self.level_step, row_step=self.row_step)

    def curves(self, state: Response) -> Curves:
        """The response to each grey level, at each row of control points."""
        return Curves("Gait energy", np.asarray(state.controls) @ hats(LEVELS, self.level_step).T)

    def sweep(self, batches: Batches, key: Array) -> Iterator[tuple[dict[str, Any], Channels]]:
        """The paper's grid of weights, from one pair of scatter matrices."""
        scatter = self.scatter(batches)
        for level, row in itertools.product(SMOOTHNESS_GRID, repeat=2):
            options: dict[str, Any] = {"level_smoothness": level, "row_smoothness": row}
            yield options, dataclasses.replace(self, **options)._channels(scatter, batches.shape[0])


@register_transform("global_gerf", takes="energy", gives="image")
@dataclasses.dataclass(frozen=True)
class GlobalGerf:
    """Global GERF: one learned look-up table of 256 grey levels for the whole image."""

    smoothness: float = 1e3

    def __post_init__(self) -> None:
        require(self.smoothness > 0, "The smoothness must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Response:
        """The leading solution of Eq. 13."""
        return _global_response(pair_scatter(batches, np.ones((1, 1)), 1), self.smoothness)

    def transform(self, state: Response, energy: Image) -> Image:
        """Eq. 2."""
        return respond(state.controls, energy, level_step=1)

    def curves(self, state: Response) -> Curves:
        """The response to each grey level."""
        return Curves("Gait energy", np.asarray(state.controls))

    def sweep(self, batches: Batches, key: Array) -> Iterator[tuple[dict[str, Any], Response]]:
        """The paper's grid of weights, from one pair of scatter matrices."""
        scatter = pair_scatter(batches, np.ones((1, 1)), 1)
        for smoothness in SMOOTHNESS_GRID:
            yield {"smoothness": smoothness}, _global_response(scatter, smoothness)


def _global_response(scatter: PairScatter, smoothness: float) -> Response:
    _, controls = solve(scatter, regulariser((1, LEVELS), smoothness, 0), 1)
    return Response(controls.astype(np.float32))
