"""Runs any method under any plan. `fit` is handed training subjects and nothing else."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from gerfjax import scoring
from gerfjax.core.errors import require
from gerfjax.core.method import Method
from gerfjax.core.notes import Note
from gerfjax.core.table import Table, numbered_labels
from gerfjax.evaluation import illustrations
from gerfjax.evaluation.measures import Figures, Matches, Scores, measure
from gerfjax.evaluation.results import PARTIAL, Miss, Outcome, Row
from gerfjax.pipeline.extraction import HASHES, readable, trainable, usable
from gerfjax.pipeline.fitting import fit_method
from gerfjax.pipeline.model import Model
from gerfjax.pipeline.tuning import tune
from gerfjax.protocols.leaks import alike_names, shared_content
from gerfjax.protocols.plan import Plan, Round
from gerfjax.runtime.store import Store
from gerfjax.settings import Settings

WORST_MISSES = 8


class Matrix(NamedTuple):
    """A round's scores against one of its galleries."""

    name: str  # empty if it is the method's only one
    scores: Store
    probes: Int[np.ndarray, " probes"]
    gallery: Int[np.ndarray, " gallery"]
    probe_sets: dict[str, Int[np.ndarray, " rows"]]


def run_method(
    method: Method, plan: Plan, templates: Table, settings: Settings, keep: Callable[[Matrix], None]
) -> Outcome:
    """Fits and scores one method in every round of a plan. `keep` gets each score matrix."""
    start = time.perf_counter()
    subjects = numbered_labels(templates.subjects)
    tested = np.unique(subjects[np.concatenate([round_.probes for round_ in plan.rounds])])
    # Subjects who probe come first, and are the trials that intervals count.
    places = np.searchsorted(tested, subjects)
    subjects = np.where(np.isin(subjects, tested), places, len(tested) + subjects)
    recipes, rows, misses = [], {}, []
    for round_ in plan.rounds:
        training = trainable(templates, method, round_.train)
        tuned = tune(method, training, settings.seed) if settings.tune else method
        model = fit_method(tuned, training, settings.seed)
        recipes.append(str(tuned))
        for matrix in _score(model, round_, templates, len(plan.rounds) > 1):
            keep(matrix)
            for name, chosen in matrix.probe_sets.items():
                probes = matrix.probes[chosen]
                scores = Scores(matrix.scores, chosen, subjects[probes], subjects[matrix.gallery])
                figures, matches = measure(scores, len(tested), verifies=not method.votes)
                rows[name] = Row(len(probes), len(matrix.gallery), len(probes), figures)
                misses += _misses(matches, probes, matrix.gallery)
    worst = {miss.probe: miss for miss in sorted(misses, key=lambda miss: miss.margin)}
    misses = sorted(worst.values(), key=lambda miss: -miss.margin)[:WORST_MISSES]
    curves = illustrations.curves(model)
    examples = illustrations.examples(model, templates, round_) if settings.pictures else []
    seconds = time.perf_counter() - start
    return Outcome(recipes, rows | _means(plan, rows), misses, curves, examples, seconds)


def _score(model: Model, round_: Round, templates: Table, is_one_of_many: bool) -> list[Matrix]:
    is_usable, probes = usable(templates, model.method.features), round_.probes
    galleries = [rows[is_usable[rows]] for rows in round_.galleries]
    require(
        is_usable[probes].any() and all(len({*templates.subjects[rows]}) > 1 for rows in galleries),
        "No probe gives a template, or under two subjects of a gallery do. `gerfjax inspect` "
        "shows why.",
    )
    stores, embedded = [Store(len(probes)) for _ in galleries], scoring.embedded(model, templates)
    scored = iter(np.flatnonzero(is_usable[probes]))
    sides = embedded.take(probes[is_usable[probes]]), [*map(embedded.take, galleries)]
    for blocks in scoring.score(model, *sides, crowd=scoring.GALLERY):
        for *lines, row in zip(*blocks, scored, strict=False):
            for store, line in zip(stores, lines, strict=True):
                store[row] = line
    for store, gallery in zip(stores, galleries, strict=True):
        for row in np.flatnonzero(~is_usable[probes]).tolist():
            store[row] = np.full(len(gallery), np.inf, np.float32)
    matrices = []
    for index, (store, gallery) in enumerate(zip(stores, galleries, strict=True)):
        trials = {name: trial for name, trial in round_.trials.items() if trial.gallery == index}
        if not trials:  # all its probes are absent
            continue
        parts = [next(iter(trials))] if is_one_of_many else []
        if len(galleries) > 1:
            parts.append(f"gallery{index + 1}")
        sets = {name: np.searchsorted(probes, trial.probes) for name, trial in trials.items()}
        matrices.append(Matrix("-".join(parts), store, probes, gallery, sets))
    return matrices


def _misses(matches: Matches, probes: np.ndarray, gallery: np.ndarray) -> list[Miss]:
    missed = np.flatnonzero((matches.rank > 1) & np.isfinite(matches.rank))
    misses = []
    for at in missed[np.argsort(-matches.margin[missed])[:WORST_MISSES]]:
        true, false = gallery[matches.columns[at]].tolist()
        rank, margin = int(matches.rank[at]), float(matches.margin[at])
        misses.append(Miss(int(probes[at]), true, false, rank, margin))
    return misses


def _means(plan: Plan, rows: dict[str, Row]) -> dict[str, Row]:
    """A mean with cells missing is another figure, so it gets another name."""
    probes_of = {name: t.probes for round_ in plan.rounds for name, t in round_.trials.items()}
    means = {}
    for name, members in plan.protocol.means.items():
        if present := [member for member in members if member in rows]:
            probes, gallery, _, figures = zip(*(rows[member] for member in present), strict=True)
            fields = (np.mean(field, 0) for field in zip(*figures, strict=True))
            distinct = len(np.unique(np.concatenate([probes_of[member] for member in present])))
            row = Row(sum(probes), round(np.mean(gallery)), distinct, Figures(*fields))
            means[name if len(present) == len(members) else name + PARTIAL] = row
    return means


def roles_of(plan: Plan) -> dict[int, str]:
    """Whether each row of the plan is for training, in a gallery or a probe."""
    roles: dict[int, str] = {}
    for round_ in plan.rounds:
        roles |= dict.fromkeys(round_.train.tolist(), "training")
        roles |= dict.fromkeys(np.concatenate(round_.galleries).tolist(), "gallery")
        roles |= dict.fromkeys(round_.probes.tolist(), "probe")
    return roles


def check_walks(plan: Plan, templates: Table) -> list[Note]:
    """Names duplicates, subjects who may be one, and probes that are bound to miss."""
    known = roles_of(plan)
    roles = [known.get(row, "unused") for row in range(templates.walk_count)]
    doubts = shared_content(plan.walks.data, templates.labels[HASHES], roles)
    return alike_names(plan.walks.data) + doubts + _unmatched(plan, readable(templates))


def _unmatched(plan: Plan, is_readable: Bool[np.ndarray, " walks"]) -> list[Note]:
    subjects = plan.walks.subjects
    reasons: dict[int, str] = {}
    for round_ in plan.rounds:
        for probes, index in round_.trials.values():
            gallery = round_.galleries[index]
            enrolled = np.isin(subjects[probes], subjects[gallery[is_readable[gallery]]])
            reasons |= dict.fromkeys(probes[~enrolled].tolist(), "its subject has no gallery walk")
            reasons |= dict.fromkeys(probes[~is_readable[probes]].tolist(), "it gives no template")
    missed = sorted(reasons.items())
    return [Note(plan.walks.data[row].where, f"counts as a miss: {why}") for row, why in missed]
