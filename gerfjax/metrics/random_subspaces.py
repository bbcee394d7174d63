"""The random subspace method of Guan, Li and Roli: weak classifiers that vote."""

import dataclasses
import functools
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core import parallel
from gerfjax.core.arrays import Array, Distances, Enrolled, Template, squared_distances
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.core.table import numbered_labels
from gerfjax.metrics.two_dimensional import as_matrix, fit_2dpca
from gerfjax.metrics.views import group_means
from gerfjax.training import linear
from gerfjax.training.batches import Batches


class Subspaces(NamedTuple):
    """The 2DPCA axes, which of them each voter uses, and how training walks vary along them."""

    right: Float[np.ndarray, "columns components"]
    chosen: Int[np.ndarray, "voters width"]
    changes: Float[np.ndarray, "components rows walks"]  # from each walk's own subject's mean


class Voters(NamedTuple):
    """Each voter's 2DLDA, and the mean of each gallery subject."""

    chosen: Int[np.ndarray, "voters width"]
    left: Float[np.ndarray, "voters dimensions rows"]
    means: Float[np.ndarray, "components rows subjects"]
    subjects: Int[np.ndarray, " gallery"]


@register_metric("rsm")
@dataclasses.dataclass(frozen=True)
class RandomSubspaces:
    """Votes of 2DLDA classifiers, each learned on a few random 2DPCA axes."""

    voters: int = 300
    width: int = 2  # 2DPCA axes for each voter
    dimensions: int = 40
    variance: float = 1.0
    ridge: float = 0.1
    axes: int = 100  # the most that voters choose from. Later ones hold little but noise.
    taught: int = 256  # about so many training walks show how people vary; 0 is the gallery alone

    votes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        *others, taught = dataclasses.astuple(self)
        require(min(others) > 0 and taught >= 0, "Every option but taught must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Subspaces:
        """2DPCA on the training walks, and a random choice of its axes for each voter."""
        right = fit_2dpca(batches, linear.mean_template(batches), self.variance)[:, : self.axes]
        axes = np.tile(np.arange(right.shape[1]), (self.voters, 1))
        orders = np.asarray(jax.random.permutation(key, axes, 1, independent=True))
        return Subspaces(right, orders[:, : self.width], self._changes(batches, right))

    def _changes(
        self, batches: Batches, right: Float[np.ndarray, "columns components"]
    ) -> Float[np.ndarray, "components rows walks"]:
        """A gallery in one outfit cannot show how clothes change a person. Training walks can."""
        if not self.taught:
            return np.zeros((right.shape[1], 0, 0), np.float32)
        sample = batches.sample(self.taught)
        reduced = np.array([as_matrix(template) @ right for template in sample.data])
        people = numbered_labels(sample.subjects)
        means = group_means(reduced.reshape(len(people), -1), people)[people]
        return (reduced - means.reshape(reduced.shape)).T

    def embed(self, state: Subspaces, template: Template) -> Float[Array, "rows components"]:
        """The template along all the 2DPCA axes."""
        return jnp.matmul(as_matrix(template), state.right)

    def adapt(
        self,
        state: Subspaces,
        gallery: Float[np.ndarray, "gallery rows components"],
        subjects: Int[np.ndarray, " gallery"],
    ) -> Voters:
        """Each voter's 2DLDA, for the gallery's subjects."""
        counts = np.bincount(subjects)
        needs = "With taught=0, random subspaces need subjects with two gallery walks."
        require(counts.max() > 1 or state.changes.size, needs)
        columns = np.ascontiguousarray(gallery.T)
        shares = (subjects[:, None] == np.arange(len(counts))) / counts
        means = columns @ shares.astype(np.float32)
        centre = columns.mean(2, keepdims=True)
        changes = state.changes if state.changes.size else columns[..., :0]

        def learn(chosen: np.ndarray) -> np.ndarray:
            own = means[chosen][..., subjects]
            within = [*(columns[chosen] - own), *changes[chosen]]
            deviations = map(np.hstack, (within, own - centre[chosen]))
            scatter = linear.ClassScatter(*((part @ part.T).astype(float) for part in deviations))
            return linear.discriminants(scatter, self.dimensions, self.ridge)

        left = np.array([*parallel.ordered_map(learn, state.chosen, parallel.cores())], np.float32)
        return Voters(state.chosen, left, means, subjects)

    def compare(
        self,
        state: Voters,
        probes: Float[Array, "probes rows components"],
        gallery: Enrolled,
    ) -> Distances:
        """The share of the voters that did not choose each walk's subject."""
        columns = probes.T

        def vote(voter: tuple[Array, Array]) -> Array:
            chosen, left = voter
            sides = columns[chosen], jnp.asarray(state.means)[chosen]
            projected = (jnp.einsum("dy,cyn->ndc", left, side) for side in sides)
            return squared_distances(*projected).argmin(1)

        winners = jax.lax.map(vote, (state.chosen, state.left))
        votes_of_probe = functools.partial(jnp.bincount, length=state.means.shape[2])
        tally = jax.vmap(votes_of_probe, 1)(winners)
        return 1 - tally[:, state.subjects] / len(winners)
