"""Whitened strips, learned from the gallery itself where there is nobody else to train on."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array, Distances, Enrolled, Probes
from gerfjax.core.registry import register_metric
from gerfjax.metrics.strips import Strips, Whitening, cut
from gerfjax.training.batches import Batches
from gerfjax.training.mapping import map_all

MOST_WALKS = 1000  # to learn from, since it learns again at each change
_STRIPS = Strips()
TRUNK, TRUNK_WEIGHT = (1 / 8, 11 / 16), 0.4  # a gallery seldom shows how coats and bags change it


class Taught(NamedTuple):
    """What the gallery taught, and the gallery under it."""

    whitening: Whitening
    gallery: Float[Array, "gallery strips size"]


@register_metric("self_taught")
class SelfTaught:
    """`strips`, learned from those of the gallery's own people who have two walks."""

    def adapt(
        self, state: None, gallery: Enrolled, subjects: Int[np.ndarray, " gallery"]
    ) -> Taught:
        """Nothing of it is stored, so it owes nothing to someone who has been removed."""
        counts = np.bincount(subjects)
        if len(teachers := np.flatnonzero(counts > 1)) > 1:
            chosen = np.isin(subjects, teachers[:: -(-counts[teachers].sum() // MOST_WALKS)])
            whitening = _STRIPS.fit(
                Batches.of(gallery[chosen], subjects[chosen]), jax.random.key(0)
            )
        else:  # a gallery must still answer when its teachers have been removed
            zeros = 0 * cut(gallery[0], _STRIPS.strips)
            whitening = Whitening(zeros, zeros[:, None], np.full(len(zeros), 1 / len(zeros)))
        depth = (np.arange(len(whitening.weights)) + 0.5) / len(whitening.weights)
        weights = whitening.weights * np.where(
            (TRUNK[0] < depth) & (depth < TRUNK[1]), TRUNK_WEIGHT, 1
        )
        whitening = whitening._replace(weights=weights / weights.sum())
        return Taught(whitening, map_all(_STRIPS.embed, whitening, gallery))

    def compare(self, state: Taught, probes: Probes, gallery: Enrolled) -> Distances:
        """The distances of `strips`."""
        embedded = jax.vmap(_STRIPS.embed, (None, 0))(state.whitening, probes)
        return _STRIPS.compare(state.whitening, embedded, state.gallery)
