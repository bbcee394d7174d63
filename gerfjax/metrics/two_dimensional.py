"""2DPCA along the rows of a template, then 2DLDA down its columns (Li et al. 2018, section 3.5)."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gerfjax import devices, linear
from gerfjax.contract import Batches, Block
from gerfjax.devices import einsum, matmul
from gerfjax.errors import require
from gerfjax.metrics.euclidean import squared_distances
from gerfjax.registry import register_metric

if TYPE_CHECKING:
    from jaxtyping import Array, Float

DIMENSION_STEP, MOST_DIMENSIONS = 10, 200  # the grid of section 4.2


class Projections(NamedTuple):
    left: Float[np.ndarray, "dimensions rows"]
    right: Float[np.ndarray, "columns components"]


def as_matrix(template: Float[Array, "..."]) -> Float[Array, "rows columns"]:
    """An image as it is; a Gabor bank with its scales down and its orientations across."""
    return template.reshape(math.prod(template.shape[: (template.ndim + 1) // 2]), -1)


@jax.jit
def _column_sums(block: Block, mean: Float[Array, "..."]) -> Float[Array, "columns columns"]:
    centred = jax.vmap(as_matrix)(block.templates - mean) * block.members.sum(0)[:, None, None]
    return einsum("wyi,wyj->ij", centred, centred)


def fit_2dpca(
    batches: Batches, mean: Float[np.ndarray, "..."], share: float
) -> Float[np.ndarray, "columns components"]:
    """The leading eigenvectors of Σ (X − M)ᵀ (X − M) that hold `share` of its variance."""
    covariance = batches.sum(_column_sums, devices.replicate(mean))
    variances, axes = linear.leading_eigenvectors(covariance, len(covariance))
    return axes[: linear.enough(variances, share)].T.astype(np.float32)


def _reduce(
    templates: Float[Array, "walks ..."],
    mean: Float[Array, "..."],
    right: Float[Array, "columns k"],
) -> Float[Array, "walks rows k"]:
    return matmul(jax.vmap(as_matrix)(templates - mean), right)


@jax.jit
def _nested_distances(
    state: Projections, templates: Float[Array, "walks ..."]
) -> Float[Array, "steps walks walks"]:
    """Distances among the walks after the first 10, 20, … directions."""
    embedded = matmul(state.left, _reduce(templates, jnp.zeros(()), jnp.asarray(state.right)))
    embedded = jnp.pad(embedded, ((0, 0), (0, -len(state.left) % DIMENSION_STEP), (0, 0)))
    steps = embedded.reshape(len(templates), -1, DIMENSION_STEP * embedded.shape[2])
    return jnp.sqrt(jax.vmap(squared_distances, 1)(steps, steps).cumsum(0))


@register_metric("2dlda")
@dataclasses.dataclass(frozen=True)
class TwoDimensionalLda:
    """2DPCA + 2DLDA, then Euclidean distance."""

    dimensions: int = 30  # d of the paper, or as many as there are rows
    variance: float = 0.99  # the share that 2DPCA keeps
    ridge: float = 1e-6

    def __post_init__(self) -> None:
        require(0 < self.variance <= 1, "The variance is a share: above 0 and at most 1.")
        require(self.dimensions > 0 and self.ridge > 0, "dimensions and ridge must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Projections:
        mean = linear.mean_template(batches)
        right = fit_2dpca(batches, mean, self.variance)
        # Zero columns change no distance, and let channels share their compiled shapes.
        right = np.pad(right, ((0, 0), (0, -right.shape[1] % 16)))
        scatter = linear.class_scatter(batches, _reduce, mean, right)
        left = linear.discriminants(scatter, self.dimensions, self.ridge)
        return Projections(left.astype(np.float32), right)

    def embed(
        self, state: Projections, template: Float[Array, "..."]
    ) -> Float[Array, "dimensions components"]:
        return einsum("dy,yx,xk->dk", state.left, as_matrix(template), state.right)

    def sweep(
        self, batches: Batches, key: Array, held_out: Float[Array, "walks ..."]
    ) -> Iterator[tuple[dict[str, Any], Float[np.ndarray, "walks walks"]]]:
        """The paper's grid of d from one fit: fewer directions are the first of more."""
        state = dataclasses.replace(self, dimensions=MOST_DIMENSIONS).fit(batches, key)
        for step, distances in enumerate(np.asarray(_nested_distances(state, held_out)), 1):
            yield {"dimensions": step * DIMENSION_STEP}, distances
