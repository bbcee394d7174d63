"""The numbers behind each plot. Rates are in percent."""

from typing import Any

import numpy as np

from gerfjax.core.errors import unknown
from gerfjax.evaluation.measures import FMR_GRID
from gerfjax.evaluation.outcome import Row
from gerfjax.evaluation.results import Results

CURVES = ("det", "roc", "cmc")
KINDS = ("rank1", *CURVES, "sweep")


def columns_of(row: Row, kind: str) -> dict[str, np.ndarray]:
    """One method on one probe set: x first, then y. DET is after z-normalisation."""
    figures = row.figures
    if kind == "rank1":
        values = row.value("rank1"), *row.interval("rank1")
        return dict(zip(("rank1", "low", "high"), np.array(values)[:, None], strict=True))
    if kind == "cmc":
        return {"rank": np.arange(1, len(figures.cmc) + 1), "identified": figures.cmc}
    if kind == "det":
        return {"fmr": 100 * FMR_GRID, "fnmr": figures.fnmr[1]}
    return {"fmr": 100 * FMR_GRID, "tmr": 100 - figures.fnmr[0]}


def checked_kind(kind: str) -> str:
    """The name of a plot, in any letter case."""
    if kind.lower() not in KINDS:
        raise unknown("plot", kind, KINDS)
    return kind.lower()


def points_of(results: Results, kind: str) -> list[dict[str, Any]]:
    """A record for each point of a plot."""
    if (kind := checked_kind(kind)) == "sweep":
        return results.sweeps
    records = []
    for method, outcome in results.outcomes.items():
        for name in results.probe_sets:
            columns = columns_of(outcome.rows[name], kind)
            for values in zip(*(column.tolist() for column in columns.values()), strict=True):
                point = dict(zip(columns, values, strict=True))
                records.append(
                    {"method": method, "probe_set": name, **point, "warning": results.bias}
                )
    return records
