"""Runs any contender under any plan. `fit` is handed training subjects and nothing else."""

import collections
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from gerfjax.core.errors import require
from gerfjax.core.table import Table, numbered_labels
from gerfjax.core.walk import Rows
from gerfjax.evaluation import illustrations
from gerfjax.evaluation.contenders import Contender, Fitted, Scorer, Unfitted
from gerfjax.evaluation.measures import Figures, Scores, measure
from gerfjax.evaluation.outcome import Outcome, Probes, Row
from gerfjax.evaluation.records import PARTIAL
from gerfjax.protocols.plan import Plan, Round
from gerfjax.runtime.store import Store


class Matrix(NamedTuple):
    """A round's scores against one of its galleries."""

    name: str  # empty if it is the method's only one
    scores: Store
    probes: Int[np.ndarray, " probes"]
    gallery: Int[np.ndarray, " gallery"]
    probe_sets: dict[str, Int[np.ndarray, " rows"]]
    unusable: Rows  # of the gallery, which have no column


Keep = Callable[[Round, Scorer, list[Matrix]], None]


def run_method(
    contender: Contender, plan: Plan, templates: Table, pictures: bool, keep: Keep
) -> Outcome:
    """Scores every round of a plan, and pools any folds. `keep` gets what each round gives."""
    start, subjects = time.perf_counter(), _numbered_subjects(plan, templates)
    recipes, sweeps, histories, parts = [], [], [], collections.defaultdict(list)
    for at, round_ in enumerate(plan.rounds):
        scorer = (
            contender.fitted(templates, round_) if isinstance(contender, Unfitted) else contender
        )
        recipes.append(scorer.recipe)
        sweeps.append([*scorer.sweep] if isinstance(scorer, Fitted) else [])
        histories += illustrations.histories(scorer.model) if isinstance(scorer, Fitted) else []
        matrices = _score(scorer, round_, templates, name_of(plan, round_))
        keep(round_, scorer, matrices)
        for matrix in matrices:
            for name in matrix.probe_sets:
                if not plan.protocol.probe_sets[name].submission:
                    parts[name].append((at, matrix))
    model = scorer.model if isinstance(scorer, Fitted) else None
    verifies = not (model and model.method.votes)
    measured = [
        _measured(plan, name, at, own, subjects, verifies)
        for at, (name, own) in enumerate(parts.items())
    ]
    rows = {name: row for name, (row, _) in zip(parts, measured, strict=True)}
    probes = Probes(*map(np.concatenate, zip(*(own for _, own in measured), strict=True)))
    curves = illustrations.curves(model) if model else []
    examples = illustrations.examples(model, templates, round_) if model and pictures else []
    rows, seconds = rows | _means(plan, rows), time.perf_counter() - start
    return Outcome(recipes, rows, probes, sweeps, curves, examples, seconds, histories)


def name_of(plan: Plan, round_: Round) -> str:
    """What tells a round's files from those of the others; nothing if it is the only one."""
    has_siblings = sum(other.part == round_.part for other in plan.rounds) > 1
    return "-".join(filter(None, (round_.part, next(iter(round_.trials)) * has_siblings)))


class _Subjects(NamedTuple):
    numbers: Int[np.ndarray, " walks"]
    probing: int  # so many come first, and are the trials that intervals count


def _numbered_subjects(plan: Plan, templates: Table) -> _Subjects:
    subjects = numbered_labels(templates.subjects)
    tested = np.unique(subjects[np.concatenate([round_.probes for round_ in plan.rounds])])
    places = np.searchsorted(tested, subjects)
    return _Subjects(
        np.where(np.isin(subjects, tested), places, len(tested) + subjects), len(tested)
    )


def _measured(
    plan: Plan,
    name: str,
    at: int,
    parts: list[tuple[int, Matrix]],
    subjects: _Subjects,
    verifies: bool,
) -> tuple[Row, Probes]:
    """One probe set, from its matrix in each round that has it."""
    rounds, matrices = zip(*parts, strict=True)
    each = [matrix.probes[matrix.probe_sets[name]] for matrix in matrices]
    apart_by = plan.protocol.probe_sets[name].apart_by
    cameras = numbered_labels(plan.walks.labels[apart_by]) if apart_by else None
    scores = [
        Scores(
            one.scores,
            one.probe_sets[name],
            subjects.numbers[own],
            subjects.numbers[one.gallery],
            None if cameras is None else (cameras[own], cameras[one.gallery]),
            plan.protocol.ranks_walks,
        )
        for one, own in zip(matrices, each, strict=True)
    ]
    figures, matches = measure(scores, subjects.probing, verifies)
    counts, walks = [*map(len, each)], np.concatenate(each)
    galleries = [matrix.gallery for matrix in matrices]
    starts = np.cumsum([0, *map(len, galleries)])[:-1].repeat(counts)
    true, false = np.concatenate(galleries)[starts[:, None] + matches.columns].T
    false[np.isinf(matches.distances[:, 1])] = -1
    margin = np.where(np.isfinite(matches.rank), -matches.margin, np.nan)
    probes = Probes(
        walks, np.full(len(walks), at), np.repeat(rounds, counts), matches.rank, true, false, margin
    )
    gallery = round(np.mean([*map(len, galleries)]))
    return Row(len(walks), gallery, len(np.unique(walks)), figures), probes


def _score(scorer: Scorer, round_: Round, templates: Table, name: str) -> list[Matrix]:
    is_usable, probes = scorer.usable(templates), round_.probes
    galleries = [rows[is_usable[rows]] for rows in round_.galleries]
    require(
        is_usable[probes].any() and all(len({*templates.subjects[rows]}) > 1 for rows in galleries),
        "No probe gives a template, or under two subjects of a gallery do. `gerfjax inspect` "
        "shows why.",
    )
    stores = [Store(len(probes)) for _ in galleries]
    scored = iter(np.flatnonzero(is_usable[probes]))
    for blocks in scorer.blocks(templates, probes[is_usable[probes]], galleries):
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
        own_name = "-".join(filter(None, (name, f"gallery{index + 1}" * (len(galleries) > 1))))
        sets = {name: np.searchsorted(probes, trial.probes) for name, trial in trials.items()}
        unusable = np.setdiff1d(round_.galleries[index], gallery)
        matrices.append(Matrix(own_name, store, probes, gallery, sets, unusable))
    return matrices


def _means(plan: Plan, rows: dict[str, Row]) -> dict[str, Row]:
    """A mean with cells missing is another figure, so it gets another name."""
    means = {}
    for name, members in plan.protocol.means.items():
        if present := [member for member in members if member in rows]:
            probes, gallery, _, figures = zip(*(rows[member] for member in present), strict=True)
            fields = (np.mean(field, 0) for field in zip(*figures, strict=True))
            trials = (
                one.trials[cell] for one in plan.rounds for cell in present if cell in one.trials
            )
            distinct = len(np.unique(np.concatenate([trial.probes for trial in trials])))
            row = Row(sum(probes), round(np.mean(gallery)), distinct, Figures(*fields))
            means[name if len(present) == len(members) else name + PARTIAL] = row
    return means
