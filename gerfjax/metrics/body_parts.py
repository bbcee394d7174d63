"""Parts of the body with adaptive weights (Hossain, Makihara, Wang and Yagi 2010).

A part whose clothes have changed is far from everyone in the gallery. So a probe's least distance
in a part tells whether they have, and the part then counts by how well it tells people apart.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array, Distances, Enrolled, Probes, distances
from gerfjax.core.registry import register_metric
from gerfjax.metrics.strips import as_rows
from gerfjax.training.batches import Batches

NECK, WAIST, PELVIS, KNEE = 0.13, 0.465, 0.52, 0.715  # from the top, in shares of the height
# Four that divide the body, and four that overlap them.
PARTS = (
    *((0, NECK), (NECK, PELVIS), (PELVIS, KNEE), (KNEE, 1)),
    *((0, WAIST), (NECK, KNEE), (PELVIS, 1), (0, 1)),
)
MOST_WALKS = 400


class Clothing(NamedTuple):
    """For each part, with the same clothes and with others."""

    means: Float[Array, "2 parts"]  # of the log of a probe's least distance
    spreads: Float[Array, "2 parts"]
    worth: Float[Array, "2 parts"]  # Fisher's ratio of the distances, over their spread


@jax.jit
def part_distances(probes: Probes, gallery: Enrolled) -> Float[Array, "parts probes gallery"]:
    """Euclidean, within each part's rows."""
    sides = jax.vmap(as_rows)(probes), jax.vmap(as_rows)(gallery)
    bounds = np.rint(np.array(PARTS) * sides[0].shape[1]).astype(int)
    return jnp.stack([distances(*(side[:, top:end] for side in sides)) for top, end in bounds])


def _of_part(
    apart: Float[np.ndarray, "walks walks"], subjects: Int[np.ndarray, " walks"]
) -> Float[np.ndarray, "3 2"]:
    """The fields of `Clothing`. Clothes have no labels, so the farther true pairs are changes."""
    same = subjects[:, None] == subjects
    probes, matches = np.nonzero(same & ~np.eye(len(same), dtype=bool))
    true, strangers = apart[probes, matches], np.where(same, np.nan, apart)
    least = np.log(np.fmin(true, np.nanmin(strangers, 1)[probes]) + 1e-6)
    fields = []
    for chosen in np.array_split(np.argsort(true), 2):
        false = strangers[probes[chosen]]
        gap = max(np.nanmean(false) - true[chosen].mean(), 0)
        ratio = gap**2 / (np.nanvar(false) + true[chosen].var() + 1e-12)
        worth = ratio / (np.nanstd(false) + 1e-6)
        fields.append([least[chosen].mean(), least[chosen].std() + 0.05, worth])
    return np.transpose(fields)


@register_metric("body_parts")
@dataclasses.dataclass(frozen=True)
class BodyParts:
    """Eight parts' distances, each weighed by whether its clothes seem to have changed."""

    def fit(self, batches: Batches, key: Array) -> Clothing:
        """From every pair of an even share of the training walks."""
        sample = batches.sample(MOST_WALKS)
        apart = np.asarray(part_distances(sample.data, sample.data), float)
        fields = np.stack([_of_part(one, sample.subjects) for one in apart], -1)
        return Clothing(*fields.astype(np.float32))

    def adapt(self, state: Clothing, gallery: Enrolled, subjects: np.ndarray) -> Clothing:
        """It learns nothing more, but `compare` needs the whole gallery at once."""
        return state

    def compare(self, state: Clothing, probes: Probes, gallery: Enrolled) -> Distances:
        """The parts' distances, under weights that add up to 1 for each probe."""
        apart = part_distances(probes, gallery)
        means, spreads, worth = (field[..., None] for field in state)
        least = jnp.log(apart.min(2) + 1e-6)
        chances = jax.nn.softmax(-(((least - means) / spreads) ** 2) / 2 - jnp.log(spreads), 0)
        weights = (chances * worth).sum(0) + 1e-12
        return jnp.einsum("kp,kpg->pg", weights / weights.sum(0), apart)
