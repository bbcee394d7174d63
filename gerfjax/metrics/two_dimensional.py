"""2DPCA along the rows of a template, then 2DLDA down its columns (Li et al. 2018, section 3.5)."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from einops import rearrange
from jaxtyping import Float

from gerfjax.core.arrays import Array, Image, Template, squared_distances
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.training import linear
from gerfjax.training.batches import Batch, Batches

DIMENSION_STEP, MOST_DIMENSIONS = 10, 200  # the grid of section 4.2


class Projections(NamedTuple):
    """X ↦ left · X · right."""

    left: Float[Array, "dimensions rows"]
    right: Float[Array, "columns components"]


def as_matrix(template: Template) -> Image:
    """An image as it is; a Gabor bank with its scales down and its orientations across."""
    return template.reshape(math.prod(template.shape[: (template.ndim + 1) // 2]), -1)


def _column_sums(batch: Batch, mean: Template) -> Float[Array, "columns columns"]:
    def centred(template: Array, is_valid: Array) -> Array:
        return is_valid * as_matrix(template - mean)

    return linear.gram(centred, batch.templates, batch.valid)


def fit_2dpca(
    batches: Batches, mean: Float[np.ndarray, "..."], share: float
) -> Float[np.ndarray, "columns components"]:
    """The leading eigenvectors of Σ (X − M)ᵀ (X − M) that hold `share` of its variance."""
    covariance = batches.sum(_column_sums, mean)
    variances, axes = linear.leading_eigenvectors(covariance, len(covariance))
    return axes[: linear.axes_to_keep(variances, share)].T.astype(np.float32)


def reduced_columns(
    fitted: tuple[Array, Array], template: Template
) -> Float[Array, "components rows"]:
    """A template about the mean and along the axes on the right, which `fitted` holds."""
    mean, right = fitted
    return (as_matrix(template - mean) @ right).T


def project(state: Projections, template: Template) -> Float[Array, "dimensions components"]:
    """The template between both projections."""
    return state.left @ as_matrix(template) @ state.right


@jax.jit
def _nested_distances(
    state: Projections, templates: Float[Array, "walks ..."]
) -> Float[Array, "steps walks walks"]:
    """Distances among the walks after the first 10, 20, … directions."""
    embedded = jax.lax.map(functools.partial(project, state), templates)
    embedded = jnp.pad(embedded, ((0, 0), (0, -len(state.left) % DIMENSION_STEP), (0, 0)))
    steps = rearrange(embedded, "walk (step d) c -> walk step (d c)", d=DIMENSION_STEP)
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
        """2DPCA's axes on the right, and then Fisher's directions on the left."""
        mean = linear.mean_template(batches)
        right = fit_2dpca(batches, mean, self.variance)
        scatter = linear.class_scatter(batches, reduced_columns, (mean, linear.widened(right, 32)))
        left = linear.discriminants(scatter, self.dimensions, self.ridge)
        multiple = 192 if len(right) > 192 else 32
        return Projections(left.astype(np.float32), linear.widened(right, multiple))

    def embed(
        self, state: Projections, template: Template
    ) -> Float[Array, "dimensions components"]:
        """The template between both projections."""
        return project(state, template)

    @property
    def grid(self) -> dict[str, range]:
        """The values that `sweep` gives."""
        return {"dimensions": range(DIMENSION_STEP, MOST_DIMENSIONS + 1, DIMENSION_STEP)}

    def sweep(
        self, batches: Batches, key: Array, held_out: Float[Array, "walks ..."]
    ) -> Iterator[tuple[dict[str, Any], Float[np.ndarray, "walks walks"]]]:
        """The paper's grid of d from one fit: fewer directions are the first of more."""
        state = dataclasses.replace(self, dimensions=MOST_DIMENSIONS).fit(batches, key)
        for step, distances in enumerate(np.asarray(_nested_distances(state, held_out)), 1):
            yield {"dimensions": step * DIMENSION_STEP}, distances
