"""A run's figures as plain text."""

import math
from typing import TYPE_CHECKING

from tabulate import tabulate

from gerfjax.evaluation.outcome import Row

if TYPE_CHECKING:
    from gerfjax.evaluation.results import Results

TITLES = {"rank1": "Rank-1", "rank5": "Rank-5", "map": "mAP", "eer": "EER", "z_eer": "z-EER"}
TITLES |= {"rank10": "Rank-10", "rank20": "Rank-20", "minp": "mINP"}
MOST_POINTS = 12  # of a sweep, the best of which are printed


def summary(results: "Results") -> str:
    """The description, the figures, any tables of cells, and what sweeps chose."""
    records = results.records
    papers = results.published_measures
    keys = [*results.measures, *(f"paper_{measure}" for measure in papers)]
    titles = [
        *(TITLES[measure] for measure in results.measures),
        *(f"Paper {TITLES[measure]}" for measure in papers),
    ]
    lines = [["Method", "Probe set", "Probes", titles[0], "95 %", *titles[1:]]]
    for record in records:
        shown = [rate(record[key], key) for key in keys]
        shown.insert(1, f"{record['rank1_low']:.0f}–{record['rank1_high']:.0f}")
        lines.append(
            [
                results.shown(record["method"]),
                results.shown(record["probe_set"]),
                str(record["probes"]),
                *shown,
            ]
        )
    blocks = [results.description, aligned(lines, text_columns=2)]
    for method in results.outcomes:
        for name, table in results.tables(method).items():
            if len(grid := rank1_grid(table)) > 2:
                title = f"{results.shown(method)}, {name}: rank-1, probes down and gallery across"
                blocks.append(f"{title}\n{aligned(grid)}")
    blocks += [aligned(results.beside_rivals)] if results.beside_rivals else []
    blocks += [_sweep(results, method) for method in results.outcomes]
    return "\n\n".join(filter(None, blocks))


def _sweep(results: "Results", method: str) -> str:
    """The choice for each model, and the grid itself if there is one model."""
    points = [record for record in results.sweeps if record["method"] == method]
    lines = [
        f"{results.shown(method)}{' ' * bool(one['part'])}{one['part']}: chose {one['setting']}"
        for one in points
        if one["chosen"]
    ]
    if len(lines) != 1:
        return "\n".join(lines)
    if len(points) > MOST_POINTS:
        points = sorted(points, key=lambda one: -one["separation"])[:MOST_POINTS]
    rows = [[one["setting"], f"{one['separation']:.2f}", rate(one["rank1"])] for one in points]
    table = aligned([["Setting", "d′", "Rank-1"], *rows])
    return f"{lines[0]}, on held-out training subjects\n{table}"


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
