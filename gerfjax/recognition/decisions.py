"""From distances to a decision, with the chance of a false accept and where that was measured."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gerfjax.errors import require
from gerfjax.recognition.calibration import Calibration, check_rate, percent
from gerfjax.recognition.recogniser import Compared, Recogniser, read_walk
from gerfjax.settings import DEFAULT_FPS

if TYPE_CHECKING:
    from jaxtyping import Int

MIN_PEOPLE = 5  # for a gallery to measure its own rates
VOTES = "this method votes, so it ranks candidates but cannot accept or reject"


class Local(NamedTuple):
    """Rates measured among a gallery's own people, on distances before normalisation."""

    calibration: Calibration
    trials: int  # that one decision makes of what was measured
    people: int


@dataclasses.dataclass(frozen=True)
class Threshold:
    score: float | None  # a higher score is accepted
    false_accept: float | None  # the chance for a stranger, only if measured on such recordings
    basis: str


class Candidate(NamedTuple):
    subject: str
    score: float  # higher is more alike


@dataclasses.dataclass(frozen=True)
class Identification:
    subject: str | None  # None: unknown
    candidates: list[Candidate]
    threshold: Threshold

    def as_json(self) -> dict[str, Any]:
        candidates = [candidate._asdict() for candidate in self.candidates]
        return {"subject": self.subject, "candidates": candidates} | _json(self.threshold)

    def __str__(self) -> str:
        ranked = [
            f"  {rank}. {name}  {score:.3f}"
            for rank, (name, score) in enumerate(self.candidates, 1)
        ]
        return "\n".join([self.subject or "unknown", *ranked, f"  {_sentence(self.threshold)}"])


@dataclasses.dataclass(frozen=True)
class Verification:
    match: bool
    score: float
    threshold: Threshold

    def as_json(self) -> dict[str, Any]:
        return {"match": self.match, "score": self.score} | _json(self.threshold)

    def __str__(self) -> str:
        answer = "match" if self.match else "no match"
        return f"{answer}, score {self.score:.3f}\n{_sentence(self.threshold)}"


def _json(threshold: Threshold) -> dict[str, Any]:
    return {
        "threshold": threshold.score,
        "false_accept": threshold.false_accept,
        "basis": threshold.basis,
    }


def _sentence(threshold: Threshold) -> str:
    opening = "No threshold" if threshold.score is None else f"Threshold {threshold.score:.3f}"
    return f"{opening}: {threshold.basis}."


def _any_of(rate: float, trials: int) -> float:
    return 1 - (1 - rate) ** trials


def _each_of(chance: float, trials: int) -> float:
    return 1 - (1 - chance) ** (1 / trials)


def choose_threshold(
    recogniser: Recogniser, compared: Compared, fmr: float | None, local: Local | None = None
) -> Threshold:
    """For one probe against the walks in `compared`: a stranger passes with chance `fmr`.

    A gallery's own rates are used if they reach that low. Otherwise the stricter of theirs and the
    model's is. A rate that was asked for and that neither has measured is refused.
    """
    check_rate(fmr)
    if not (trained := recogniser.calibration):
        return Threshold(None, None, VOTES)
    chance, walks = fmr or recogniser.rate, compared.distances.shape[1]
    mean, spread = compared.mean.item(), compared.spread.item()
    rate = _each_of(chance, walks)
    limit = trained.threshold(rate)
    if local is None:
        if fmr:
            trained.require_support(rate, f"{recogniser.source}, at {walks} comparisons a decision")
        there = percent(_any_of(trained.rates[trained.point(rate)], walks))
        basis = (
            f"on {recogniser.source} it would accept {there} of strangers. The rate for these "
            "recordings is not measured and may be far higher; a gallery "
            f"of {MIN_PEOPLE} people measures it"
        )
        return Threshold(-limit, None, basis)
    own, own_rate = local.calibration, _each_of(chance, local.trials)
    if fmr:
        own.require_support(own_rate, f"the gallery's {local.people} people")
    distance = own.threshold(own_rate)
    if not own.supports(own_rate):
        distance = min(distance, limit * spread + mean)
    measured = _any_of(own.rate_at(distance), local.trials)
    basis = (
        f"a stranger passes it at most about {percent(measured)} of the time, as "
        f"measured among the gallery's {local.people} people"
    )
    return Threshold(-(distance - mean) / spread, measured, basis)


def identification(
    compared: Compared,
    subjects: Int[np.ndarray, " gallery"],
    names: list[str],
    threshold: Threshold,
    top: int,
) -> Identification:
    """Each person scores as their nearest walk. A tie for first place names nobody."""
    require(top > 0, "top must be at least 1.")
    scores = np.full(len(names), -np.inf)
    np.maximum.at(scores, subjects, -compared.normalised[0])
    order = np.argsort(-scores, kind="stable")
    is_alone = len(order) == 1 or scores[order[0]] > scores[order[1]]
    is_named = is_alone and threshold.score is not None and scores[order[0]] > threshold.score
    candidates = [Candidate(names[at], float(scores[at])) for at in order[:top]]
    return Identification(candidates[0].subject if is_named else None, candidates, threshold)


def verification(
    recogniser: Recogniser, compared: Compared, fmr: float | None, local: Local | None = None
) -> Verification:
    threshold = choose_threshold(recogniser, compared, fmr, local)
    score = float(-compared.normalised.min())
    return Verification(threshold.score is not None and score > threshold.score, score, threshold)


def require_threshold(recogniser: Recogniser) -> None:
    require(recogniser.calibration, f"Cannot verify: {VOTES}. Fit another, such as best.")


def verify(
    recogniser: Recogniser,
    probe: Any,
    reference: Any,
    fmr: float | None = None,
    fps: float = DEFAULT_FPS,
) -> Verification:
    """Whether two walks, each anything that `read_walk` takes, are of one person."""
    require_threshold(recogniser)
    first, second = (
        recogniser.embed([read_walk(walk, recogniser.size, fps)]) for walk in (probe, reference)
    )
    return verification(recogniser, recogniser.compare(first, second, np.zeros(1, int)), fmr)
