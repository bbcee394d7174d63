"""A finished run as one file, from which its tables and plots are made again."""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

from gerfjax.bench import scores
from gerfjax.bench.labelled import Labelled
from gerfjax.core.errors import GerfjaxError, require
from gerfjax.core.notes import Kind, Note
from gerfjax.core.walk import Label
from gerfjax.evaluation.folder import CONFIG, RESULTS, RunFolder
from gerfjax.evaluation.outcome import Outcome
from gerfjax.evaluation.results import COMPARED, Results
from gerfjax.protocols.protocol import Cell, ProbeSet, Protocol, Select

VERSION = 2
OF_PROTOCOL = ("means", "published", "rivals", "shows", "ranks_walks")  # what outputs need


def save_results(results: Results, folder: Path) -> None:
    """Writes config.json and run.npz."""
    config = json.dumps(results.config, indent=2, default=str)
    (folder / CONFIG).write_text(config + "\n", encoding="utf-8")
    protocol = results.protocol
    facts: dict[str, Any] = {
        "version": VERSION,
        "cells": {name: one.cell for name, one in protocol.probe_sets.items()},
        "protocol": {name: getattr(protocol, name) for name in OF_PROTOCOL},
        "labels": [label[:3] for label in results.labels],
        "methods": list(results.outcomes),
        "portraits": list(results.portraits),
    }
    facts |= {name: getattr(results, name) for name in ("parts", "notes", "description", "config")}
    arrays: dict[str, Any] = {"facts": np.array(json.dumps(facts, default=str).encode())}
    arrays |= {f"portrait {row}": image for row, image in results.portraits.items()}
    for at, outcome in enumerate(results.outcomes.values()):
        arrays |= {f"{at} {name}": array for name, array in outcome.as_arrays().items()}
    np.savez_compressed(folder / RESULTS, **arrays)


def load_results(run: str | Path) -> Results:
    """The results of a finished run, without its data or its models.

    Args:
        run: The folder that `evaluate` was given as `out`.

    Examples:
        >>> _ = gerfjax.evaluate(gerfjax.from_arrays(geis, subjects), methods="gei", out="run")
        >>> gerfjax.load_results("run").records[0]["probes"]
        4
    """
    folder = Path(run).expanduser()
    remedy = "Give the --out of a finished `gerfjax evaluate`, of this release or a later one."
    require((folder / RESULTS).is_file(), f"{folder} holds no {RESULTS}. {remedy}")
    saved = Labelled.read(folder / RESULTS, RESULTS).arrays
    try:
        facts = json.loads(saved["facts"].item())
        require(facts["version"] <= VERSION, f"{folder} is from a newer gerfjax. Upgrade.")
        sets = {
            name: ProbeSet(Select(), Select(), cell=cell and Cell(*cell))
            for name, cell in facts["cells"].items()
        }
        return Results(
            Protocol("", sets, **facts["protocol"]),
            [Label(*label) for label in facts["labels"]],
            facts["parts"],
            {name: Outcome.of_arrays(saved, f"{at} ") for at, name in enumerate(facts["methods"])},
            [Note(where, what, Kind(kind)) for where, what, kind in facts["notes"]],
            facts["description"],
            facts["config"],
            {row: saved[f"portrait {row}"] for row in facts["portraits"]},
            read_scores=functools.partial(scores.saved_in, folder),
        )
    except GerfjaxError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise GerfjaxError(f"{folder / RESULTS} is damaged. Run `evaluate` again.") from error


def report(
    run: str | Path,
    *,
    methods: Any = None,
    probe_sets: Any = None,
    names: Any = None,
    columns: Any = None,
    intervals: bool = True,
    pdf: bool = False,
    out: str | Path | None = None,
) -> Results:
    """Writes a finished run's tables, plots and page again. The old ones move to earlier/.

    Args:
        run: Its folder.
        methods: Which to show, in order. The others are tested against the first.
        probe_sets: Likewise.
        names: A dict of what to call methods and probe sets.
        columns: The measures of the LaTeX table.
        intervals: Whether that has intervals.
        pdf: Whether to write the plots as PDF too.
        out: Another folder to write to.

    Examples:
        >>> _ = gerfjax.evaluate(gerfjax.from_arrays(geis, subjects), methods="gei", out="run")
        >>> "Energy" in gerfjax.report("run", names={"gei": "Energy"}).latex()
        True
    """
    from gerfjax.evaluation.outputs import write_outputs  # plotting is slow to import

    results = load_results(run).select(methods, probe_sets, names)
    table: dict[str, Any] = {"columns": columns or COMPARED, "intervals": intervals}
    results.latex(**table)  # a wrong column fails before anything is written
    with RunFolder.at(str(out or run)).publishing([], only_derived=True) as final:
        write_outputs(results, final, pdf or results.config["pdf"], **table)
    return results
