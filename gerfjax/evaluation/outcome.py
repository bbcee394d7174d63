"""All that is kept of one method's run, and the same as arrays for a file."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.plugins import Curves, History
from gerfjax.evaluation.measures import MEASURES, WITH_INTERVALS, Figures
from gerfjax.evaluation.uncertainty import Difference, interval, paired
from gerfjax.pipeline.tuning import Point

WORST_MISSES = 8


class Row(NamedTuple):
    """One method on one probe set. Rates are in percent."""

    probes: int
    gallery: int
    distinct: int  # probes, of which a mean of cells counts each several times
    figures: Figures

    def value(self, measure: str) -> float:
        """One of `MEASURES`."""
        return float(self.figures.values[MEASURES.index(measure)])

    def _by_subject(self, measure: str) -> tuple[np.ndarray, np.ndarray]:
        at = WITH_INTERVALS.index(measure)
        return self.figures.shares[at] / 100, self.figures.weights[at] / 100

    def interval(self, measure: str) -> tuple[float, float]:
        """A measure's 95 % interval."""
        low, high = interval(*self._by_subject(measure), self.distinct)
        return 100 * low, 100 * high

    def against(self, other: "Row", measure: str) -> Difference:
        """The change in a measure from another method's row, paired by subject."""
        shares, weights = self._by_subject(measure)
        their_shares, their_weights = other._by_subject(measure)
        change = paired(shares - their_shares, (weights + their_weights) / 2, self.distinct)
        return Difference(100 * change.value, 100 * change.low, 100 * change.high, change.p)


class Probes(NamedTuple):
    """How each probe fared in each probe set and fold. Walks are rows of the run's labels."""

    walk: Int[np.ndarray, " probes"]
    row: Int[np.ndarray, " probes"]  # which of the outcome's rows it counts in
    round: Int[np.ndarray, " probes"]
    rank: Float[np.ndarray, " probes"]  # infinite with no template, or no true match
    true: Int[np.ndarray, " probes"]  # the nearest gallery walk of its own subject
    false: Int[np.ndarray, " probes"]  # and of any other; -1 with no template
    margin: Float[np.ndarray, " probes"]  # the false one's z-score less the true one's

    def worst_misses(self) -> tuple[Int[np.ndarray, "misses 3"], Int[np.ndarray, " misses"]]:
        """The probe with its true and false matches, and its rank. No probe is there twice."""
        missed = np.flatnonzero((self.rank > 1) & np.isfinite(self.rank))
        missed = missed[np.argsort(self.margin[missed], kind="stable")]
        worst = missed[np.sort(np.unique(self.walk[missed], return_index=True)[1])][:WORST_MISSES]
        return np.transpose([self.walk, self.true, self.false])[worst], self.rank[worst].astype(int)


class Outcome(NamedTuple):
    """One method under one plan."""

    recipes: list[str]  # with every option; one for each round, since sweeps may choose otherwise
    rows: dict[str, Row]
    probes: Probes
    sweeps: list[list[Point]]  # of each round
    curves: list[Curves]
    examples: list[Float[np.ndarray, "_walks _rows _columns"]]  # a few channels of a few walks
    seconds: float
    histories: Sequence[History] = ()  # of each network of each round

    def as_arrays(self) -> dict[str, np.ndarray]:
        """For an .npz, with all that is no array as JSON."""
        counts = {name: row[:3] for name, row in self.rows.items()}
        axes = [one.axis for one in self.curves]
        facts = [self.recipes, counts, self.sweeps, axes, len(self.examples), self.seconds]
        facts.append(len(self.histories))
        figures = map(np.array, zip(*(row.figures for row in self.rows.values()), strict=True))
        arrays = [*figures, *self.probes, *(one.lines for one in self.curves), *self.examples]
        arrays += [np.asarray(curve) for history in self.histories for curve in history]
        named = {str(at): array for at, array in enumerate(arrays)}
        return named | {"facts": np.array(json.dumps(facts, default=str))}

    @classmethod
    def of_arrays(cls, saved: Mapping[str, Any], prefix: str = "") -> "Outcome":
        """The reverse of `as_arrays`, from names that start with `prefix`."""
        facts = json.loads(str(saved[f"{prefix}facts"]))
        recipes, counts, sweeps, axes, pictured, seconds, *trained = facts
        arrays = (saved[f"{prefix}{at}"] for at in itertools.count())
        figures = map(_with_every_measure, *itertools.islice(arrays, len(Figures._fields)))
        rows = {name: Row._make([*own, next(figures)]) for name, own in counts.items()}
        probes = Probes(*itertools.islice(arrays, len(Probes._fields)))
        curves = [Curves(axis, next(arrays)) for axis in axes]
        points = [[*map(Point._make, own)] for own in sweeps]
        examples = [*itertools.islice(arrays, pictured)]
        histories = [History(next(arrays), next(arrays)) for _ in range(sum(trained))]
        return cls(recipes, rows, probes, points, curves, examples, seconds, histories)


def _with_every_measure(*fields: np.ndarray) -> Figures:
    """A run saved in version 1 lacks the last few."""

    def padded(rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
        return np.concatenate([rows, np.full((len(names) - len(rows), *rows.shape[1:]), np.nan)])

    values, shares, weights, cmc, fnmr = fields
    by_subject = padded(shares, WITH_INTERVALS), padded(weights, WITH_INTERVALS)
    return Figures(padded(values, MEASURES), *by_subject, cmc, fnmr)


def leader_of(outcomes: Mapping[str, Outcome]) -> str:
    """The method with the fewest misses."""
    return min(outcomes, key=lambda method: int(np.sum(outcomes[method].probes.rank > 1)))
