"""The random subspace method of Guan, Li and Roli: weak classifiers that vote."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gerfjax import devices, linear
from gerfjax.contract import Batches
from gerfjax.devices import einsum, matmul
from gerfjax.errors import require
from gerfjax.metrics.euclidean import squared_distances
from gerfjax.metrics.two_dimensional import as_matrix, fit_2dpca
from gerfjax.registry import register_metric

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int


class Subspaces(NamedTuple):
    right: Float[np.ndarray, "columns components"]
    chosen: Int[np.ndarray, "voters width"]


class Voters(NamedTuple):
    chosen: Int[np.ndarray, "voters width"]
    left: Float[np.ndarray, "voters dimensions rows"]
    means: Float[np.ndarray, "components rows subjects"]
    subjects: Int[np.ndarray, " gallery"]


@register_metric("rsm")
@dataclasses.dataclass(frozen=True)
class RandomSubspaces:
    """Votes of 2DLDA classifiers, each learned from the gallery on a few random 2DPCA axes."""

    voters: int = 300
    width: int = 2  # 2DPCA axes for each voter
    dimensions: int = 40
    variance: float = 1.0
    ridge: float = 0.1

    votes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require(min(dataclasses.astuple(self)) > 0, "Every option of rsm must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Subspaces:
        right = fit_2dpca(batches, linear.mean_template(batches), self.variance)
        axes = np.tile(np.arange(right.shape[1]), (self.voters, 1))
        orders = np.asarray(jax.random.permutation(key, axes, 1, independent=True))
        return Subspaces(right, orders[:, : self.width])

    def embed(
        self, state: Subspaces, template: Float[Array, "..."]
    ) -> Float[Array, "rows components"]:
        return matmul(as_matrix(template), state.right)

    def adapt(
        self,
        state: Subspaces,
        gallery: Float[np.ndarray, "gallery rows components"],
        subjects: Int[np.ndarray, " gallery"],
    ) -> Voters:
        counts = np.bincount(subjects)
        require(
            counts.max() > 1,
            "Random subspaces learn from the gallery, so they need "
            "subjects with two gallery walks.",
        )
        columns = np.ascontiguousarray(gallery.T)
        means = columns @ (
            np.eye(len(counts), dtype=np.float32)[subjects] / counts.astype(np.float32)
        )
        centre = columns.mean(2, keepdims=True)

        def learn(chosen: np.ndarray) -> np.ndarray:
            own = means[chosen][..., subjects]
            within, between = (
                np.hstack(part) for part in (columns[chosen] - own, own - centre[chosen])
            )
            scatter = linear.ClassScatter(
                *((part @ part.T).astype(float) for part in (within, between))
            )
            return linear.discriminants(scatter, self.dimensions, self.ridge)

        left = np.array(list(devices.issue(learn, state.chosen)), np.float32)
        return Voters(state.chosen, left, means, subjects)

    def compare(
        self,
        state: Voters,
        probes: Float[Array, "probes rows components"],
        gallery: Float[Array, "gallery ..."],
    ) -> Float[Array, "probes gallery"]:
        """The share of the voters that did not choose each walk's subject."""
        columns = probes.T

        def vote(voter: tuple[Array, Array]) -> Array:
            chosen, left = voter
            sides = (
                einsum("dy,cyn->ndc", left, side[chosen])
                for side in (columns, jnp.asarray(state.means))
            )
            return squared_distances(*sides).argmin(1)

        winners = jax.lax.map(vote, (state.chosen, state.left))
        tally = (
            jnp.zeros((len(probes), state.means.shape[2]))
            .at[jnp.arange(len(probes)), winners]
            .add(1)
        )
        return 1 - tally[:, state.subjects] / len(winners)
