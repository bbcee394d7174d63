"""Fitting a recogniser, and calibrating it on subjects that each trial model did not see."""

import functools
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gerfjax import scoring
from gerfjax.config import resolve
from gerfjax.core.errors import require
from gerfjax.core.grid import Grid
from gerfjax.core.method import Method
from gerfjax.core.notes import log_notes
from gerfjax.core.progress import track
from gerfjax.core.recipe import parse_method, parse_methods
from gerfjax.core.table import Table, numbered_labels
from gerfjax.data.loading import describe_training, published_name, training_recordings
from gerfjax.files import new_file
from gerfjax.metrics import views
from gerfjax.pipeline import resuming
from gerfjax.pipeline.extraction import extract_all, trainable
from gerfjax.pipeline.fitting import fit_method, usual_distance
from gerfjax.pipeline.model import Model
from gerfjax.pipeline.tuning import tune
from gerfjax.recognition import calibration
from gerfjax.recognition.angles import Angles
from gerfjax.recognition.calibration import Pairs
from gerfjax.recognition.camera import OUTLINE, CameraCheck
from gerfjax.recognition.model_file import save_model
from gerfjax.recognition.provenance import Provenance
from gerfjax.recognition.recogniser import Recogniser

CAMERA_WALKS, CAMERA_SUBJECTS = 3000, 300  # are ample for the check on the camera
FOLDS, REPEATS = 3, 2  # which between them pair up over half of the subjects
MOST_HELD_OUT = 800  # walks in a fold
MIN_SUBJECTS = 6
PEOPLE_FOR_ONE_PERCENT = 15  # who make over a hundred pairs
MIN_TEACHERS = 5  # people with two walks, from whom a gallery can learn
DEFAULT_SOURCE = "synthetic (270 walks of 30 subjects)"


def fit(
    data: Any = None,
    *,
    method: str | Method = "best",
    fmr: float | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Recogniser:
    """Fits a method, and calibrates its thresholds on subjects who are left out in turn.

    Args:
        data: As for `evaluate`, with at least six training subjects.
        method: A name, a recipe, or what `chain` or `fuse` returns.
        fmr: The false-match rate for its decisions; by default 0.01.
        overwrite: Whether `out` may replace a file.
        **settings: The flags of `gerfjax fit`. With `out`, the recogniser is saved too.

    Examples:
        >>> gerfjax.fit(dataset="synthetic", subjects=6, protocol="all", method="gei").rate
        0.01
    """
    resolved = resolve(data=data, **settings)
    (parsed,) = parse_methods({"": method}, resolved.set).values()
    grid = Grid.of(resolved.sweep, resolved.tune, [parsed])
    calibration.check_rate(fmr)
    code = resuming.loaded_code() if parsed.trains else {}
    out = new_file(resolved.out, overwrite) if resolved.out else None
    recordings, notes, size, _ = training_recordings(resolved).logged()
    people = len({one.label.subject for one in recordings})
    if fmr:  # before any work, by the most pairs that there could be
        paired = _trial_size(people) if parsed.trains else people
        lowest = 2 / max(paired * (paired - 1), 1)
        calibration.require_support(fmr, lowest, f"{people} subjects")
    features = (*grid.features(parsed), OUTLINE)
    templates, more_notes = extract_all(Table.of_recordings(recordings), features, size)
    log_notes(notes + more_notes, "`gerfjax inspect`")
    training = trainable(templates, features, np.arange(len(recordings)))
    people = len(set(training.subjects))
    needs = f"calibration needs {MIN_SUBJECTS} subjects, and there are {people}"
    require(people >= MIN_SUBJECTS, f"Too few training walks: {needs}.")
    checkpoints = None
    if out and parsed.trains:
        checkpoints = resuming.open_checkpoints(out.with_name(f".{out.name}.unfinished"), code)
    tuned, _ = tune(parsed, training, resolved.seed, grid, checkpoints)
    source = describe_training(resolved, training.subjects)
    model = fit_method(tuned, training, resolved.seed, checkpoints)
    camera, rates, angles = _camera_check(training), None, None
    if not (tuned.votes or tuned.adapts):
        pairs = _cross_fit(model, training, resolved.seed, checkpoints)
        angles, pairs = _across_angles(training, camera, pairs, resolved.seed)
        rates = calibration.calibrate_pairs(pairs, numbered_labels(training.subjects))
    if rates and fmr:
        calibration.require_support(fmr, rates.rates[0], source)
    rate = fmr or calibration.DEFAULT_RATE
    provenance = Provenance.of(training, published_name(resolved))
    recogniser = Recogniser(model, size, rates, camera, rate, source, None, angles, provenance)
    if out:
        save_model(recogniser, Path(out), overwrite)
    if checkpoints:
        shutil.rmtree(checkpoints)
    return recogniser


def default_recogniser() -> Recogniser:
    """The method `untrained`, which needs no data.

    Its own threshold holds for synthetic walkers only.

    Examples:
        >>> gerfjax.default_recogniser().model.method.learns
        False
    """
    return _without_data("untrained")


def successor(recogniser: Recogniser, walks: Iterable[int]) -> Recogniser | None:
    """What replaces the default, once people with so many walks each can teach their gallery."""
    is_default = (recogniser.source, recogniser.model.method) == (
        DEFAULT_SOURCE,
        parse_method("untrained"),
    )
    can_teach = is_default and sum(count > 1 for count in walks) >= MIN_TEACHERS
    return _without_data("self_taught") if can_teach else None


@functools.cache
def _without_data(method: str) -> Recogniser:
    return fit(dataset="synthetic", subjects=30, protocol="all", method=method)


def _camera_check(training: Table) -> CameraCheck:
    names = np.random.default_rng(0).permutation(np.unique(training.subjects))
    few = training.take(np.isin(training.subjects, names[:CAMERA_SUBJECTS]))
    few = few.take(few.spread(CAMERA_WALKS))
    return CameraCheck.fit(few.with_data(few.data[OUTLINE]).read(), few.subjects)


def _across_angles(
    training: Table, camera: CameraCheck, pairs: Pairs, seed: int
) -> tuple[Angles | None, Pairs]:
    """What evens out the angles, if the walks have several, and the pairs after it."""
    rows = np.flatnonzero(np.bincount(pairs.walks[:, 0]))
    held, sides = training.take(rows), np.searchsorted(rows, pairs.walks)
    outlines, people = held.with_data(held.data[OUTLINE]).read(), numbered_labels(held.subjects)
    labels = None if "" in held.labels["view"] else held.labels["view"]
    seen_from = views.views_of(outlines, people, labels, jax.random.key(seed))
    differ = np.not_equal(*people[sides].T)
    angles = Angles.fit(camera, outlines, seen_from, Pairs(pairs.distances[differ], sides[differ]))
    if angles is None:
        return None, pairs
    return angles, pairs._replace(distances=angles.evened(pairs.distances, *seen_from[sides].T))


def _trial_size(people: int) -> int:
    """How many are left out of a network's one trial: a third, or up to half of a few."""
    return max(people // FOLDS, min(people // 2, PEOPLE_FOR_ONE_PERCENT))


def _cross_fit(model: Model, training: Table, seed: int, checkpoints: Path | None) -> Pairs:
    """Distances grow or shrink with the training set, so each trial's are scaled to the model's."""
    numbers = numbered_labels(training.subjects)
    rng, usual = np.random.default_rng(seed), usual_distance(model, training)
    repeats = REPEATS if len(numbers) <= FOLDS * MOST_HELD_OUT else 1
    orders = (rng.permutation(numbers.max() + 1) for _ in range(repeats))
    folds = [fold for order in orders for fold in np.array_split(order, FOLDS)]
    if model.method.trains:
        folds = [np.concatenate(folds)[: _trial_size(int(numbers.max()) + 1)]]
    parts = []
    for fold in track(folds, "Calibrating", len(folds)):
        rest = training.take(~np.isin(numbers, fold))
        trial = fit_method(model.method, rest, seed, checkpoints) if model.method.learns else model
        held = np.flatnonzero(np.isin(numbers, fold[: MOST_HELD_OUT // 2]))
        held = held[training.take(held).spread(MOST_HELD_OUT)]
        scale = usual / usual_distance(trial, rest) if model.method.learns else 1
        embedded = scoring.in_memory(scoring.embedded(trial, training.take(held)))
        parts.append((scale * scoring.distances(trial, embedded, embedded), held))
    return Pairs.of(parts)
