"""Comparing Two-Point Gaits (Lombardi et al. 2013, section 3.2).

A silhouette does not show which leg leads, so a walk's phase is known up to half a cycle. Both
metrics take the nearer of the two alignments.
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float

from gerfjax.core.arrays import Array, Distances, Enrolled, Motion, Probes, root, squared_distances
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.training.batches import Batches

MOST_WALKS = 400  # to learn ten weights from; their pairs grow as the square


def both_alignments(
    probes: Float[Array, "probes bins ..."], gallery: Float[Array, "gallery bins ..."]
) -> Float[Array, "2 probes gallery"]:
    """Squared distances as they are, and with one side moved on by half a cycle."""
    steps = (side.reshape(2 * len(side), -1) for side in (probes, gallery))  # which copies nothing
    squares = squared_distances(*steps).reshape(len(probes), 2, len(gallery), 2)
    as_they_are = squares[:, 0, :, 0] + squares[:, 1, :, 1]
    return jnp.stack([as_they_are, squares[:, 0, :, 1] + squares[:, 1, :, 0]])


@register_metric("aligned", takes="motion")
class Aligned:
    """Euclidean distance at the nearer of the two half-cycle alignments."""

    def compare(
        self,
        state: object,
        probes: Probes,
        gallery: Enrolled,
    ) -> Distances:
        """The lesser of the distances at the two alignments."""
        return root(both_alignments(probes, gallery).min(0))


@jax.jit
def pair_distances(
    templates: Float[Array, "walks bins pairs dy dx"],
) -> Float[Array, "walks walks pairs"]:
    """Each orientation pair's squared distance, at the alignment that is nearer overall."""
    squares = jax.lax.map(lambda pair: both_alignments(pair, pair), jnp.moveaxis(templates, 2, 0))
    nearer = jnp.where(squares[:, 0].sum(0) <= squares[:, 1].sum(0), squares[:, 0], squares[:, 1])
    return jnp.moveaxis(nearer, 0, 2)


@jax.jit
def learn_weights(
    same: Float[Array, "similar pairs"],
    different: Float[Array, "dissimilar pairs"],
    evenness: Array | float = 0.0,
) -> Float[Array, " pairs"]:
    """Eq. 5 in Xing et al.'s convex form: minimise Σ_S d² with Σ_D d ≥ 1 and w ≥ 0.

    Both sides are homogeneous in w. So it is the same to fix Σ_S d² and maximise Σ_D d, which in
    each pair's share of Σ_S d² is a concave problem on the simplex. The sums are taken as means.
    Its solution lies at an edge, on one or two pairs. `evenness` times the shares' entropy is
    added to the log of Σ_D d, which draws it inside.
    """
    cost = same.mean(0) + 1e-9 * different.mean() + 1e-30
    gains = different / cost
    gains /= gains.mean() + 1e-30

    def spread(shares: Array) -> Array:
        return jnp.sqrt(jnp.matmul(gains, shares) + 1e-12).mean()

    # Mirror ascent: a step on the logits along the gradient in the shares.
    optimiser = optax.sgd(4.0, momentum=0.9)

    def step(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        logits, state = carry
        gradient = jax.grad(lambda shares: -jnp.log(spread(shares)))(jax.nn.softmax(logits))
        gradient += 0.5 + evenness * (logits - jax.nn.softmax(logits) @ logits)
        updates, state = optimiser.update(jnp.clip(gradient, -0.25, 0.25), state)
        return logits + updates, state

    start = jnp.zeros(len(cost))
    logits, _ = jax.lax.fori_loop(0, 600, step, (start, optimiser.init(start)))
    weights = jax.nn.softmax(logits) * (cost.min() / cost)
    return weights / jnp.maximum(jnp.sqrt(jnp.matmul(different, weights)).mean() ** 2, 1e-30)


@register_metric("pair_weights", takes="motion")
@dataclasses.dataclass(frozen=True)
class PairWeights(Aligned):
    """Eq. 4 of the Two-Point Gait paper: a learned weight for each orientation pair."""

    evenness: float = 0.1  # 0 solves Eq. 5 as it stands

    def __post_init__(self) -> None:
        require(0 <= self.evenness <= 0.5, "evenness must be from 0 to 0.5.")

    def fit(self, batches: Batches, key: Array) -> Float[Array, " pairs"]:
        """Eq. 5, on an even share of the training subjects."""
        sample = batches.sample(MOST_WALKS)
        subjects, squares = sample.subjects, np.asarray(pair_distances(sample.data))
        first, second = np.triu_indices(len(subjects), 1)
        is_same = subjects[first] == subjects[second]
        pairs = squares[first, second]
        return learn_weights(pairs[is_same], pairs[~is_same], self.evenness)

    def embed(self, state: Float[Array, " pairs"], template: Motion) -> Motion:
        """Each pair scaled so that Euclidean distance is the weighted one."""
        return template * root(state)[:, None, None]
