"""One evaluation from settings to results, and to files if there is somewhere to put them."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import logging
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

import gerfjax
from gerfjax.bench.entrants import Entrants
from gerfjax.bench.keeping import Keeper
from gerfjax.bench.reporting import save_results
from gerfjax.config import RECORD, resolve
from gerfjax.core.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.core.notes import Kind, Note, log_notes
from gerfjax.core.table import Table
from gerfjax.core.walk import Size
from gerfjax.data.loading import describe_source, open_data, plan_for, protocol_name
from gerfjax.evaluation.doubts import check_walks
from gerfjax.evaluation.folder import RunFolder, fingerprint
from gerfjax.evaluation.harness import run_method
from gerfjax.evaluation.outcome import Outcome, leader_of
from gerfjax.evaluation.results import Results, bias_of
from gerfjax.pipeline.extraction import HASHES, SHORT, extract_all, load_walk, readable
from gerfjax.pipeline.fitting import check_training
from gerfjax.protocols.plan import Plan
from gerfjax.protocols.skipping import without_skipped
from gerfjax.settings import Settings

LIBRARIES = ("jax", "jaxlib", "numpy", "scipy")
logger = logging.getLogger("gerfjax")


def evaluate(data: Any = None, *, config: str | Path | None = None, **settings: Any) -> Results:
    """Fits methods on a protocol's training subjects, and scores its probes against its gallery.

    Args:
        data: A folder, archive or manifest, a TFDS source, records from `from_arrays`, or a
            list of paths to combine.
        config: A .py or .json file of settings, which the keywords override.
        **settings: The flags of `gerfjax evaluate`. `methods` may also be `Method` objects, or a
            dict of them by name; `protocol` a `Protocol`; `split` a pair of lists; `model` what
            `fit` returns; and `embeddings` or `scores` a dict of arrays. Files are written only
            with `out`.

    Examples:
        >>> results = gerfjax.evaluate(gerfjax.from_arrays(geis, subjects), methods="gei,geni")
        >>> [(record["method"], record["probes"]) for record in results.records]
        [('gei', 4), ('geni', 4)]
    """
    resolved = resolve(config, data=data, **settings)
    entrants = Entrants.of(resolved)
    resolved = dataclasses.replace(resolved, size=entrants.size(resolved.size))
    require(resolved.out or not resolved.keep_models, "Give --out a folder for the models.")
    folder = RunFolder.at(resolved.out) if resolved.out and jax.process_index() == 0 else None
    protocol_name(resolved)  # a wrong name fails before a large archive is indexed
    found = open_data(resolved)
    plan, resolved = plan_for(resolved, found), dataclasses.replace(resolved, size=found.size)
    for round_ in plan.rounds if entrants.learns else ():
        check_training(plan.walks.subjects[round_.train])
    if folder:
        folder.check_free(entrants.names)
        folder.work("final")  # fails now, not after the work, if the place is read-only
    templates, notes = extract_all(plan.walks, entrants.features, found.size)
    is_absent = np.array([not len(one) for one in templates.labels[HASHES]])
    plan = without_skipped(plan, is_absent, readable(templates))
    doubts = entrants.doubts(plan, templates, resolved) + check_walks(plan, templates)
    notes = plan.notes + doubts + notes
    description = _describe(resolved, plan, templates, notes, found.layout)
    trains = any(method.trains for method in entrants.methods.values())
    checkpoints = folder.checkpoints() if folder and trains else None
    contenders, templates = entrants.ready(plan, templates, resolved.seed, checkpoints)
    log_notes(notes, "notes.csv" if resolved.out else "Results.notes")
    keeper = Keeper(resolved, plan, templates.with_data(None), folder, bias_of(notes))
    keys = {
        name: fingerprint(name, one, plan, templates, resolved) for name, one in contenders.items()
    }
    outcomes = {}
    for name, contender in contenders.items():
        keep = functools.partial(keeper.keep, name, keys[name])
        work = functools.partial(run_method, contender, plan, templates, resolved.pictures, keep)
        outcomes[name] = _outcome(name, keys[name], work, folder)
    labels, parts = [one.label for one in plan.walks.data], [one.part for one in plan.rounds]
    portraits = _portraits(plan, outcomes, found.size) if folder and resolved.pictures else {}
    run = outcomes, notes, description, _config(resolved, outcomes), portraits
    results = Results(plan.protocol, labels, parts, *run, keeper.models, keeper.read_scores)
    if folder:
        from gerfjax.evaluation.outputs import write_outputs  # plotting is slow to import

        with folder.publishing(list(keys.values())) as final:
            save_results(results, final)
            write_outputs(results, final, resolved.pdf)
    return results


def _outcome(name: str, key: str, work: Callable[[], Outcome], folder: RunFolder | None) -> Outcome:
    # Hosts must all run the same programs, and only the first can see what was finished.
    if folder and jax.process_count() == 1 and (outcome := folder.finished_outcome(key)):
        logger.info("%s: taken from the interrupted run", name)
        return outcome
    try:
        outcome = work()
    except GerfjaxError as error:
        raise GerfjaxError(f"{name}: {error}") from error
    logger.info("%s: %.1f s", name, outcome.seconds)
    if folder:
        folder.save_outcome(key, outcome)
    return outcome


def _portraits(plan: Plan, outcomes: dict[str, Outcome], size: Size) -> dict[int, np.ndarray]:
    """Of the walks in the worst misses of whichever method leads."""
    rows = np.unique(outcomes[leader_of(outcomes)].probes.worst_misses()[0]).tolist()
    portraits = {}
    for row in rows:
        with contextlib.suppress(UnusableWalkError):  # which outside scores may still have
            portraits[row] = load_walk(plan.walks.data[row], size).portrait().astype(np.uint8)
    return portraits


def _config(settings: Settings, outcomes: dict[str, Outcome]) -> dict[str, Any]:
    versions = {"gerfjax": gerfjax.__version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in LIBRARIES}
    record = {
        "recipes": {name: outcome.recipes for name, outcome in outcomes.items()},
        "versions": versions,
        "devices": f"{jax.device_count()} × {jax.devices()[0].device_kind}",
    }
    return settings.as_json() | {"protocol": protocol_name(settings), RECORD: record}


def _describe(
    settings: Settings, plan: Plan, templates: Table, notes: list[Note], layout: str
) -> str:
    def count(each_model: list[np.ndarray]) -> str:
        people = [len({*templates.subjects[rows]}) for rows in each_model]
        subjects = "subject" if max(people) == 1 else "subjects"
        return f"{_span([*map(len, each_model)])} walks of {_span(people)} {subjects}"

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
    for name in (name for name, one in protocol.probe_sets.items() if one.submission):
        lines.append(f"The probe set {name} has no figures: with --out, see submissions/.")
    lines += [f"Note: {note.what}." for note in notes if note.kind == Kind.PROTOCOL]
    return "\n".join(filter(None, lines))


def _span(counts: list[int]) -> str:
    return " to ".join(map(str, sorted({min(counts), max(counts)})))
