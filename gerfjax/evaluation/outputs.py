"""The files of a finished run."""

import importlib.metadata
import json
import math
import platform
import re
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

_LATEX = {character: rf"\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
    "[": "{[}",
    "*": "{*}",
}


def write_outputs(results: Results, folder: Path) -> None:
    """Writes the tables, the config, the plots and the report."""
    records = results.records
    write_csv(
        folder / "results.csv", list(records[0]), ([*map(_cell, r.values())] for r in records)
    )
    cells = [
        [
            method,
            table,
            probe,
            gallery,
            row.probes,
            row.gallery,
            *map(_cell, row.figures.values.tolist()),
            results.bias,
        ]
        for method in results.outcomes
        for table, grid in results.tables(method).items()
        for probe, rows in grid.items()
        for gallery, row in rows.items()
    ]
    if cells:
        header = [
            "method",
            "table",
            "probe_at",
            "gallery_at",
            "probes",
            "gallery",
            *MEASURES,
            "warning",
        ]
        write_csv(folder / "cells.csv", header, cells)
    write_csv(folder / "notes.csv", ["where", "what"], (note[:2] for note in results.notes))
    config = _config(results)
    (folder / "config.json").write_text(
        json.dumps(config, indent=2, default=str) + "\n", encoding="utf-8"
    )
    (folder / "results.tex").write_text(latex_table(results), encoding="utf-8")
    drawn = plots.write_plots(results, folder / "plots")
    (folder / "report.html").write_text(
        render_report(results, drawn, config[RECORD]), encoding="utf-8"
    )


def _cell(value: Any) -> Any:
    return ("" if math.isnan(value) else round(value, 4)) if isinstance(value, float) else value


def _config(results: Results) -> dict[str, Any]:
    versions = {
        name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "numpy", "scipy")
    }
    record = {
        "recipes": {name: outcome.recipes for name, outcome in results.outcomes.items()},
        "versions": {
            "gerfjax": gerfjax.__version__,
            "python": platform.python_version(),
            **versions,
        },
        "devices": f"{jax.device_count()} × {jax.devices()[0].device_kind}",
    }
    return results.settings.as_json() | {
        "protocol": protocol_name(results.settings),
        RECORD: record,
    }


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
    groups = [
        rf"\multicolumn{{{len(sets)}}}{{c}}{{{TITLES[measure]} (\%)}}" for measure in COMPARED
    ]
    lines = [
        " & ".join(["", *groups]) + r" \\",
        " & ".join(["Method", *(text(n) for _, n in columns)]) + r" \\",
        r"\midrule",
    ]
    for method, row in values.items():
        cells = [
            (r"\textbf{%s}" if value == top else "%s") % text(rate(value, measure))
            for value, top, (measure, _) in zip(row, best, columns, strict=True)
        ]
        lines.append(" & ".join([text(method), *cells]) + r" \\")
    caption = text(
        " ".join(line for line in results.description.splitlines() if not line.startswith("Paper:"))
    )
    opening = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
    ]
    opening += [r"\smallskip", r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
    opening += [rf"\begin{{tabular}}{{l{'r' * len(columns)}}}", r"\toprule"]
    return "\n".join([*opening, *lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])
