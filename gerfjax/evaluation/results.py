"""What a run found, and its tables."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gerfjax.core.errors import require, unknown
from gerfjax.core.notes import Kind, Note
from gerfjax.core.options import split
from gerfjax.core.walk import Label
from gerfjax.evaluation import records, text
from gerfjax.evaluation.measures import MEASURES, USUAL, WITH_INTERVALS
from gerfjax.evaluation.outcome import Outcome, Row
from gerfjax.evaluation.records import PARTIAL, Record
from gerfjax.evaluation.text import rate
from gerfjax.pipeline.model import Model
from gerfjax.protocols.protocol import Protocol

ORDER = ("rank1", "rank5", "rank10", "rank20", "map", "minp", "eer", "z_eer")
PUBLISHED = ("rank1", "eer", "z_eer")
COMPARED = ("rank1", "z_eer")


@dataclasses.dataclass(frozen=True, repr=False)
class Results:
    """A finished run. It prints as a table, and a notebook shows it with its chart.

    `records`, `probes`, `comparisons` and `sweeps` are the rows of its CSV files, for pandas.

    Attributes:
        notes: What was left out or doubted.
        description: The data, protocol and counts.
        models: Each method's fitted models: one, or one for each fold.
        scores: Each method's score matrices, as dicts of the arrays that scores/ holds.

    Examples:
        >>> results = gerfjax.evaluate(dataset="synthetic", subjects=3, methods="gei")
        >>> [record["probe_set"] for record in results.records]
        ['nm', 'bg', 'cl', 'speed']
    """

    protocol: Protocol
    labels: Sequence[Label]  # of the walks, by the rows that outcomes name
    parts: Sequence[str]  # of each round: its fold, or nothing
    outcomes: dict[str, Outcome]
    notes: list[Note]
    description: str
    config: dict[str, Any]  # as config.json has it
    portraits: Mapping[int, np.ndarray] = dataclasses.field(default_factory=dict)  # of misses
    models: Mapping[str, list[Model]] = dataclasses.field(default_factory=dict)
    read_scores: Callable[[str], list[Record]] = lambda method: []
    names: Mapping[str, str] = dataclasses.field(default_factory=dict)  # to show in their place
    chosen_sets: Sequence[str] = ()

    def select(self, methods: Any = None, probe_sets: Any = None, names: Any = None) -> "Results":
        """The same run with only some methods and probe sets, in that order, or under other names.

        The first method is the one that the others are tested against.
        """
        methods = _chosen("method", methods, list(self.outcomes))
        probe_sets = _chosen("probe set", probe_sets, self.probe_sets)
        if isinstance(names, str):
            known = sorted([*self.outcomes, *self.probe_sets], key=len, reverse=True)
            names = dict(_renaming(pair, known) for pair in split(names, ",") if pair.strip())
        _chosen("method or probe set", [*(names or ())], [*self.outcomes, *self.probe_sets])
        outcomes = {method: self.outcomes[method] for method in methods}
        names = {**self.names, **(names or {})}
        return dataclasses.replace(self, outcomes=outcomes, chosen_sets=probe_sets, names=names)

    def shown(self, name: str) -> str:
        """What tables and plots call a method or a probe set."""
        return self.names.get(name, name)

    @functools.cached_property
    def scores(self) -> dict[str, list[Record]]:
        """Smaller is more alike. Past 25 million scores, only with `all_scores`."""
        return {method: self.read_scores(method) for method in self.outcomes}

    @property
    def probe_sets(self) -> list[str]:
        """Those with figures, other than the cells of a table, in the protocol's order."""
        protocol = self.protocol
        plain = [name for name, entry in protocol.probe_sets.items() if entry.cell is None]
        found = next(iter(self.outcomes.values())).rows
        means = [name + ending for name in protocol.means for ending in ("", PARTIAL)]
        usual = [name for name in (*plain, *means) if name in found]
        return list(self.chosen_sets or usual or found)

    @property
    def measures(self) -> list[str]:
        """Those that its tables show."""
        shown = (*USUAL, *self.protocol.shows)
        return [name for name in ORDER if name in shown]

    @property
    def losses(self) -> list[Record]:
        """Points of each network's training: its loss, and its error on held-out subjects."""
        return list(records.losses(self))

    @property
    def bias(self) -> str:
        """What puts the figures in doubt, for every output that carries one; or nothing."""
        return bias_of(self.notes)

    def published(self, method: str, probe_set: str, measure: str) -> float:
        """A paper's figure, or NaN."""
        figures = self.protocol.published.get(method, {})
        return figures.get(probe_set, {}).get(measure, math.nan)

    @property
    def published_measures(self) -> list[str]:
        """Those for which a paper has a figure on some row."""
        rows = [(method, name) for method in self.outcomes for name in self.probe_sets]
        return [m for m in PUBLISHED if any(self.published(*row, m) >= 0 for row in rows)]

    @property
    def beside_rivals(self) -> list[list[str]]:
        """Rows of text: our rank-1 above that published for other methods. Empty without any."""
        rivals = self.protocol.rivals
        names = [name for name in self.probe_sets if any(name in sets for sets in rivals.values())]
        rows = {m: [one.rows[n].value("rank1") for n in names] for m, one in self.outcomes.items()}
        rows |= {f"{m}, published": [sets[n]["rank1"] for n in names] for m, sets in rivals.items()}
        lines = [[self.shown(method), *map(rate, values)] for method, values in rows.items()]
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
            entry = self.protocol.probe_sets.get(name)
            if entry and (cell := entry.cell):
                tables.setdefault(cell.table, {}).setdefault(cell.probe, {})[cell.gallery] = row
        return tables

    def compare(self, measure: str = "rank1") -> list[Record]:
        """Every two methods on each probe set, paired by subject, with p corrected for them all."""
        _chosen("measure", [measure], WITH_INTERVALS)
        return records.comparisons(self, measure)

    @functools.cached_property
    def comparisons(self) -> list[Record]:
        """`compare` for rank-1 and for z-EER."""
        return [record for measure in COMPARED for record in self.compare(measure)]

    @property
    def probes(self) -> list[Record]:
        """A record for each probe and method: its rank, whom it was taken for, and the margin."""
        return list(records.probes(self))

    @functools.cached_property
    def sweeps(self) -> list[Record]:
        """A record for each setting that a sweep tried on held-out training subjects."""
        return list(records.sweeps(self))

    def latex(self, columns: Any = COMPARED, intervals: bool = True) -> str:
        """A booktabs table for one column of a page. `columns` are measures, such as `rank1`."""
        from gerfjax.evaluation.latex import latex_table  # which takes results

        return latex_table(self, _chosen("column", columns, WITH_INTERVALS), intervals)

    def plot(self, kind: str = "rank1", probe_set: str | None = None, ax: Any = None) -> Any:
        """Draws `rank1`, `det`, `roc`, `cmc` or `sweep` on matplotlib axes, and returns them."""
        from gerfjax.evaluation import plots  # matplotlib is slow to import

        return plots.on_own_axes(self, kind, probe_set, ax)

    def points(self, kind: str = "rank1") -> list[Record]:
        """What `plot` draws, for every probe set."""
        from gerfjax.evaluation.points import points_of

        return points_of(self, kind)

    def __str__(self) -> str:
        return text.summary(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from gerfjax.evaluation.report import render_summary

        return render_summary(self)


def _chosen(what: str, wanted: Any, known: Sequence[str]) -> list[str]:
    """Names from a list, or from text with commas. With none, all that are known."""
    wanted = split(wanted, ",") if isinstance(wanted, str) else wanted or ()
    names = [name if name in known else name.strip() for name in wanted if name.strip()]
    for name in (name for name in names if name not in known):
        raise unknown(what, name, known)
    return list(dict.fromkeys(names or known))


def _renaming(pair: str, known: Sequence[str]) -> tuple[str, str]:
    """A recipe may hold an equals sign itself, so the name is sought among those known."""
    pair = pair.strip()
    require("=" in pair, f"Write each name as name=Text, not '{pair}'.")
    name = next((name for name in known if pair.startswith(f"{name}=")), pair.partition("=")[0])
    return name, pair[len(name) + 1 :].strip().strip("'\"")


def bias_of(notes: list[Note]) -> str:
    """The kinds of doubt among the notes, without their paths, which are private."""
    kinds = dict.fromkeys(note.what for note in notes if note.kind == Kind.BIAS)
    return f"Warning: {'; '.join(kinds)}." if kinds else ""
