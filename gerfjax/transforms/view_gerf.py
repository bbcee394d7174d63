"""SD-GERF for data with several camera angles."""

import dataclasses
from typing import ClassVar

import jax
import numpy as np

from gerfjax.core.channel import Channel
from gerfjax.core.registry import register_transform
from gerfjax.training.batches import Batches
from gerfjax.transforms.gerf import PairScatter, SdGerf


@register_transform("view_sd_gerf", takes="energy", gives="image")
@dataclasses.dataclass(frozen=True)
class ViewSdGerf(SdGerf):
    """SD-GERF learned from pairs of walks at one view, since two views share no pixels."""

    optional_labels: ClassVar[tuple[str, ...]] = ("view",)

    def scatter(self, batches: Batches) -> PairScatter:
        """Eq. 9, summed over the views. Without their labels, it is `sd_gerf`."""
        views = batches.labels.get("view", np.zeros(batches.walk_count))
        of_views = (
            Batches.after(Channel(), batches.take(views == one)) for one in np.unique(views)
        )
        return jax.tree.map(lambda *parts: sum(parts), *map(super().scatter, of_views))
