"""Every figure of one probe set, in two passes over tiles of its scores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtr

from gerfjax import parallel
from gerfjax.contract import Rows
from gerfjax.evaluation import rates
from gerfjax.evaluation.bootstrap import DRAWS, resampled_ratio
from gerfjax.pipeline.fusion import z_normalise

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int

Result = TypeVar("Result")

MEASURES = ("rank1", "rank5", "map", "eer", "z_eer", "dir_at_1", "dir_at_10")
RESAMPLED = MEASURES[:5]
FMR_GRID = ndtr(np.linspace(-4.3, 3.0, 366))  # evenly spaced on a DET plot
CMC_RANKS = 50
RESAMPLED_SCORES = 96  # genuine scores at which a resample's curve is evaluated


class Figures(NamedTuple):
    """Rates in percent; NaN where one is not defined. Means of probe sets average each field."""

    values: Float[np.ndarray, " measures"]
    replicates: Float[np.ndarray, "resampled draws"]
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

    matrix: Rows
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
                normalised = z_normalise(distances)
            normalised[np.isinf(distances[:, 0])] = np.inf
            same = self.probe_subjects[start : start + size, None] == self.gallery_subjects
            return function((distances, normalised), same)

        starts = range(0, len(self.rows), size)
        return parallel.ordered_map(run, starts, min(parallel.cores(), len(starts)))


def measure(
    scores: Scores, draws: Int[np.ndarray, "draws subjects"], verifies: bool = True
) -> tuple[Figures, Matches]:
    starts = np.flatnonzero(np.diff(scores.gallery_subjects, prepend=-1))
    tiles = list(scores.each_tile(lambda both, same: _first_pass(both, same, starts)))
    matches = Matches(*map(np.concatenate, zip(*(tile[0] for tile in tiles), strict=True)))
    genuine = np.concatenate([tile[1] for tile in tiles], 1)
    pairs = np.concatenate([tile[2] for tile in tiles])
    draws = draws[:, scores.probe_subjects]
    per_probe = np.column_stack([matches.rank <= 1, matches.rank <= 5, matches.precision])
    values, replicates = np.full(len(MEASURES), np.nan), np.full((len(RESAMPLED), DRAWS), np.nan)
    values[:3], replicates[:3] = (
        per_probe.mean(0),
        resampled_ratio(draws, per_probe, np.ones(len(pairs))).T,
    )
    fnmr = np.full((2, len(FMR_GRID)), np.nan)
    if verifies and 0 < pairs.sum() < len(pairs) * len(scores.gallery_subjects):
        for kind, (curve, resampled) in enumerate(_curves(scores, genuine, pairs, draws)):
            values[3 + kind], replicates[3 + kind] = curve.eer, resampled.eer
            fnmr[kind] = curve.fnmr_at(FMR_GRID)
        true, false = matches.distances.T
        values[5:] = [rates.open_set_rate(true, false, alarms) for alarms in (0.01, 0.1)]
    figures = Figures(values, replicates, rates.cmc(matches.rank, CMC_RANKS), fnmr)
    return Figures(*(100 * field for field in figures)), matches


def _first_pass(
    both: Sequence[np.ndarray], same: Bool[np.ndarray, "tile gallery"], starts: np.ndarray
) -> tuple[Matches, Float[np.ndarray, "2 pairs"], Int[np.ndarray, " tile"]]:
    distances, normalised = both
    sides = [np.where(same, distances, np.inf), np.where(same, np.inf, distances)]
    columns = np.column_stack([side.argmin(1) for side in sides])
    nearest = np.column_stack(
        [side[np.arange(len(same)), at] for side, at in zip(sides, columns.T, strict=True)]
    )
    with np.errstate(invalid="ignore"):
        margin = -np.diff(np.take_along_axis(normalised, columns, 1))[:, 0]
    rank, precision = rates.ranks(distances, same, starts), rates.average_precision(distances, same)
    matches = Matches(rank, precision, columns, nearest, margin)
    return matches, np.stack([distances[same], normalised[same]]), np.count_nonzero(same, 1)


def _curves(
    scores: Scores,
    genuine: Float[np.ndarray, "2 pairs"],
    pairs: Int[np.ndarray, " probes"],
    draws: Int[np.ndarray, "draws probes"],
) -> Iterator[tuple[rates.Curve, rates.Curve]]:
    """The exact curve and those of the resamples, for distances and then for z-scores."""
    exact = [rates.corners(kind) for kind in genuine]
    # The hardest genuine pairs decide a small EER, so the resamples' thresholds crowd there.
    hardest = np.geomspace(1, genuine.shape[1], RESAMPLED_SCORES).round().astype(int)
    coarse = [rates.corners(np.sort(kind)[-hardest]) for kind in genuine]

    def count(both: Sequence[np.ndarray], same: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        return [
            (
                rates.accepted(tile, all_),
                np.array([rates.accepted(row, few) for row in tile], np.int32),
            )
            for tile, all_, few in zip(both, exact, coarse, strict=True)
        ]

    totals: list[np.ndarray] = [np.zeros(len(thresholds), np.int64) for thresholds in exact]
    by_probe: list[list[np.ndarray]] = [[], []]
    for counts in scores.each_tile(count):
        for kind, (total, rows) in enumerate(counts):
            totals[kind] += total
            by_probe[kind].append(rows)
    others = len(scores.gallery_subjects) - pairs
    for kind, own in enumerate(genuine):
        true = rates.accepted(own, exact[kind])
        curve = rates.curve_of(true / pairs.sum(), (totals[kind] - true) / others.sum())
        true = np.array(
            [rates.accepted(row, coarse[kind]) for row in np.split(own, np.cumsum(pairs)[:-1])]
        )
        false = np.concatenate(by_probe[kind]) - true
        yield (
            curve,
            rates.curve_of(
                resampled_ratio(draws, true, pairs), resampled_ratio(draws, false, others)
            ),
        )
