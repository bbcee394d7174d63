"""Fitting a recogniser, and calibrating it on subjects that each trial model did not see."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gerfjax.config import resolve
from gerfjax.data.loading import describe_source, training_recordings
from gerfjax.errors import require
from gerfjax.files import new_file
from gerfjax.pipeline.extraction import extract_all
from gerfjax.pipeline.model import UNIT_WALKS, Model, Sample, fit_sample, spread_over_subjects
from gerfjax.pipeline.recipe import parse_methods
from gerfjax.pipeline.tuning import tune
from gerfjax.progress import track
from gerfjax.recognition.calibration import (
    DEFAULT_RATE,
    Calibration,
    calibrate_pairs,
    check_rate,
    percent,
    require_support,
)
from gerfjax.recognition.camera import OUTLINE, CameraCheck
from gerfjax.recognition.model_file import save_model
from gerfjax.recognition.recogniser import Recogniser
from gerfjax.walk import log_notes

if TYPE_CHECKING:
    from jaxtyping import Float

CAMERA_WALKS, CAMERA_SUBJECTS = 3000, 300  # are ample for the check on the camera
FOLDS, REPEATS = 3, 2  # which between them pair up over half of the subjects
MOST_HELD_OUT = 800  # walks in a fold
MIN_SUBJECTS = 6


def fit(
    data: Any = None,
    *,
    method: str = "best",
    fmr: float | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Recogniser:
    """Fits and calibrates a method; with `out`, saves it. Keywords are the command's flags."""
    resolved = resolve(data=data, **settings)
    (parsed,) = parse_methods([method], resolved.set).values()
    check_rate(fmr)
    out = new_file(resolved.out, overwrite) if resolved.out else None
    recordings, notes, size = training_recordings(resolved)
    people = len({one.label.subject for one in recordings})
    require(
        fmr is None or fmr * people * (people - 1) / 2 >= 1,
        f"A false-match rate of {percent(fmr or 0)} is too small to measure on {people} subjects. "
        "Ask for a higher --fmr, or fit on more people.",
    )
    templates = extract_all(recordings, (*parsed.features, OUTLINE), size)
    log_notes(notes + templates.notes, "`gerfjax inspect`")
    training = templates.training(parsed, np.arange(len(recordings)))
    people = len(set(training.subjects))
    require(
        people >= MIN_SUBJECTS,
        f"Too few training walks: calibration needs {MIN_SUBJECTS} "
        f"subjects, and there are {people}.",
    )
    tuned = tune(parsed, training, resolved.seed) if resolved.tune else parsed
    source = f"{describe_source(resolved)} ({len(training.rows)} walks of {people} subjects)"
    model = fit_sample(tuned, training, resolved.seed)
    calibration = (
        None if tuned.votes or tuned.adapts else _cross_fit(model, training, resolved.seed)
    )
    if calibration and fmr:
        require_support(fmr, calibration.rates[0], source)
    recogniser = Recogniser(
        model, size, calibration, _camera_check(training), fmr or DEFAULT_RATE, source
    )
    if out:
        save_model(recogniser, Path(out), overwrite)
    return recogniser


def default_recogniser() -> Recogniser:
    """`untrained`, which needs no data. Its own threshold holds for synthetic walkers only."""
    return fit(dataset="synthetic", subjects=30, protocol="all", method="untrained")


def _camera_check(training: Sample) -> CameraCheck:
    names = np.random.default_rng(0).permutation(np.unique(training.subjects))
    some = training.take(np.isin(training.subjects, names[:CAMERA_SUBJECTS]))
    some = some.take(spread_over_subjects(some.subjects, CAMERA_WALKS))
    return CameraCheck.fit(some.templates[OUTLINE][some.rows], some.subjects)


def _among(model: Model, walks: Sample) -> Float[np.ndarray, "walks walks"]:
    """Distances among some walks, with NaN for a walk against itself."""
    distances = np.concatenate([block for (block,) in model.score(walks, [walks], False)])
    np.fill_diagonal(distances, np.nan)
    return distances


def _usual_distance(model: Model, training: Sample) -> float:
    few = training.take(spread_over_subjects(training.subjects, UNIT_WALKS))
    return abs(float(np.nanmean(_among(model, few)))) or 1.0


def _cross_fit(model: Model, training: Sample, seed: int) -> Calibration:
    """Distances grow or shrink with the training set, so each trial's are scaled to the model's."""
    numbers = np.unique(training.subjects, return_inverse=True)[1]
    rng, usual = np.random.default_rng(seed), _usual_distance(model, training)
    repeats = REPEATS if len(numbers) <= FOLDS * MOST_HELD_OUT else 1
    folds = [
        fold
        for _ in range(repeats)
        for fold in np.array_split(rng.permutation(numbers.max() + 1), FOLDS)
    ]
    parts = []
    for fold in track(folds, "Calibrating", len(folds)):
        rest = training.take(~np.isin(numbers, fold))
        trial = fit_sample(model.method, rest, seed) if model.method.learns else model
        held = np.flatnonzero(np.isin(numbers, fold[: MOST_HELD_OUT // 2]))
        held = held[spread_over_subjects(numbers[held], MOST_HELD_OUT)]
        scale = usual / _usual_distance(trial, rest) if model.method.learns else 1
        distances = scale * _among(trial, training.take(held))
        parts.append((distances, numbers[held], numbers[held]))
    return calibrate_pairs(parts)
