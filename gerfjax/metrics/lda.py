"""PCA, then linear discriminant analysis, on templates as long vectors."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gerfjax import linear
from gerfjax.contract import Batches
from gerfjax.devices import matmul
from gerfjax.errors import require
from gerfjax.registry import register_metric

if TYPE_CHECKING:
    from jaxtyping import Array, Float


class Projection(NamedTuple):
    mean: Float[np.ndarray, "..."]
    matrix: Float[np.ndarray, "size dimensions"]


def _project(
    templates: Float[Array, "walks ..."], state: Projection
) -> Float[Array, "walks 1 dimensions"]:
    return matmul((templates - state.mean).reshape(len(templates), -1), state.matrix)[:, None]


@register_metric("lda")
@dataclasses.dataclass(frozen=True)
class Lda:
    """PCA + LDA, then Euclidean distance."""

    variance: float = 0.99  # the share that PCA keeps
    components: int = 512  # and at most this many
    ridge: float = 1e-3

    def __post_init__(self) -> None:
        require(0 < self.variance <= 1, "The variance is a share: above 0 and at most 1.")
        require(self.components > 0 and self.ridge > 0, "components and ridge must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Projection:
        mean = linear.mean_template(batches)
        centred = ((np.asarray(rows) - mean).reshape(1, len(rows), -1) for rows, _ in batches)
        (variances,), (axes,) = linear.principal_axes(centred, self.components)
        # With more axes than this, the within-subject scatter would be singular.
        freedom = batches.walk_count - batches.subject_count
        axes = axes[: min(linear.enough(variances, self.variance), freedom)]
        scatter = linear.class_scatter(batches, _project, Projection(mean, axes.T))
        directions = linear.discriminants(scatter, batches.subject_count - 1, self.ridge)
        return Projection(mean, axes.T @ directions.T.astype(np.float32))

    def embed(
        self, state: Projection, template: Float[Array, "..."]
    ) -> Float[Array, " dimensions"]:
        return _project(template[None], state).ravel()
