"""Every figure of one probe set, in two passes over tiles of its scores."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import ndtr

from gerfjax.core import parallel
from gerfjax.evaluation import rates
from gerfjax.pipeline.fusion import z_normalise

Result = TypeVar("Result")

MEASURES = ("rank1", "rank5", "map", "eer", "z_eer", "dir_at_1", "dir_at_10")
WITH_INTERVALS = MEASURES[:5]
FMR_GRID = ndtr(np.linspace(-4.3, 3.0, 366))  # evenly spaced on a DET plot
CMC_RANKS = 50


class Figures(NamedTuple):
    """Rates in percent; NaN where one is not defined. Means of probe sets average each field."""

    values: Float[np.ndarray, " measures"]
    shares: Float[np.ndarray, "with_intervals subjects"]  # what each subject adds to a value
    weights: Float[np.ndarray, "with_intervals subjects"]  # and the most that they could add
    cmc: Float[np.ndarray, " ranks"]
    fnmr: Float[np.ndarray, "2 grid"]  # at `FMR_GRID`, before and after z-normalisation


class Matches(NamedTuple):
    """For each probe, its nearest true and false gallery walks, and their z-scores."""

    rank: Float[np.ndarray, " probes"]
    precision: Float[np.ndarray, " probes"]
    columns: Int[np.ndarray, "probes 2"]
    distances: Float[np.ndarray, "probes 2"]
    margin: Float[np.ndarray, " probes"]  # true less false, so positive for a miss


class Scores(NamedTuple):
    """Some rows of a score matrix. A probe that gave no template has a row of infinities."""

    matrix: Any  # that gives rows by index
    rows: Int[np.ndarray, " probes"]
    probe_subjects: Int[np.ndarray, " probes"]
    gallery_subjects: Int[np.ndarray, " gallery"]  # each subject's walks adjacent

    def each_tile(
        self, function: Callable[[Sequence[np.ndarray], Bool[np.ndarray, "tile gallery"]], Result]
    ) -> Iterator[Result]:
        """`function((distances, z-scores), same subject)` for one tile of probes after another."""
        size = max(rates.TILE // len(self.gallery_subjects), 1)

        def run(start: int) -> Result:
            distances = self.matrix[self.rows[start : start + size]]
            with np.errstate(invalid="ignore"):
                normalised = np.asarray(z_normalise(distances))
            normalised[np.isinf(distances[:, 0])] = np.inf
            same = self.probe_subjects[start : start + size, None] == self.gallery_subjects
            return function((distances, normalised), same)

        starts = range(0, len(self.rows), size)
        return parallel.ordered_map(run, starts, min(parallel.cores(), len(starts)))


def measure(
    parts: Sequence[Scores], subjects: int, verifies: bool = True
) -> tuple[Figures, Matches]:
    """One probe set's figures, pooled over its parts if it has several, such as folds.

    Those who probe are numbered from 0, among the run's `subjects` who probe anywhere.
    """
    tiles = [tile for part in parts for tile in part.each_tile(_first_pass_of(part))]
    compared = sum(len(part.rows) * len(part.gallery_subjects) for part in parts)
    matches = Matches(*map(np.concatenate, zip(*(tile[0] for tile in tiles), strict=True)))
    genuine = np.concatenate([tile[1] for tile in tiles], 1)
    pairs = np.concatenate([tile[2] for tile in tiles])
    shares, weights = np.full((2, len(WITH_INTERVALS), len(pairs)), np.nan)
    hits = np.array([matches.rank <= 1, matches.rank <= 5, matches.precision])
    shares[:3], weights[:3] = hits / len(pairs), 1 / len(pairs)
    values = np.full(len(MEASURES), np.nan)
    values[:3] = hits.mean(1)
    fnmr = np.full((2, len(FMR_GRID)), np.nan)
    if verifies and 0 < pairs.sum() < compared:
        curves = _curves(parts, genuine, compared)
        values[3:5] = [curve.eer for curve in curves]
        fnmr[:] = [curve.fnmr_at(FMR_GRID) for curve in curves]
        probes = np.repeat(np.arange(len(pairs)), pairs)
        missed = map(_misses_at_eer, curves, genuine)
        shares[3:] = [np.bincount(probes, kind, len(pairs)) / pairs.sum() for kind in missed]
        weights[3:] = pairs / pairs.sum()
        true, false = matches.distances.T
        values[5:] = [rates.open_set_rate(true, false, alarms) for alarms in (0.01, 0.1)]
    probing = np.concatenate([part.probe_subjects for part in parts])
    shares, weights = (
        np.array([np.bincount(probing, row, subjects) for row in by_probe])
        for by_probe in (shares, weights)
    )
    figures = Figures(values, shares, weights, rates.cmc(matches.rank, CMC_RANKS), fnmr)
    return Figures(*(100 * field for field in figures)), matches


def _first_pass_of(scores: Scores) -> Callable[..., Any]:
    starts = np.flatnonzero(np.diff(scores.gallery_subjects, prepend=-1))
    return functools.partial(_first_pass, starts=starts)


def _first_pass(
    both: Sequence[np.ndarray], same: Bool[np.ndarray, "tile gallery"], starts: np.ndarray
) -> tuple[Matches, Float[np.ndarray, "2 pairs"], Int[np.ndarray, " tile"]]:
    distances, normalised = both
    sides = [np.where(same, distances, np.inf), np.where(same, np.inf, distances)]
    columns = np.column_stack([side.argmin(1) for side in sides])
    nearest = np.column_stack([side.min(1) for side in sides])
    with np.errstate(invalid="ignore"):
        margin = -np.diff(np.take_along_axis(normalised, columns, 1))[:, 0]
    rank, precision = rates.ranks(distances, same, starts), rates.average_precision(distances, same)
    matches = Matches(rank, precision, columns, nearest, margin)
    return matches, np.stack([distances[same], normalised[same]]), np.count_nonzero(same, 1)


def _curves(
    parts: Sequence[Scores], genuine: Float[np.ndarray, "2 pairs"], compared: int
) -> list[rates.Curve]:
    """The exact curve of the distances, and that of the z-scores."""
    thresholds = [rates.corners(kind) for kind in genuine]
    totals = [np.zeros(len(kind), np.int64) for kind in thresholds]
    for part in parts:
        for counts in part.each_tile(lambda both, _: [*map(rates.accepted, both, thresholds)]):
            for total, count in zip(totals, counts, strict=True):
                total += count
    pairs = genuine.shape[1]
    others = compared - pairs
    true = map(rates.accepted, genuine, thresholds)
    both = zip(true, totals, strict=True)
    return [rates.curve_of(own / pairs, (total - own) / others) for own, total in both]


def _misses_at_eer(
    curve: rates.Curve, genuine: Float[np.ndarray, " pairs"]
) -> Float[np.ndarray, " pairs"]:
    """1 for each true pair that is missed where the curve crosses, or a part if it lies there.

    Their mean is the EER. It varies less than they do, since the threshold moves to meet them,
    so intervals and tests that go by them err on the safe side.
    """
    after, part = curve.crossing()
    thresholds = np.r_[-np.inf, rates.corners(genuine), np.inf]
    return (1 - part) * (genuine > thresholds[after - 1]) + part * (genuine > thresholds[after])
