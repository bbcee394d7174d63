"""One evaluation from settings to results, and to files if there is somewhere to put them."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gerfjax.config import resolve
from gerfjax.core.errors import GerfjaxError
from gerfjax.core.notes import Kind, Note, log_notes
from gerfjax.core.recipe import parse_methods
from gerfjax.core.table import Table
from gerfjax.data.loading import describe_source, open_data, plan_for, protocol_name
from gerfjax.evaluation.folder import MAX_SAVED_SCORES, RunFolder, fingerprint
from gerfjax.evaluation.harness import Matrix, check_walks, run_method
from gerfjax.evaluation.results import Outcome, Results, bias_of
from gerfjax.pipeline.extraction import HASHES, SHORT, extract_all, readable
from gerfjax.pipeline.fitting import check_training
from gerfjax.protocols.plan import Plan, without_absent
from gerfjax.settings import Settings

logger = logging.getLogger("gerfjax")


def evaluate(data: Any = None, *, config: str | Path | None = None, **settings: Any) -> Results:
    """Fits methods on a protocol's training subjects, and scores its probes against its gallery.

    Args:
        data: A folder, archive or manifest, a TFDS source, or records from `from_arrays`.
        config: A .py or .json file of settings, which the keywords override.
        **settings: The flags of `gerfjax evaluate`. `methods` may also be `Method` objects, or a
            dict of them by name. Files are written only with `out`.

    Examples:
        >>> results = gerfjax.evaluate(gerfjax.from_arrays(geis, subjects), methods="gei,geni")
        >>> [(record["method"], record["probes"]) for record in results.records]
        [('gei', 4), ('geni', 4)]
    """
    resolved = resolve(config, data=data, **settings)
    methods = parse_methods(resolved.methods, resolved.set)
    folder = RunFolder.at(resolved.out) if resolved.out and jax.process_index() == 0 else None
    protocol_name(resolved)  # a wrong name fails before a large archive is indexed
    found = open_data(resolved)
    plan, resolved = plan_for(resolved, found), dataclasses.replace(resolved, size=found.size)
    if any(method.learns for method in methods.values()):
        for round_ in plan.rounds:
            check_training(plan.walks.subjects[round_.train])
    if folder:
        folder.check_free(list(methods))
        folder.work("final")  # fails now, not after the work, if the place is read-only
    features = list(dict.fromkeys(f for method in methods.values() for f in method.features))
    templates, notes = extract_all(plan.walks, features, found.size)
    if plan.protocol.skips_absent:
        plan = without_absent(plan, np.array([not len(one) for one in templates.labels[HASHES]]))
    notes = plan.notes + check_walks(plan, templates) + notes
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
    description = _describe(resolved, plan, templates, notes, found.layout)
    results = Results(resolved, plan, outcomes, notes, description)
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
    templates: Table,
    bias: str,
    always: bool,
    matrix: Matrix,
) -> None:
    count = len(matrix.probes) * len(matrix.gallery)
    if folder and (always or count <= MAX_SAVED_SCORES):
        folder.save_scores(key, name, matrix, templates, bias)
    elif folder:
        logger.info("%s: its %s scores are not saved; --all_scores saves them", name, f"{count:,}")


def _describe(
    settings: Settings, plan: Plan, templates: Table, notes: list[Note], layout: str
) -> str:
    def count(each_model: list[np.ndarray]) -> str:
        people = [len({*templates.subjects[rows]}) for rows in each_model]
        return f"{_span([*map(len, each_model)])} walks of {_span(people)} subjects"

    protocol, is_readable = plan.protocol, readable(templates)
    view = f", view {protocol.view}" if protocol.view else ""
    is_fit = is_readable & ~templates.labels[SHORT]
    training = count([one.train[is_fit[one.train]] for one in plan.rounds])
    galleries = [np.unique(np.concatenate(r.galleries)) for r in plan.rounds]
    gallery = count([rows[is_readable[rows]] for rows in galleries])
    each = f"For each of {len(plan.rounds)} models: " if len(plan.rounds) > 1 else ""
    source = f"{describe_source(settings)}{view}; protocol {protocol_name(settings)}"
    probes = count([one.probes for one in plan.rounds])
    lines = [f"{source}: {protocol.summary}.", layout]
    lines += [f"{each}Training: {training}. Gallery: {gallery}. Probes: {probes}.", bias_of(notes)]
    lines += [protocol.caveat, f"Paper: {protocol.source}" if protocol.published else ""]
    lines += [f"Note: {note.what}." for note in notes if note.kind == Kind.PROTOCOL]
    return "\n".join(filter(None, lines))


def _span(counts: list[int]) -> str:
    return " to ".join(map(str, sorted({min(counts), max(counts)})))
