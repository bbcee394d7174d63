"""The maps across views, learned from the gallery itself where there is nobody else to train on."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array, Distances, Enrolled, Probes
from gerfjax.core.registry import register_metric
from gerfjax.metrics.view_maps import AcrossViews, ViewMaps, map_all
from gerfjax.training.batches import Batches

_LEARNER = AcrossViews(axes=192, most_walks=2000)  # quick, since it learns again at each change


class Taught(NamedTuple):
    """What the gallery taught, and the gallery under it."""

    maps: ViewMaps
    gallery: Float[Array, "gallery strips dimensions"]


@register_metric("self_taught")
class SelfTaught:
    """`view_maps`, learned from the gallery's own people, who need two walks each."""

    def adapt(
        self, state: None, gallery: Enrolled, subjects: Int[np.ndarray, " gallery"]
    ) -> Taught:
        """Nothing of it is stored, so it owes nothing to someone who has been removed."""
        maps = _LEARNER.fit(Batches.of(gallery, subjects), jax.random.key(0))
        return Taught(maps, map_all(_LEARNER.embed, maps, gallery))

    def compare(self, state: Taught, probes: Probes, gallery: Enrolled) -> Distances:
        """The distances of `view_maps`."""
        embedded = jax.vmap(_LEARNER.embed, (None, 0))(state.maps, probes)
        return _LEARNER.compare(state.maps, embedded, state.gallery)
