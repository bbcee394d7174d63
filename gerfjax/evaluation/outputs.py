"""The tables, plots and page of a finished run, which can all be made again from its results."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gerfjax.evaluation.figures import write_figures
from gerfjax.evaluation.measures import MEASURES
from gerfjax.evaluation.points import CURVES
from gerfjax.evaluation.records import Record, probes
from gerfjax.evaluation.report import render_report
from gerfjax.evaluation.results import Results
from gerfjax.files import write_csv


def write_outputs(results: Results, folder: Path, pdf: bool, **table: Any) -> None:
    """`table` has the keywords of `Results.latex`."""
    (folder / "results.tex").write_text(results.latex(**table), encoding="utf-8")
    tables: dict[str, Iterable[Record]] = {
        "results": results.records,
        "cells": _cells(results),
        "probes": probes(results),
        "comparisons": results.comparisons,
        "sweep": results.sweeps,
        "plots/loss": results.losses,
    }
    tables |= {f"plots/{kind}": results.points(kind) for kind in ("rank1", *CURVES)}
    for name, records in tables.items():
        _write_records(folder / f"{name}.csv", iter(records))
    write_csv(folder / "notes.csv", ["where", "what"], (note[:2] for note in results.notes))
    page = render_report(results, write_figures(results, folder / "plots", pdf))
    (folder / "report.html").write_text(page, encoding="utf-8")


def _write_records(path: Path, records: Iterator[Record]) -> None:
    if first := next(records, None):
        rows = ([*map(_cell, record.values())] for part in ([first], records) for record in part)
        write_csv(path, list(first), rows)


def _cells(results: Results) -> Iterator[Record]:
    """A record for each cell of each of the protocol's tables."""
    for method in results.outcomes:
        for table, grid in results.tables(method).items():
            for probe, gallery, row in ((a, b, grid[a][b]) for a in grid for b in grid[a]):
                place = {"method": method, "table": table, "probe_at": probe, "gallery_at": gallery}
                figures = dict(zip(MEASURES, row.figures.values.tolist(), strict=True))
                counts = {"probes": row.probes, "gallery": row.gallery}
                yield {**place, **counts, **figures, "warning": results.bias}


def _cell(value: Any) -> Any:
    """Four decimals, or four digits of a number as small as p can be."""
    if not isinstance(value, float):
        return value
    if 1e-12 < abs(value) < 0.01:
        return float(f"{value:.4g}")
    return "" if math.isnan(value) else round(value, 4)
