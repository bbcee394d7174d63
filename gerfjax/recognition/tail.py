"""How often two different people come within a threshold of each other, from a sample of pairs."""

import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

POINTS = 1024  # kept of a large sample, most of them among its lowest scores
CAPPED = 0.1  # of the fitted pairs


class Tail(NamedTuple):
    """The low end of the strangers' scores. Two people's walks are much alike, so the sample
    counts as one trial for each pair of people, however many walks it holds."""

    scores: Float[np.ndarray, " points"]  # rising
    shares: Float[np.ndarray, " points"]  # of the sample that lies below each
    pairs: Float[np.ndarray, ""]
    start: Float[np.ndarray, ""]  # where the fitted part begins,
    fitted: Float[np.ndarray, ""]  # how many pairs lie below that,
    depth: Float[np.ndarray, ""]  # and how far below on average

    @classmethod
    def of(
        cls,
        rising: Float[np.ndarray, " samples"],
        pairs: float,
        people: int,
        counts: Int[np.ndarray, " samples"] | None = None,
    ) -> "Tail":
        """From sorted scores, which may each stand for several that are no lower.

        The fit takes as many pairs as there are people.
        """
        ends = np.arange(1, len(rising) + 1) if counts is None else np.cumsum(counts)
        total, fitted = int(ends[-1]), min(people, pairs / 2)

        def at(ranks: Any) -> Any:
            return rising[np.searchsorted(ends, ranks, "right")]

        # The lowest few count as no lower than the next, so that no one pair sets a threshold.
        capped = min(max(CAPPED * fitted, 1), fitted / 2)
        floor, last = math.ceil(total * capped / pairs), int(total * fitted / pairs)
        start = at(last)
        depth = np.sum(start - np.maximum(at(np.arange(last)), at(floor))) / max(last - floor, 1)
        kept = np.unique(np.geomspace(1, total, POINTS).astype(int)) - 1
        fields = at(kept), kept / total, pairs, start, fitted, depth
        return cls(*(np.asarray(field, float) for field in fields))

    @property
    def lowest_rate(self) -> float:
        """The chance that a new pair is nearer than all of these: no lower rate can be proved."""
        return float(1 / (self.pairs + 1))

    def bound(self, threshold: float) -> float:
        """The chance that a new pair scores under `threshold`, whatever the distribution."""
        share = np.append(self.shares, 1)[np.searchsorted(self.scores, threshold)]
        return float((share * self.pairs + 1) / (self.pairs + 1))

    def proved(self, rate: float) -> float:
        """The highest threshold whose `bound` is at most `rate`, or the lowest score."""
        share = (rate * (self.pairs + 1) - 1) / self.pairs
        return float(self.scores[max(np.searchsorted(self.shares, share + 1e-12, "right") - 1, 0)])

    def estimated(self, rate: float) -> float:
        """The threshold for `rate` if the tail is exponential.

        Lookalikes make real tails heavier than a Gaussian's.
        """
        return float(self.start - self.depth * np.log(self.fitted / self.pairs / rate))

    def threshold(self, rate: float) -> float:
        """For a rate: proved if the sample is large enough, and estimated if not."""
        return self.proved(rate) if rate >= self.lowest_rate * (1 - 1e-9) else self.estimated(rate)
