"""One evaluation from settings to results, and to files if there is somewhere to put them."""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gerfjax.config import resolve
from gerfjax.data.loading import describe_source, open_data, plan_for, protocol_name
from gerfjax.data.plan import Plan
from gerfjax.errors import GerfjaxError
from gerfjax.evaluation.folder import MAX_SAVED_SCORES, RunFolder, fingerprint
from gerfjax.evaluation.harness import Matrix, check_walks, run_method
from gerfjax.evaluation.results import Outcome, Results, bias_of
from gerfjax.pipeline.extraction import Templates, extract_all
from gerfjax.pipeline.model import check_training
from gerfjax.pipeline.recipe import parse_methods
from gerfjax.settings import Settings
from gerfjax.walk import Note, log_notes

logger = logging.getLogger("gerfjax")


def evaluate(data: Any = None, *, config: str | Path | None = None, **settings: Any) -> Results:
    """Fits and scores methods under a protocol. The keywords are the flags of `gerfjax evaluate`.

    `data` is a path, a TFDS source, or records from `from_arrays`.
    """
    resolved = resolve(config, data=data, **settings)
    methods = parse_methods(resolved.methods, resolved.set)
    folder = RunFolder.at(resolved.out) if resolved.out and jax.process_index() == 0 else None
    protocol_name(resolved)  # a wrong name fails before a large archive is indexed
    found = open_data(resolved)
    plan, resolved = plan_for(resolved, found), dataclasses.replace(resolved, size=found.size)
    if any(method.learns for method in methods.values()):
        for round_ in plan.rounds:
            check_training(np.array([plan.recordings[row].label.subject for row in round_.train]))
    if folder:
        folder.check_free(list(methods))
        folder.work("final")  # fails now, not after the work, if the place is read-only
    features = list(dict.fromkeys(f for method in methods.values() for f in method.features))
    templates = extract_all(plan.recordings, features, found.size)
    notes = plan.notes + check_walks(plan, templates) + templates.notes
    log_notes(notes, "notes.csv" if resolved.out else "Results.notes")
    keys = {name: fingerprint(name, m, plan, templates, resolved) for name, m in methods.items()}
    outcomes = {}
    for name, method in methods.items():
        try:
            keep = functools.partial(
                _keep, folder, keys[name], name, templates, bias_of(notes), resolved.all_scores
            )
            work = functools.partial(run_method, method, plan, templates, resolved, keep)
            outcomes[name] = _outcome(name, keys[name], work, folder)
        except GerfjaxError as error:
            raise GerfjaxError(f"{name}: {error}") from error
    results = Results(resolved, plan, outcomes, notes, _describe(resolved, plan, templates, notes))
    if folder:
        from gerfjax.evaluation.outputs import write_outputs  # plotting is slow to import

        with folder.publishing(list(keys.values())) as final:
            write_outputs(results, final)
    return results


def _outcome(name: str, key: str, work: Callable[[], Outcome], folder: RunFolder | None) -> Outcome:
    # Hosts must all run the same programs, and only the first can see what was finished.
    if folder and jax.process_count() == 1 and (outcome := folder.finished_outcome(key)):
        logger.info("%s: taken from the interrupted run", name)
        return outcome
    outcome = work()
    logger.info("%s: %.1f s", name, outcome.seconds)
    if folder:
        folder.save_outcome(key, outcome)
    return outcome


def _keep(
    folder: RunFolder | None,
    key: str,
    name: str,
    templates: Templates,
    bias: str,
    always: bool,
    matrix: Matrix,
) -> None:
    count = len(matrix.probes) * len(matrix.gallery)
    if folder and (always or count <= MAX_SAVED_SCORES):
        folder.save_scores(key, name, matrix, templates, bias)
    elif folder:
        logger.info("%s: its %s scores are not saved; --all_scores saves them", name, f"{count:,}")


def _describe(settings: Settings, plan: Plan, templates: Templates, notes: list[Note]) -> str:
    def count(each_model: list[np.ndarray]) -> str:
        people = [len({templates.labels[row].subject for row in rows}) for rows in each_model]
        return f"{_span([*map(len, each_model)])} walks of {_span(people)} subjects"

    protocol, readable = plan.protocol, templates.readable
    view = f", view {protocol.view}" if protocol.view else ""
    training = count([r.train[(readable & ~templates.short)[r.train]] for r in plan.rounds])
    galleries = [np.unique(np.concatenate(r.galleries)) for r in plan.rounds]
    gallery = count([rows[readable[rows]] for rows in galleries])
    each = f"For each of {len(plan.rounds)} models: " if len(plan.rounds) > 1 else ""
    lines = [
        f"{describe_source(settings)}{view}; protocol "
        f"{protocol_name(settings)}: {protocol.summary}.",
        f"{each}Training: {training}. Gallery: {gallery}. Probes: "
        f"{count([r.probes for r in plan.rounds])}.",
        bias_of(notes),
        protocol.caveat,
        f"Paper: {protocol.source}" if protocol.published else "",
        *(f"Note: {note.what}." for note in notes if note.where == "protocol"),
    ]
    return "\n".join(filter(None, lines))


def _span(counts: list[int]) -> str:
    return " to ".join(map(str, sorted({min(counts), max(counts)})))
