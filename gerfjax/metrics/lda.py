"""PCA, then linear discriminant analysis, on templates as long vectors."""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from gerfjax.core.arrays import Array, Template
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.training import linear
from gerfjax.training.batches import Batches


class Projection(NamedTuple):
    """x ↦ (x − mean) · matrix."""

    mean: Template
    matrix: Float[Array, "size dimensions"]


def _project(state: Projection, template: Template) -> Float[Array, "1 dimensions"]:
    return ((template - state.mean).ravel() @ state.matrix)[None]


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
        """The principal axes, and then Fisher's directions among them, as one matrix."""
        mean = linear.mean_template(batches)
        centred = ((np.asarray(rows) - mean).reshape(1, len(rows), -1) for rows, _ in batches)
        (variances,), (axes,), _ = linear.principal_axes(centred, self.components)
        # With more axes than this, the within-subject scatter would be singular.
        freedom = batches.walk_count - batches.subject_count
        axes = axes[: min(linear.axes_to_keep(variances, self.variance), freedom)]
        scatter = linear.class_scatter(batches, _project, Projection(mean, axes.T))
        directions = linear.discriminants(scatter, batches.subject_count - 1, self.ridge)
        return Projection(mean, axes.T @ directions.T.astype(np.float32))

    def embed(self, state: Projection, template: Template) -> Float[Array, " dimensions"]:
        """The template along those directions."""
        return _project(state, template)[0]
