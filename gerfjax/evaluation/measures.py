"""Every figure of one probe set, in two passes over tiles of its scores."""

import collections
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

USUAL, FURTHER = ("rank1", "rank5", "map", "eer", "z_eer"), ("rank10", "rank20", "minp")
MEASURES = (*USUAL, "dir_at_1", "dir_at_10", *FURTHER)  # in the order of a saved run
WITH_INTERVALS = (*USUAL, *FURTHER)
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
    precisions: Float[np.ndarray, "probes 2"]  # their mean, and that at the last true match
    columns: Int[np.ndarray, "probes 2"]
    distances: Float[np.ndarray, "probes 2"]
    margin: Float[np.ndarray, " probes"]  # true less false, so positive for a miss


class Scores(NamedTuple):
    """Some rows of a score matrix. A probe that gave no template has a row of infinities."""

    matrix: Any  # that gives rows by index
    rows: Int[np.ndarray, " probes"]
    probe_subjects: Int[np.ndarray, " probes"]
    gallery_subjects: Int[np.ndarray, " gallery"]  # each subject's walks adjacent
    # Of the probes and of the gallery. A true pair from one camera is passed over.
    cameras: tuple[Int[np.ndarray, " probes"], Int[np.ndarray, " gallery"]] | None = None
    ranks_walks: bool = False

    @property
    def pair_count(self) -> int:
        """How many pairs are compared."""
        count = len(self.rows) * len(self.gallery_subjects)
        if self.cameras is None:
            return count
        enrolled = collections.Counter(zip(self.gallery_subjects, self.cameras[1], strict=True))
        probing = zip(self.probe_subjects, self.cameras[0], strict=True)
        return count - sum(enrolled[one] for one in probing)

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
            if self.cameras is not None:
                is_passed = same & (self.cameras[0][start : start + size, None] == self.cameras[1])
                distances[is_passed] = normalised[is_passed] = np.inf
                same &= ~is_passed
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
    compared = sum(part.pair_count for part in parts)
    matches = Matches(*map(np.concatenate, zip(*(tile[0] for tile in tiles), strict=True)))
    genuine = np.concatenate([tile[1] for tile in tiles], 1)
    pairs = np.concatenate([tile[2] for tile in tiles])
    hits = {f"rank{rank}": matches.rank <= rank for rank in (1, 5, 10, 20)}
    hits |= dict(zip(("map", "minp"), matches.precisions.T, strict=True))
    values: dict[str, Any] = {name: hit.mean() for name, hit in hits.items()}
    shares = {name: hit / len(pairs) for name, hit in hits.items()}
    weights = dict.fromkeys(hits, np.full(len(pairs), 1 / len(pairs)))
    fnmr = np.full((2, len(FMR_GRID)), np.nan)
    if verifies and 0 < pairs.sum() < compared:
        curves = _curves(parts, genuine, compared)
        fnmr[:] = [curve.fnmr_at(FMR_GRID) for curve in curves]
        probes = np.repeat(np.arange(len(pairs)), pairs)
        for name, curve, kind in zip(("eer", "z_eer"), curves, genuine, strict=True):
            values[name], weights[name] = curve.eer, pairs / pairs.sum()
            missed = np.bincount(probes, _misses_at_eer(curve, kind), len(pairs))
            shares[name] = missed / pairs.sum()
        true, false = matches.distances.T
        for percent in (1, 10):
            values[f"dir_at_{percent}"] = rates.open_set_rate(true, false, percent / 100)
    probing = np.concatenate([part.probe_subjects for part in parts])

    def by_subject(by_probe: dict[str, Any]) -> Float[np.ndarray, "with_intervals subjects"]:
        rows = (by_probe.get(name, np.full(len(pairs), np.nan)) for name in WITH_INTERVALS)
        return np.array([np.bincount(probing, row, subjects) for row in rows])

    listed = np.array([values.get(name, np.nan) for name in MEASURES])
    cmc = rates.cmc(matches.rank, CMC_RANKS)
    figures = Figures(listed, by_subject(shares), by_subject(weights), cmc, fnmr)
    return Figures(*(100 * field for field in figures)), matches


def _first_pass_of(scores: Scores) -> Callable[..., Any]:
    starts = np.flatnonzero(np.diff(scores.gallery_subjects, prepend=-1))
    ranks = (
        rates.walk_ranks if scores.ranks_walks else functools.partial(rates.ranks, starts=starts)
    )
    return functools.partial(_first_pass, ranks=ranks)


def _first_pass(
    both: Sequence[np.ndarray],
    same: Bool[np.ndarray, "tile gallery"],
    ranks: Callable[..., np.ndarray],
) -> tuple[Matches, Float[np.ndarray, "2 pairs"], Int[np.ndarray, " tile"]]:
    distances, normalised = both
    sides = [np.where(same, distances, np.inf), np.where(same, np.inf, distances)]
    columns = np.column_stack([side.argmin(1) for side in sides])
    nearest = np.column_stack([side.min(1) for side in sides])
    with np.errstate(invalid="ignore"):
        margin = -np.diff(np.take_along_axis(normalised, columns, 1))[:, 0]
    precisions = rates.precisions(distances, same).T
    matches = Matches(ranks(distances, same), precisions, columns, nearest, margin)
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
    # An infinite threshold also accepts the pairs that were passed over.
    shares = ((own / pairs, np.minimum((total - own) / others, 1)) for own, total in both)
    return [rates.curve_of(*pair) for pair in shares]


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
