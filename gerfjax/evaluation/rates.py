"""Exact error rates from distances that come in tiles. Smaller distances are better matches.

The false non-match rate steps only at genuine scores. So every corner of the curve is known
from how many impostor scores lie below, and at, each genuine one, and those counts add up over
tiles. NumPy does the counting: it sorts many times faster than XLA does on a CPU.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from gerfjax.core import parallel

TILE = 1 << 20  # scores


class Curve(NamedTuple):
    """The corners of the DET curve, from accepting nothing to accepting all. ROC is 1 − `fnmr`."""

    fmr: Float[np.ndarray, " points"]
    fnmr: Float[np.ndarray, " points"]

    @property
    def eer(self) -> float:
        """Where the curve, with straight lines between its corners, crosses FMR = FNMR."""
        after, part = self.crossing()
        return float((1 - part) * self.fmr[after - 1] + part * self.fmr[after])

    def crossing(self) -> tuple[int, float]:
        """The first corner at or past the EER, and how far along the line to it the EER lies."""
        after = int(np.argmax(self.fmr >= self.fnmr))
        before_gap, after_gap = (self.fnmr - self.fmr)[after - 1 : after + 1]
        return after, float(before_gap / (before_gap - after_gap))

    def fnmr_at(self, fmr: Float[np.ndarray, " rates"]) -> Float[np.ndarray, " rates"]:
        """The lowest false non-match rate at no more than each false match rate."""
        return self.fnmr[np.searchsorted(self.fmr, fmr, "right") - 1]


def corners(genuine: Float[np.ndarray, " pairs"]) -> Float[np.ndarray, " thresholds"]:
    """A threshold just under, and one at, each distinct genuine score, in rising order."""
    distinct = np.unique(genuine)
    return np.stack([np.nextafter(distinct, -np.inf), distinct], 1).ravel()


def accepted(
    scores: Float[np.ndarray, "..."], thresholds: Float[np.ndarray, " thresholds"]
) -> Int[np.ndarray, " thresholds"]:
    """How many of the scores are at or under each threshold."""
    return np.searchsorted(np.sort(scores, axis=None), thresholds, "right")


def curve_of(
    genuine: Float[np.ndarray, " thresholds"], impostor: Float[np.ndarray, " thresholds"]
) -> Curve:
    """From the shares of each kind of pair that rising thresholds accept."""
    return Curve(np.r_[0, impostor, 1], 1 - np.r_[0, genuine, 1])


def det_curve(
    genuine: Float[np.ndarray, " pairs"], impostor: Float[np.ndarray, "..."] | Iterable[np.ndarray]
) -> Curve:
    """The exact DET curve: false non-matches against false matches, at every threshold.

    Args:
        genuine: Distances between walks of one person.
        impostor: Distances between two people's: one array, or tiles that are each seen once.

    Returns:
        The corners `fmr` and `fnmr`, and `eer`, where the two rates are equal.

    Examples:
        >>> gerfjax.det_curve(np.array([1.0, 3.0]), np.array([2.0, 4.0])).eer
        0.5
    """
    genuine = np.asarray(genuine)
    if isinstance(impostor, np.ndarray):
        genuine = genuine.astype(np.result_type(genuine, impostor, np.float32))
        impostor = np.array_split(impostor.ravel(), -(-impostor.size // TILE))
    thresholds = corners(genuine)
    counted = functools.partial(accepted, thresholds=np.r_[thresholds, np.inf])
    totals = sum(parallel.ordered_map(counted, impostor, parallel.cores()), np.zeros(1, int))
    return curve_of(accepted(genuine, thresholds) / len(genuine), totals[:-1] / totals[-1])


def ranks(
    distances: Float[np.ndarray, "probes gallery"],
    same: Bool[np.ndarray, "probes gallery"],
    starts: Int[np.ndarray, " subjects"],
) -> Float[np.ndarray, " probes"]:
    """The true subject's rank, each subject at its nearest walk; a tie counts against it.

    A subject's walks are adjacent, from its entry in `starts`. With no true match it is infinite.
    """
    has_several = len(starts) < same.shape[1]
    nearest = np.minimum.reduceat(distances, starts, 1) if has_several else distances
    true = np.min(distances, 1, where=same, initial=np.inf)
    return np.where(np.isfinite(true), np.count_nonzero(nearest <= true[:, None], 1), np.inf)


def walk_ranks(
    distances: Float[np.ndarray, "probes gallery"], same: Bool[np.ndarray, "probes gallery"]
) -> Float[np.ndarray, " probes"]:
    """The same among walks: one more than the others' walks that are at least as near."""
    true = np.min(distances, 1, where=same, initial=np.inf)
    ahead = np.count_nonzero((distances <= true[:, None]) & ~same, 1)
    return np.where(np.isfinite(true), ahead + 1, np.inf)


def precisions(
    distances: Float[np.ndarray, "probes gallery"], same: Bool[np.ndarray, "probes gallery"]
) -> Float[np.ndarray, "2 probes"]:
    """The share of true walks among those up to a true one: its mean (AP), and at the last (INP).

    Tied walks are retrieved together. With no true match both are 0.
    """
    out = np.zeros((2, len(distances)))
    for probe, (row, true) in enumerate(zip(distances, same, strict=True)):
        if len(genuine := row[true]) and np.isfinite(top := genuine.max()):
            each = accepted(genuine, genuine) / accepted(row[row <= top], genuine)
            out[:, probe] = each.mean(), each[genuine.argmax()]
    return out


def cmc(rank: Float[np.ndarray, " probes"], most: int) -> Float[np.ndarray, " most"]:
    """The share of probes whose subject is within each rank from 1 to `most`."""
    return accepted(rank, np.arange(1.0, most + 1)) / len(rank)


def open_set_rate(
    true: Float[np.ndarray, " probes"], false: Float[np.ndarray, " probes"], alarms: float
) -> float:
    """The share of probes rightly named, at a threshold that lets in `alarms` of strangers.

    Each probe plays a stranger with its own subject left out: `false` is its nearest other.
    NaN where there are too few probes to set such a threshold.
    """
    allowed = int(alarms * len(false) + 1e-9)
    return float(np.mean((true < false) & (true < np.sort(false)[allowed]))) if allowed else np.nan
