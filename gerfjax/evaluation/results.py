"""What a run found, and its tables."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from tabulate import tabulate

from gerfjax.core.notes import Kind, Note
from gerfjax.core.plugins import Curves
from gerfjax.evaluation.measures import MEASURES, WITH_INTERVALS, Figures
from gerfjax.evaluation.uncertainty import Difference, interval, paired
from gerfjax.protocols.plan import Plan
from gerfjax.settings import Settings

TITLES = {"rank1": "Rank-1", "rank5": "Rank-5", "map": "mAP", "eer": "EER", "z_eer": "z-EER"}
PUBLISHED = ("rank1", "eer", "z_eer")
COMPARED = ("rank1", "z_eer")
PARTIAL = "_partial"  # ends the name of a mean over only some of its cells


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


class Miss(NamedTuple):
    """Rows of the plan's recordings: a probe, and its nearest true and false matches."""

    probe: int
    true: int
    false: int
    rank: int
    margin: float


class Outcome(NamedTuple):
    """All that is kept of one method."""

    recipes: list[str]  # with every option; one for each model, since tuning may differ
    rows: dict[str, Row]
    misses: list[Miss]
    curves: list[Curves]
    examples: list[Float[np.ndarray, "_walks _rows _columns"]]  # a few channels of a few walks
    seconds: float


@dataclasses.dataclass(frozen=True)
class Results:
    """A finished run. It prints as a table, and `records` has the rows of results.csv.

    Attributes:
        notes: What was left out or doubted.
        description: The data, protocol and counts.

    Examples:
        >>> results = gerfjax.evaluate(dataset="synthetic", subjects=3, methods="gei")
        >>> [record["probe_set"] for record in results.records]
        ['nm', 'bg', 'cl', 'speed']
    """

    settings: Settings
    plan: Plan
    outcomes: dict[str, Outcome]
    notes: list[Note]
    description: str  # the data, protocol and counts

    @property
    def probe_sets(self) -> list[str]:
        """Those with figures, other than the cells of a table, in the protocol's order."""
        protocol = self.plan.protocol
        plain = [name for name, entry in protocol.probe_sets.items() if entry.cell is None]
        found = next(iter(self.outcomes.values())).rows
        means = [name + ending for name in protocol.means for ending in ("", PARTIAL)]
        return [name for name in (*plain, *means) if name in found] or list(found)

    @property
    def bias(self) -> str:
        """What puts the figures in doubt, for every output that carries one; or nothing."""
        return bias_of(self.notes)

    def published(self, method: str, probe_set: str, measure: str) -> float:
        """A paper's figure, or NaN."""
        figures = self.plan.protocol.published.get(method, {})
        return figures.get(probe_set, {}).get(measure, math.nan)

    @property
    def published_measures(self) -> list[str]:
        """Those for which a paper has a figure on some row."""
        rows = [(method, name) for method in self.outcomes for name in self.probe_sets]
        return [m for m in PUBLISHED if any(self.published(*row, m) >= 0 for row in rows)]

    @property
    def beside_rivals(self) -> list[list[str]]:
        """Rows of text: our rank-1 above that published for other methods. Empty without any."""
        rivals = self.plan.protocol.rivals
        names = [name for name in self.probe_sets if any(name in sets for sets in rivals.values())]
        rows = {m: [one.rows[n].value("rank1") for n in names] for m, one in self.outcomes.items()}
        rows |= {f"{m}, published": [sets[n]["rank1"] for n in names] for m, sets in rivals.items()}
        lines = [[method, *map(rate, values)] for method, values in rows.items()]
        return [["Rank-1", *names], *lines] if names else []

    def record(self, method: str, probe_set: str) -> dict[str, Any]:
        """A row of results.csv: rates in percent, intervals, and changes from the first method."""
        row = self.outcomes[method].rows[probe_set]
        first = next(iter(self.outcomes.values())).rows[probe_set]
        record: dict[str, Any] = {"method": method, "probe_set": probe_set}
        record |= {"probes": row.probes, "gallery": row.gallery}
        record |= {measure: row.value(measure) for measure in MEASURES}
        for measure in WITH_INTERVALS:
            record[f"{measure}_low"], record[f"{measure}_high"] = row.interval(measure)
        for measure in COMPARED:
            names = (f"{measure}_diff{end}" for end in ("", "_low", "_high", "_p"))
            values = [math.nan] * 4 if row is first else row.against(first, measure)
            record |= dict(zip(names, values, strict=True))
        for measure in PUBLISHED:
            record[f"paper_{measure}"] = self.published(method, probe_set, measure)
        return record | {"warning": self.bias}

    @functools.cached_property
    def records(self) -> list[dict[str, Any]]:
        """Ready for ``pandas.DataFrame``."""
        return [self.record(method, name) for method in self.outcomes for name in self.probe_sets]

    def tables(self, method: str) -> dict[str, dict[str, dict[str, Row]]]:
        """Each table of the protocol, such as view against view, by probe and then by gallery."""
        tables: dict[str, dict[str, dict[str, Row]]] = {}
        for name, row in self.outcomes[method].rows.items():
            entry = self.plan.protocol.probe_sets.get(name)
            if entry and (cell := entry.cell):
                tables.setdefault(cell.table, {}).setdefault(cell.probe, {})[cell.gallery] = row
        return tables

    def __str__(self) -> str:
        records = self.records
        papers = self.published_measures
        keys = [*WITH_INTERVALS, *(f"paper_{measure}" for measure in papers)]
        titles = [*TITLES.values(), *(f"Paper {TITLES[measure]}" for measure in papers)]
        lines = [["Method", "Probe set", "Probes", titles[0], "95 %", *titles[1:]]]
        for record in records:
            shown = [rate(record[key], key) for key in keys]
            shown.insert(1, f"{record['rank1_low']:.0f}–{record['rank1_high']:.0f}")
            lines.append([record["method"], record["probe_set"], str(record["probes"]), *shown])
        blocks = [self.description, aligned(lines, text_columns=2)]
        for method in self.outcomes:
            for name, table in self.tables(method).items():
                if len(grid := rank1_grid(table)) > 2:
                    title = f"{method}, {name}: rank-1, probes down and gallery across"
                    blocks.append(f"{title}\n{aligned(grid)}")
        blocks += [aligned(self.beside_rivals)] if self.beside_rivals else []
        return "\n\n".join(blocks)


def bias_of(notes: list[Note]) -> str:
    """The kinds of doubt among the notes, without their paths, which are private."""
    kinds = dict.fromkeys(note.what for note in notes if note.kind == Kind.BIAS)
    return f"Warning: {'; '.join(kinds)}." if kinds else ""


def rate(value: float, measure: str = "") -> str:
    """A figure as tables show it."""
    return "–" if math.isnan(value) else f"{value:.{2 if 'eer' in measure else 1}f}"


def rank1_grid(table: dict[str, dict[str, Row]]) -> list[list[str]]:
    """A table of cells as rows of text, with its headings."""
    columns = list(dict.fromkeys(column for row in table.values() for column in row))

    def cell(row: dict[str, Row], column: str) -> str:
        return rate(row[column].value("rank1") if column in row else math.nan)

    rows = ([name, *(cell(row, column) for column in columns)] for name, row in table.items())
    return [["", *columns], *rows]


def aligned(lines: list[list[str]], text_columns: int = 1) -> str:
    """A plain table, with text to the left and figures to the right."""
    sides = ["left"] * text_columns + ["right"] * (len(lines[0]) - text_columns)
    return tabulate(lines, tablefmt="plain", colalign=sides, disable_numparse=True)
