"""Runs any method under any plan. `fit` is handed training subjects and nothing else."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gerfjax.data.leaks import alike_names, shared_content
from gerfjax.data.plan import Plan, Round
from gerfjax.errors import require
from gerfjax.evaluation import illustrations
from gerfjax.evaluation.measures import Figures, Matches, Scores, measure
from gerfjax.evaluation.results import PARTIAL, Miss, Outcome, Row
from gerfjax.pipeline.extraction import Templates
from gerfjax.pipeline.model import Model, fit_sample
from gerfjax.pipeline.recipe import Method
from gerfjax.pipeline.store import Store
from gerfjax.pipeline.tuning import tune
from gerfjax.settings import Settings
from gerfjax.walk import Note

if TYPE_CHECKING:
    from jaxtyping import Bool, Int

WORST_MISSES = 8


class Matrix(NamedTuple):
    """A round's scores against one of its galleries."""

    name: str  # empty if it is the method's only one
    scores: Store
    probes: Int[np.ndarray, " probes"]
    gallery: Int[np.ndarray, " gallery"]
    probe_sets: dict[str, Int[np.ndarray, " rows"]]


def run_method(
    method: Method,
    plan: Plan,
    templates: Templates,
    settings: Settings,
    keep: Callable[[Matrix], None],
) -> Outcome:
    start = time.perf_counter()
    subjects = np.unique([label.subject for label in templates.labels], return_inverse=True)[1]
    tested = np.unique(subjects[np.concatenate([round_.probes for round_ in plan.rounds])])
    # Subjects who probe come first, and are the trials that intervals count.
    subjects = np.where(
        np.isin(subjects, tested), np.searchsorted(tested, subjects), len(tested) + subjects
    )
    recipes, rows, misses = [], {}, []
    for round_ in plan.rounds:
        training = templates.training(method, round_.train)
        tuned = tune(method, training, settings.seed) if settings.tune else method
        model = fit_sample(tuned, training, settings.seed)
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
    return Outcome(
        recipes,
        rows | _means(plan, rows),
        sorted(worst.values(), key=lambda miss: -miss.margin)[:WORST_MISSES],
        illustrations.responses(model),
        illustrations.examples(model, templates, round_) if settings.pictures else [],
        time.perf_counter() - start,
    )


def _score(model: Model, round_: Round, templates: Templates, is_one_of_many: bool) -> list[Matrix]:
    usable, probes = templates.usable_for(model.method), round_.probes
    galleries = [rows[usable[rows]] for rows in round_.galleries]
    require(
        usable[probes].any()
        and all(len({templates.labels[row].subject for row in rows}) > 1 for rows in galleries),
        "No probe gives a template, or under two subjects of a gallery do. `gerfjax inspect` "
        "shows why.",
    )
    stores = [Store((len(probes), len(gallery))) for gallery in galleries]
    scored = iter(np.flatnonzero(usable[probes]))
    for blocks in model.score(
        templates.sample(probes[usable[probes]]), [*map(templates.sample, galleries)], True
    ):
        for *scores, row in zip(*blocks, scored, strict=False):
            for store, line in zip(stores, scores, strict=True):
                store.write(row, line[None])
    for store in stores:
        for row in np.flatnonzero(~usable[probes]).tolist():
            store.write(row, np.full((1, store.shape[1]), np.inf, np.float32))
    matrices = []
    for index, (store, gallery) in enumerate(zip(stores, galleries, strict=True)):
        trials = {name: trial for name, trial in round_.trials.items() if trial.gallery == index}
        parts = [next(iter(trials))] * is_one_of_many + [f"gallery{index + 1}"] * (
            len(galleries) > 1
        )
        sets = {name: np.searchsorted(probes, trial.probes) for name, trial in trials.items()}
        matrices.append(Matrix("-".join(parts), store, probes, gallery, sets))
    return matrices


def _misses(matches: Matches, probes: np.ndarray, gallery: np.ndarray) -> list[Miss]:
    missed = np.flatnonzero((matches.rank > 1) & np.isfinite(matches.rank))
    misses = []
    for at in missed[np.argsort(-matches.margin[missed])[:WORST_MISSES]]:
        true, false = gallery[matches.columns[at]].tolist()
        misses.append(
            Miss(int(probes[at]), true, false, int(matches.rank[at]), float(matches.margin[at]))
        )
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
    roles: dict[int, str] = {}
    for round_ in plan.rounds:
        roles |= dict.fromkeys(round_.train.tolist(), "training")
        roles |= dict.fromkeys(np.concatenate(round_.galleries).tolist(), "gallery")
        roles |= dict.fromkeys(round_.probes.tolist(), "probe")
    return roles


def check_walks(plan: Plan, templates: Templates) -> list[Note]:
    """Names duplicates, subjects who may be one, and probes that are bound to miss."""
    roles = [role for _, role in sorted(roles_of(plan).items())]
    doubts = alike_names(plan.recordings) + shared_content(plan.recordings, templates.frames, roles)
    return doubts + _unmatched(plan, templates.readable)


def _unmatched(plan: Plan, readable: Bool[np.ndarray, " walks"]) -> list[Note]:
    subjects = np.array([one.label.subject for one in plan.recordings])
    reasons: dict[int, str] = {}
    for round_ in plan.rounds:
        for probes, index in round_.trials.values():
            gallery = round_.galleries[index]
            enrolled = np.isin(subjects[probes], subjects[gallery[readable[gallery]]])
            reasons |= dict.fromkeys(probes[~enrolled].tolist(), "its subject has no gallery walk")
            reasons |= dict.fromkeys(probes[~readable[probes]].tolist(), "it gives no template")
    return [
        Note(plan.recordings[row].where, f"counts as a miss: {why}")
        for row, why in sorted(reasons.items())
    ]
