"""Thresholds for stated false-match rates, measured on pairs of different people."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.errors import require
from gerfjax.evaluation.rates import accepted

DEFAULT_RATE = 0.01
DRAWS = 200
_RATES = 10 ** (np.arange(-180, -5) / 20)  # 1e-9 to 0.5, with every power of ten among them


class Calibration(NamedTuple):
    """Rates rise from the lowest that the data supports. A distance under the threshold matches."""

    rates: Float[np.ndarray, " points"]
    thresholds: Float[np.ndarray, " points"]
    low: Float[np.ndarray, " points"]  # the 95 % interval of the true rate at that threshold
    high: Float[np.ndarray, " points"]
    misses: Float[np.ndarray, " points"]  # the false non-match rate there; NaN if unknown

    def point(self, rate: float) -> int:
        """The last at or under `rate`, or the strictest there is."""
        return max(int(np.searchsorted(self.rates, rate * (1 + 1e-9), "right")) - 1, 0)

    def threshold(self, rate: float) -> float:
        """The distance at `point(rate)`."""
        return float(self.thresholds[self.point(rate)])


def require_support(rate: float, lowest: float, where: str) -> None:
    """Stops if a rate that was asked for is under the lowest that can be measured."""
    require(
        rate >= lowest * (1 - 1e-9),
        f"A false-match rate of {percent(rate)} is too small to measure on {where}. The lowest is "
        f"{lowest * 1.005:.3g}: ask for that or more, or calibrate on more people.",
    )


def check_rate(rate: float | None) -> None:
    """Stops at a rate that is no small fraction."""
    wanted = f"fmr is a fraction up to 0.5, such as 0.01 for 1 %, not {rate}."
    require(rate is None or 0 < rate <= 0.5, wanted)


def percent(rate: float) -> str:
    """A fraction in percent, to two figures."""
    return f"{float(f'{100 * rate:.2g}'):g} %"


def calibrate(
    distances: Float[np.ndarray, " pairs"],
    people: Int[np.ndarray, "pairs sides"],
    genuine: Float[np.ndarray, " same"],
) -> Calibration:
    """From distances between different people, with who is on each side.

    Two people's walks all look much alike, so the data holds only as many trials as it has
    distinct rows of `people`. No rate below one in that many is offered.
    """
    count = int(people.max()) + 1
    pairs = np.sort(people, 1)
    trials = len(np.unique(pairs[:, 0] * count + pairs[:, 1]))
    rates = np.append(1 / (trials + 1), _RATES[1 / (trials + 1) < _RATES])
    order = np.argsort(distances)
    passed = np.maximum(np.floor(rates * (len(distances) + 1) + 1e-9).astype(int) - 1, 0)
    thresholds, sides = distances[order][passed].astype(float), people[order].T.copy()
    replicates = []
    for draw in np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS):
        weights = np.cumsum(draw[sides].prod(0, np.int32), dtype=np.int64)
        replicates.append(weights[passed] / max(weights[-1], 1))
    low, high = np.percentile(replicates, [2.5, 97.5], axis=0)
    passing = accepted(genuine, np.nextafter(thresholds, -np.inf))
    misses = 1 - passing / (len(genuine) or np.nan)
    # With only a trial or two under the threshold, resampling cannot see how high the rate may be.
    return Calibration(rates, thresholds, low, np.maximum(high, 1 - 0.05 ** (1 / trials)), misses)


class Pairs(NamedTuple):
    """Distances between two different walks, and the numbers of those walks."""

    distances: Float[np.ndarray, " pairs"]
    walks: Int[np.ndarray, "pairs 2"]

    @classmethod
    def of(cls, matrices: list[tuple[Float[np.ndarray, "_walks _walks"], np.ndarray]]) -> "Pairs":
        """From square matrices, each with the numbers of its walks."""
        parts = []
        for matrix, walks in matrices:
            is_other = ~np.eye(len(walks), dtype=bool)
            parts.append((matrix[is_other], walks[np.argwhere(is_other)]))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def calibrate_pairs(pairs: Pairs, subjects: Int[np.ndarray, " walks"]) -> Calibration:
    """From pairs of walks, and whose each walk is."""
    people = subjects[pairs.walks]
    is_same = people[:, 0] == people[:, 1]
    return calibrate(pairs.distances[~is_same], people[~is_same], pairs.distances[is_same])
