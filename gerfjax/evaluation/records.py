"""A run's probes, tests and sweeps as records: the rows of its CSV files."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from gerfjax.core.options import as_text
from gerfjax.evaluation.uncertainty import holm

if TYPE_CHECKING:
    from gerfjax.evaluation.results import Results

Record = dict[str, Any]
PARTIAL = "_partial"  # ends the name of a mean over only some of its cells


def comparisons(results: "Results", measure: str) -> list[Record]:
    """Every two methods on each probe set, with p corrected for them all."""
    records: list[Record] = []
    pairs = itertools.combinations(results.outcomes, 2)
    for name, (against, method) in itertools.product(results.probe_sets, pairs):
        own, other = (results.outcomes[one].rows[name] for one in (method, against))
        change = dict(zip(("diff", "low", "high", "p"), own.against(other, measure), strict=True))
        tested = {"method": method, "against": against, "probe_set": name, "measure": measure}
        records.append({**tested, **change})
    corrected = holm(np.array([record["p"] for record in records], float)).tolist()
    return [
        one | {"p_holm": p, "warning": results.bias}
        for one, p in zip(records, corrected, strict=True)
    ]


def probes(results: "Results") -> Iterator[Record]:
    """One by one, since a table of views has very many. A cell's go under the name of its mean."""
    means = {cell: mean for mean, cells in results.protocol.means.items() for cell in cells}
    for method, outcome in results.outcomes.items():
        sets = [means.get(name, name) for name in outcome.rows]
        sets = [name if name in outcome.rows else name + PARTIAL for name in sets]
        entries = map(results.protocol.probe_sets.get, outcome.rows)
        galleries = [one.cell.gallery if one and one.cell else "" for one in entries]
        columns = (column.tolist() for column in outcome.probes)
        for walk, row, round_, rank, _, false, margin in zip(*columns, strict=True):
            label, rival = results.labels[walk], results.labels[false].subject if false >= 0 else ""
            yield {
                "method": method,
                "probe_set": sets[row],
                "subject": label.subject,
                "walk": label.walk,
                "view": label.view,
                "rank": int(rank) if math.isfinite(rank) else None,
                "taken_for": label.subject if rank == 1 else rival,
                "margin": margin if math.isfinite(margin) else math.nan,
                "nearest_other": rival,
                "gallery_at": galleries[row],
                "part": results.parts[round_],
            }


def sweeps(results: "Results") -> Iterator[Record]:
    """Each setting that was tried, for each model."""
    for method, outcome in results.outcomes.items():
        for at, points in enumerate(outcome.sweeps):
            for point in points:
                options = (f"{key}={as_text(value)}" for key, value in point.options.items())
                yield {
                    "method": method,
                    "part": results.parts[at] or f"model{at + 1}" * (len(results.parts) > 1),
                    "chain": point.chain + 1,
                    "setting": " ".join(options),
                    "separation": point.separation,
                    "rank1": point.rank1,
                    "chosen": point.is_chosen,
                }


def losses(results: "Results") -> Iterator[Record]:
    """The mean loss of each stretch of steps, and any error that was measured at its end."""
    for method, outcome in results.outcomes.items():
        for network, history in enumerate(outcome.histories, 1):
            errors = dict(history.errors.tolist())
            for step, loss in history.losses.tolist():
                place = {"method": method, "network": network, "step": int(step)}
                yield {**place, "loss": loss, "held_out_error": errors.get(step, math.nan)}
