"""Gait energy response functions (Li et al. 2018, sections 3.1 to 3.4).

A response f maps a grey level and a row to a new value, by bilinear interpolation between
control points. The best ones maximise fᵀ S_D f / fᵀ (S_S + S_R) f. Global GERF is the case of
one row of control points, one at every level.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

from gerfjax.contract import Batches, Block, Channels
from gerfjax.devices import einsum
from gerfjax.errors import require
from gerfjax.linear import leading_eigenvectors
from gerfjax.registry import register_transform

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

LEVELS = 256
SMOOTHNESS_GRID = (1e1, 1e2, 1e3, 1e4, 1e5)  # section 4.2


class Response(NamedTuple):
    """The new value for each row and grey level. A global response has one row."""

    table: Float[Array, "rows 256"] | Float[np.ndarray, "rows 256"]


class PairScatter(NamedTuple):
    """S_S and S_D of Eq. 9. Control points are ordered by row, then level."""

    same: Float[np.ndarray, "points points"]
    different: Float[np.ndarray, "points points"]


def hats(size: int, step: float) -> Float[np.ndarray, "size points"]:
    """Weights that interpolate positions 0 … size − 1 between control points `step` apart."""
    points = np.arange(-(-(size - 1) // step) + 1)
    return np.maximum(0, 1 - np.abs(np.arange(size)[:, None] / step - points))


def grey_levels(energy: Float[Array, "..."]) -> Int[Array, "..."]:
    return jnp.clip(jnp.round(energy * (LEVELS - 1)), 0, LEVELS - 1).astype(jnp.int32)


def respond(
    response: Response, energy: Float[Array, "rows columns"]
) -> Float[Array, "rows columns"]:
    """Eq. 2 and Eq. 7, by look-up."""
    levels = grey_levels(energy).reshape(len(response.table), -1)
    values = jnp.take_along_axis(response.table, levels, 1, mode="promise_in_bounds")
    return values.reshape(energy.shape)


@functools.partial(jax.jit, static_argnums=(1, 2))
def _pair_sums(block: Block, rows: int, step: int) -> tuple[Array, ...]:
    levels = grey_levels(block.templates).reshape(len(block.templates), rows, -1)
    points = hats(LEVELS, step).shape[1]
    is_real = block.members.sum(0)
    group_size = einsum("s,sw->w", block.members.sum(1), block.members)
    row, column = jnp.arange(rows)[:, None], jnp.arange(levels.shape[2])
    walk = jnp.arange(len(levels))[:, None, None]
    counts = jnp.zeros((len(levels), rows, LEVELS)).at[walk, row, levels].add(1)
    lower, share = levels // step, levels % step / step
    subject, weight = block.members.argmax(0)[:, None, None], is_real[:, None, None]
    sums = jnp.zeros((rows, len(block.members), len(column), points))
    sums = sums.at[row, subject, column, lower].add(weight * (1 - share))
    if step > 1:
        sums = sums.at[row, subject, column, lower + 1].add(weight * share)
    outside = ~((block.templates >= 0) & (block.templates <= 1 + 1e-6))
    return (
        einsum("kw,wyv->kyv", jnp.stack([is_real, group_size]), counts),
        einsum("ysxi,ysxj->yij", sums, sums),
        sums.sum(1),
        outside.sum(),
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
    values, vectors = leading_eigenvectors(
        basis @ scatter.different @ basis.T, count, basis @ (scatter.same + smoothing) @ basis.T
    )
    controls = vectors @ basis
    largest = np.take_along_axis(controls, np.abs(controls).argmax(1)[:, None], 1)
    return values, np.sign(largest) * controls / np.linalg.norm(controls, axis=1, keepdims=True)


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
        weights = hats(rows, self.row_step)
        points = weights.shape[1] * hats(LEVELS, self.level_step).shape[1]
        require(points <= 5000, f"{points} control points are over 5,000. Use larger steps.")
        return weights

    def scatter(self, batches: Batches) -> PairScatter:
        return pair_scatter(batches, self.row_weights(batches.shape[0]), self.level_step)

    def controls(
        self, scatter: PairScatter, rows: int
    ) -> Float[np.ndarray, "responses row_points level_points"]:
        shape = self.row_weights(rows).shape[1], hats(LEVELS, self.level_step).shape[1]
        smoothing = regulariser(shape, self.level_smoothness, self.row_smoothness)
        return solve(scatter, smoothing, self.responses)[1].reshape(-1, *shape)

    def channels(self, scatter: PairScatter, rows: int) -> Channels:
        by_row, by_level = self.row_weights(rows), hats(LEVELS, self.level_step)
        tables = by_row @ self.controls(scatter, rows) @ by_level.T
        return Channels(map(Response, tables.astype(np.float32)))

    def fit(self, batches: Batches, key: Array) -> Channels:
        return self.channels(self.scatter(batches), batches.shape[0])

    def transform(
        self, state: Response, energy: Float[Array, "rows columns"]
    ) -> Float[Array, "rows columns"]:
        return respond(state, energy)

    def sweep(self, batches: Batches, key: Array) -> Iterator[tuple[dict[str, Any], Channels]]:
        """The paper's grid of weights, from one pair of scatter matrices."""
        scatter = self.scatter(batches)
        for level, row in itertools.product(SMOOTHNESS_GRID, repeat=2):
            options: dict[str, Any] = {"level_smoothness": level, "row_smoothness": row}
            yield options, dataclasses.replace(self, **options).channels(scatter, batches.shape[0])


@register_transform("global_gerf", takes="energy", gives="image")
@dataclasses.dataclass(frozen=True)
class GlobalGerf:
    """Global GERF: one learned look-up table of 256 grey levels for the whole image."""

    smoothness: float = 1e3

    def __post_init__(self) -> None:
        require(self.smoothness > 0, "The smoothness must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Response:
        return _global_response(pair_scatter(batches, np.ones((1, 1)), 1), self.smoothness)

    def transform(
        self, state: Response, energy: Float[Array, "rows columns"]
    ) -> Float[Array, "rows columns"]:
        return respond(state, energy)

    def sweep(self, batches: Batches, key: Array) -> Iterator[tuple[dict[str, Any], Response]]:
        scatter = pair_scatter(batches, np.ones((1, 1)), 1)
        for smoothness in SMOOTHNESS_GRID:
            yield {"smoothness": smoothness}, _global_response(scatter, smoothness)


def _global_response(scatter: PairScatter, smoothness: float) -> Response:
    _, table = solve(scatter, regulariser((1, LEVELS), smoothness, 0), 1)
    return Response(table.astype(np.float32))
