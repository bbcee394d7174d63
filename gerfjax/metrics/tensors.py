"""CSA and DATER (Xu et al. 2006 and 2008), which project an image's rows and columns in turn."""

import dataclasses
from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from gerfjax.core.arrays import Array, Template
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.metrics.two_dimensional import Projections, as_matrix, project, reduced_columns
from gerfjax.training import linear
from gerfjax.training.batches import Batches


def _rows(fitted: tuple[Array, Projections], template: Template) -> Float[Array, "kept columns"]:
    mean, sides = fitted
    return sides.left @ as_matrix(template - mean)


def in_turn(
    batches: Batches,
    start: Projections,
    rounds: int,
    solve: Callable[[linear.ClassScatter, int], Float[np.ndarray, "_kept _size"]],
) -> Projections:
    """Each side from the scatter that the other leaves. `solve` is told which side: 0 is left."""
    mean, sides = linear.mean_template(batches), start
    for _ in range(rounds):
        left = solve(linear.class_scatter(batches, reduced_columns, (mean, sides.right)), 0)
        sides = sides._replace(left=left.astype(np.float32))
        right = solve(linear.class_scatter(batches, _rows, (mean, sides)), 1)
        sides = sides._replace(right=right.T.astype(np.float32))
    return sides


@register_metric("csa")
@dataclasses.dataclass(frozen=True)
class Csa:
    """Concurrent subspace analysis: the rows and columns that best rebuild the training images."""

    rows: int = 40
    columns: int = 30
    rounds: int = 4

    def __post_init__(self) -> None:
        require(min(dataclasses.astuple(self)) > 0, "Every option must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Projections:
        """From no projection at all."""

        def leading(scatter: linear.ClassScatter, side: int) -> np.ndarray:
            count = (self.rows, self.columns)[side]
            return linear.leading_eigenvectors(scatter.within + scatter.between, count)[1]

        sizes = as_matrix(np.zeros(batches.shape)).shape
        start = Projections(*(np.eye(size, dtype=np.float32) for size in sizes))
        return in_turn(batches, start, self.rounds, leading)

    def embed(self, state: Projections, template: Template) -> Float[Array, "rows columns"]:
        """The template between both projections."""
        return project(state, template)


@register_metric("dater")
@dataclasses.dataclass(frozen=True)
class Dater(Csa):
    """Discriminant analysis with tensor representation: Fisher's rows and columns, after CSA."""

    kept_rows: int = 16
    kept_columns: int = 12
    ridge: float = 0.01

    def fit(self, batches: Batches, key: Array) -> Projections:
        """Within what CSA keeps, so that the two make one pair of matrices."""
        first = super().fit(batches, key)

        def fishers(scatter: linear.ClassScatter, side: int) -> np.ndarray:
            axes = np.asarray((first.left, first.right.T)[side], float)
            reduced = linear.ClassScatter(*(axes @ part @ axes.T for part in scatter))
            count = (self.kept_rows, self.kept_columns)[side]
            return linear.discriminants(reduced, count, self.ridge) @ axes

        return in_turn(batches, first, self.rounds, fishers)
