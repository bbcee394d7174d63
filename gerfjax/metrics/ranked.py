"""Distances that are sums over pixels, with weights from a ranking SVM."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array, Distances, Enrolled, Probes
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.training.batches import Batches
from gerfjax.training.ranking import Contests, ranking_weights


@register_metric("rank_svm")
@dataclasses.dataclass(frozen=True)
class RankingSvm:
    """A weight for each pixel's absolute difference (Martín-Félez and Xiang 2012)."""

    penalty: float = 0.1

    def __post_init__(self) -> None:
        require(self.penalty > 0, "The penalty must be above zero.")

    def fit(self, batches: Batches, key: Array) -> Float[np.ndarray, " pixels"]:
        """The weights, of which some may be negative."""
        templates, probes, matches = Contests.of(batches, int(jax.random.bits(key)))
        flat = templates.reshape(len(templates), -1)
        apart = flat[matches]
        apart -= flat[probes, None]
        start = np.zeros(flat.shape[1])
        return ranking_weights(np.abs(apart, out=apart), start, self.penalty).astype(np.float32)

    def compare(
        self, state: Float[Array, " pixels"], probes: Probes, gallery: Enrolled
    ) -> Distances:
        """Σ w |probe − gallery walk|."""
        flat = gallery.reshape(len(gallery), -1)
        return jax.lax.map(lambda probe: (jnp.abs(flat - probe.ravel()) * state).sum(1), probes)


class JointWeights(NamedTuple):
    """How much each pixel counts, and how unlike each two grey levels are."""

    pixels: Float[Array, " pixels"]
    levels: Float[Array, "levels levels"]


def _links(rows: int, columns: int) -> Int[np.ndarray, "2 links"]:
    """Each place in a grid with the one below, and with the one to its right."""
    grid = np.arange(rows * columns).reshape(rows, columns)
    pairs = (grid[:-1], grid[1:]), (grid[:, :-1], grid[:, 1:])
    return np.hstack([np.reshape(pair, (2, -1)) for pair in pairs])


@register_metric("jis_ml", takes="energy")
@dataclasses.dataclass(frozen=True)
class JointIntensity:
    """Joint intensity and spatial metric learning (Makihara et al. 2017)."""

    levels: int = 9  # between which grey levels are interpolated
    penalty: float = 0.03  # on the pixels' weights
    smoothness: float = 10.0  # between neighbouring pixels
    level_share: float = 0.01  # of both, for the table of levels, which has far fewer entries
    rounds: int = 2

    def __post_init__(self) -> None:
        require(min(dataclasses.astuple(self)) > 0, "Every option must be above zero.")
        require(2 <= self.levels <= 33, "levels must be from 2 to 33.")

    def _shares(self, energies: Float[Array, "walks ..."]) -> Float[Array, "walks pixels levels"]:
        """Each pixel's share of the two levels nearest to it."""
        places = energies.reshape(len(energies), -1, 1) * (self.levels - 1)
        return (1 - abs(places - np.arange(self.levels, dtype=np.float32))).clip(0)

    def fit(self, batches: Batches, key: Array) -> JointWeights:
        """From the plain absolute difference, each set of weights in turn with the other fixed."""
        templates, probes, matches = Contests.of(batches, int(jax.random.bits(key)))
        shares, grey = np.asarray(self._shares(templates)), np.linspace(0, 1, self.levels)
        levels, pixels = np.abs(grey[:, None] - grey), np.zeros(shares.shape[1])
        pairs = [*zip(probes, matches, strict=True)]

        def solved(features: list, start: np.ndarray, shape: tuple[int, ...], share: float) -> Any:
            stacked = np.reshape(features, (*matches.shape, -1))
            restraints = share * self.penalty, _links(*shape), share * self.smoothness
            return ranking_weights(stacked, start.ravel(), *restraints).astype(np.float32)

        for _ in range(self.rounds):
            table = levels.astype(np.float32)
            unlike = [np.einsum("pl,mpl->mp", shares[a] @ table, shares[b]) for a, b in pairs]
            pixels = solved(unlike, pixels, batches.shape, 1.0)
            counts = [(shares[a].T * pixels) @ shares[b] for a, b in pairs]
            both_ways = [(one + one.swapaxes(1, 2)) / 2 for one in counts]
            levels = solved(both_ways, levels, table.shape, self.level_share).reshape(table.shape)
        return JointWeights(pixels, levels)

    def compare(self, state: JointWeights, probes: Probes, gallery: Enrolled) -> Distances:
        """Σ pixel weight · unlikeness of the two grey levels there, by batches of probes."""
        weighted = state.pixels[:, None] * jnp.matmul(self._shares(gallery), state.levels.T)

        def to_gallery(probe: Array) -> Array:
            return jnp.einsum("pl,bpl->b", self._shares(probe[None])[0], weighted)

        return jax.lax.map(to_gallery, probes, batch_size=128)  # shares are many times a GEI's size
