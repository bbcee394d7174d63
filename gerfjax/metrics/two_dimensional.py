"""2DPCA along the rows of a template, then 2DLDA down its columns (Li et al. 2018, section 3.5)."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gerfjax import devices, linear
from gerfjax.contract import Batches, Block
from gerfjax.devices import matmul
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
    walks = block.templates, block.members.sum(0)
    return linear.gram(lambda one, is_real, mean: is_real * as_matrix(one - mean), walks, (mean,))


def fit_2dpca(
    batches: Batches, mean: Float[np.ndarray, "..."], share: float
) -> Float[np.ndarray, "columns components"]:
    """The leading eigenvectors of Σ (X − M)ᵀ (X − M) that hold `share` of its variance."""
    covariance = batches.sum(_column_sums, devices.replicate(mean))
    variances, axes = linear.leading_eigenvectors(covariance, len(covariance))
    return axes[: linear.enough(variances, share)].T.astype(np.float32)


def _widened(right: Float[np.ndarray, "columns components"], multiple: int) -> np.ndarray:
    """Zero columns change no distance, and let channels share their compiled shapes."""
    return np.pad(right, ((0, 0), (0, -right.shape[1] % multiple)))


def _reduced_columns(
    templates: Float[Array, "walks ..."], fitted: tuple[Array, Array]
) -> Float[Array, "walks components rows"]:
    mean, right = fitted
    return devices.each_walk(lambda one: matmul(as_matrix(one - mean), right).T, templates)


def _project(
    state: Projections, template: Float[Array, "..."]
) -> Float[Array, "dimensions components"]:
    return matmul(matmul(state.left, as_matrix(template)), state.right)


@jax.jit
def _nested_distances(
    state: Projections, templates: Float[Array, "walks ..."]
) -> Float[Array, "steps walks walks"]:
    """Distances among the walks after the first 10, 20, … directions."""
    embedded = devices.each_walk(functools.partial(_project, state), templates)
    embedded = jnp.pad(embedded, ((0, 0), (0, -len(state.left) % DIMENSION_STEP), (0, 0)))
    steps = embedded.reshape(len(templates), -1, DIMENSION_STEP * embedded.shape[2])
    return jnp.sqrt(jax.vmap(squared_distances, 1)(steps, steps).cumsum(0))


@register_metric("2dlda")
@dataclasses.dataclass(frozen=True)
class TwoDimensionalLda:
    """2DPCA + 2DLDA, then Euclidean distance."""

    dimensions: int = 40  # d of the paper, or as many as there are rows
    variance: float = 0.99  # the share that 2DPCA keeps
    ridge: float = 1e-6

    def __post_init__(self) -> None:
        require(0 < self.variance <= 1, "The variance is a share: above 0 and at most 1.")
        require(self.dimensions > 0 and self.ridge > 0, "dimensions and ridge must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Projections:
        mean = linear.mean_template(batches)
        right = fit_2dpca(batches, mean, self.variance)
        scatter = linear.class_scatter(batches, _reduced_columns, (mean, _widened(right, 32)))
        left = linear.discriminants(scatter, self.dimensions, self.ridge)
        return Projections(
            left.astype(np.float32), _widened(right, 192 if len(right) > 192 else 32)
        )

    def embed(
        self, state: Projections, template: Float[Array, "..."]
    ) -> Float[Array, "dimensions components"]:
        return _project(state, template)

    def sweep(
        self, batches: Batches, key: Array, held_out: Float[Array, "walks ..."]
    ) -> Iterator[tuple[dict[str, Any], Float[np.ndarray, "walks walks"]]]:
        """The paper's grid of d from one fit: fewer directions are the first of more."""
        state = dataclasses.replace(self, dimensions=MOST_DIMENSIONS).fit(batches, key)
        for step, distances in enumerate(np.asarray(_nested_distances(state, held_out)), 1):
            yield {"dimensions": step * DIMENSION_STEP}, distances
