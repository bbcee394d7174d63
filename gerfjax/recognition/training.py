"""Fitting a recogniser, and calibrating it on subjects that each trial model did not see."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from gerfjax.config import resolve
from gerfjax.data.loading import describe_source, training_recordings
from gerfjax.errors import require
from gerfjax.files import new_file
from gerfjax.pipeline.extraction import extract_all
from gerfjax.pipeline.model import Sample, fit_sample
from gerfjax.pipeline.recipe import Method, parse_methods
from gerfjax.pipeline.tuning import tune
from gerfjax.progress import track
from gerfjax.recognition.calibration import (
    DEFAULT_RATE,
    Calibration,
    calibrate_pairs,
    check_rate,
    percent,
)
from gerfjax.recognition.model_file import save_model
from gerfjax.recognition.recogniser import Recogniser
from gerfjax.settings import Settings
from gerfjax.walk import log_notes

COHORT = 64  # walks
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
    recordings, notes = training_recordings(resolved)
    people = len({one.label.subject for one in recordings})
    require(
        fmr is None or fmr * people * (people - 1) / 2 >= 1,
        f"A false-match rate of {percent(fmr or 0)} is too small to measure on {people} subjects. "
        "Ask for a higher --fmr, or fit on more people.",
    )
    templates = extract_all(recordings, parsed.features, resolved.size)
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
    calibration = None if tuned.votes else _cross_fit(tuned, training, resolved)
    if calibration and fmr:
        calibration.require_support(fmr, source)
    recogniser = _recogniser(tuned, training, resolved)
    recogniser = dataclasses.replace(
        recogniser, calibration=calibration, rate=fmr or DEFAULT_RATE, source=source
    )
    if out:
        save_model(recogniser, Path(out), overwrite)
    return recogniser


def default_recogniser() -> Recogniser:
    """`untrained`, with a threshold from synthetic walkers. It needs no data."""
    return fit(dataset="synthetic", subjects=30, protocol="all", method="untrained")


def _recogniser(method: Method, training: Sample, settings: Settings) -> Recogniser:
    model = fit_sample(method, training, settings.seed)
    # A distance that nothing was fitted for means the same everywhere, and is best left alone.
    needs_crowd = (method.learns or len(method.chains) > 1) and not method.votes
    rows = training.rows[spread_over_subjects(training.subjects, COHORT)]
    cohort = {
        feature: training.templates[feature][rows] for feature in method.features if needs_crowd
    }
    return Recogniser(model, settings.size, cohort)


def spread_over_subjects(subjects: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows: a random walk of each subject, then a second of each, and so on."""
    order = np.random.default_rng(0).permutation(len(subjects))
    order = order[np.argsort(subjects[order], kind="stable")]
    turn = np.arange(len(order)) - np.searchsorted(subjects[order], subjects[order])
    jitter = np.random.default_rng(1).random(len(order))
    return np.sort(order[np.argsort(turn + jitter)[:most]])


def _cross_fit(method: Method, training: Sample, settings: Settings) -> Calibration:
    numbers = np.unique(training.subjects, return_inverse=True)[1]
    rng = np.random.default_rng(settings.seed)
    repeats = REPEATS if len(numbers) <= FOLDS * MOST_HELD_OUT else 1
    folds = [
        fold
        for _ in range(repeats)
        for fold in np.array_split(rng.permutation(numbers.max() + 1), FOLDS)
    ]
    parts = []
    for fold in track(folds, "Calibrating", len(folds)):
        trial = _recogniser(method, training.take(~np.isin(numbers, fold)), settings)
        held = np.flatnonzero(np.isin(numbers, fold[: MOST_HELD_OUT // 2]))
        held = held[spread_over_subjects(numbers[held], MOST_HELD_OUT)]
        embedded = trial.embed_rows(training.templates, training.rows[held])
        distances = trial.compare(embedded, embedded, numbers[held]).normalised
        np.fill_diagonal(distances, np.nan)
        parts.append((distances, numbers[held], numbers[held]))
    return calibrate_pairs(parts)
