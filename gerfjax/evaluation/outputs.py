"""The files of a finished run."""

import importlib.metadata
import json
import math
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax

import gerfjax
from gerfjax.config import RECORD
from gerfjax.data.loading import protocol_name
from gerfjax.evaluation import plots
from gerfjax.evaluation.measures import MEASURES
from gerfjax.evaluation.report import render_report
from gerfjax.evaluation.results import COMPARED, TITLES, Results, rate
from gerfjax.files import write_csv

LIBRARIES = ("jax", "jaxlib", "numpy", "scipy")
_WORDS = "backslash", "asciitilde", "asciicircum", "less", "greater", "bar"
_LATEX = {sign: rf"\text{word}{{}}" for sign, word in zip("\\~^<>|", _WORDS, strict=True)}
_LATEX |= {sign: rf"\{sign}" for sign in "&%$#_{}"} | {"–": "--", "[": "{[}", "*": "{*}"}


def write_outputs(results: Results, folder: Path) -> None:
    """Writes the tables, the config, the plots and the report."""
    rows = ([*map(_cell, record.values())] for record in results.records)
    write_csv(folder / "results.csv", list(results.records[0]), rows)
    if cells := list(_cells(results)):
        header = ["method", "table", "probe_at", "gallery_at", "probes", "gallery"]
        write_csv(folder / "cells.csv", [*header, *MEASURES, "warning"], cells)
    write_csv(folder / "notes.csv", ["where", "what"], (note[:2] for note in results.notes))
    config, drawn = _config(results), plots.write_plots(results, folder / "plots")
    texts = {
        "config.json": json.dumps(config, indent=2, default=str) + "\n",
        "results.tex": latex_table(results),
        "report.html": render_report(results, drawn, config[RECORD]),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _cells(results: Results) -> Iterator[list[Any]]:
    """A row for each cell of each of the protocol's tables."""
    for method in results.outcomes:
        for table, grid in results.tables(method).items():
            for probe, gallery, row in ((a, b, grid[a][b]) for a in grid for b in grid[a]):
                figures = map(_cell, row.figures.values.tolist())
                yield [method, table, probe, gallery, *row[:2], *figures, results.bias]


def _cell(value: Any) -> Any:
    return ("" if math.isnan(value) else round(value, 4)) if isinstance(value, float) else value


def _config(results: Results) -> dict[str, Any]:
    versions = {"gerfjax": gerfjax.__version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in LIBRARIES}
    record = {
        "recipes": {name: outcome.recipes for name, outcome in results.outcomes.items()},
        "versions": versions,
        "devices": f"{jax.device_count()} × {jax.devices()[0].device_kind}",
    }
    settings = results.settings
    return settings.as_json() | {"protocol": protocol_name(settings), RECORD: record}


def latex_table(results: Results) -> str:
    """A booktabs table, with the best of each column in bold."""

    def text(raw: str) -> str:
        return "".join(_LATEX.get(character, character) for character in re.sub(r"\s+", " ", raw))

    sets = results.probe_sets
    columns = [(measure, name) for measure in COMPARED for name in sets]
    values = {
        method: [round(outcome.rows[name].value(measure), 4) for measure, name in columns]
        for method, outcome in results.outcomes.items()
    }
    best = [
        (min if "eer" in measure else max)((v for v in column if not math.isnan(v)), default=None)
        for (measure, _), column in zip(columns, zip(*values.values(), strict=True), strict=True)
    ]
    groups = [rf"\multicolumn{{{len(sets)}}}{{c}}{{{TITLES[one]} (\%)}}" for one in COMPARED]
    headings = ["", *groups], ["Method", *(text(name) for _, name in columns)]
    lines = [*(" & ".join(row) + r" \\" for row in headings), r"\midrule"]
    for method, row in values.items():
        cells = [
            (r"\textbf{%s}" if value == top else "%s") % text(rate(value, measure))
            for value, top, (measure, _) in zip(row, best, columns, strict=True)
        ]
        lines.append(" & ".join([text(method), *cells]) + r" \\")
    own = [line for line in results.description.splitlines() if not line.startswith("Paper:")]
    opening = [r"% Needs \usepackage{booktabs,graphicx}.", r"\begin{table}", r"\centering"]
    opening += [rf"\caption{{{text(' '.join(own))}}}"]
    opening += [r"\smallskip", r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
    opening += [rf"\begin{{tabular}}{{l{'r' * len(columns)}}}", r"\toprule"]
    return "\n".join([*opening, *lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])
