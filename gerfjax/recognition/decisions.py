"""From distances to a decision, by a threshold that holds for the recordings or by none."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.errors import first_few, require
from gerfjax.core.table import Table
from gerfjax.recognition import camera
from gerfjax.recognition.answers import Candidate, Identification, Threshold, Verdict, Verification
from gerfjax.recognition.calibration import check_rate, percent, require_support
from gerfjax.recognition.cohort import Cohort
from gerfjax.recognition.crowd import MIN_PEOPLE, Crowd, CrowdRates, isolation, margins, measure
from gerfjax.recognition.recogniser import OUTLINES, Recogniser, read_walk
from gerfjax.settings import DEFAULT_FPS

VOTES = "this method votes, so it ranks candidates but cannot accept or reject"
NEARER_ANGLE = "record a walk from nearer the angle that was enrolled, or enrol this angle too"
MORE_PEOPLE = "enrol more people filmed by this camera, or give their walks as --cohort"
# A camera a little aside passes for the model's, and then the outlines alone keep strangers out.
CAUTION = 4  # so their test is this many times stricter than the rate


class Query(NamedTuple):
    """One walk against a crowd, some of whom it could be named as."""

    recogniser: Recogniser
    crowd: Crowd
    rates: CrowdRates | None
    probe: Table
    distances: Float[np.ndarray, " walks"]
    nearest: Float[np.ndarray, " people"]  # each at their nearest walk
    eligible: Int[np.ndarray, " eligible"]
    first: int  # the nearest of those

    @classmethod
    def of(
        cls,
        recogniser: Recogniser,
        crowd: Crowd,
        rates: CrowdRates | None,
        probe: Table,
        eligible: Any,
    ) -> "Query":
        """Compares the probe with everyone. `eligible` are those whom it could be named as."""
        (distances,) = recogniser.distances(probe, crowd.walks)
        nearest = crowd.nearest(distances)
        first = int(eligible[nearest[eligible].argmin()])
        return cls(recogniser, crowd, rates, probe, distances, nearest, eligible, first)

    def ranked(self, most: int) -> Int[np.ndarray, " most"]:
        """The nearest few of the eligible people, in order."""
        distances, last = self.nearest[self.eligible], min(most, len(self.eligible)) - 1
        few = self.eligible[distances <= np.partition(distances, last)[last]]
        return few[np.argsort(self.nearest[few], kind="stable")[:most]]

    @property
    def nearest_walk(self) -> int:
        """The first candidate's walk that is most like the probe."""
        theirs = np.flatnonzero(self.crowd.people == self.first)
        return int(theirs[self.distances[theirs].argmin()])

    @property
    def outlines(self) -> Float[np.ndarray, "2 strips size"]:
        """The probe's, and that of the walk that it would be matched with."""
        return np.stack([self.probe.labels[OUTLINES][0], self.crowd.outlines[self.nearest_walk]])

    @property
    def is_across_angles(self) -> bool:
        """Whether those two were seen from angles far apart, both of which the model knows."""
        angles = self.recogniser.angles
        return bool(angles and angles.is_far[*angles.of(self.outlines)])

    @property
    def difference(self) -> float:
        """Between the probe's outline and the nearest of the first candidate's."""
        theirs = self.crowd.outlines[self.crowd.people == self.first]
        return float(camera.differences(self.probe.labels[OUTLINES], theirs).min())


def identification(query: Query, fmr: float | None, top: int, closed_set: bool) -> Identification:
    """A tie for first place names nobody."""
    require(top > 0, "top must be at least 1.")
    require(not (closed_set and fmr), "A closed set has no strangers to accept. Drop --fmr.")
    if closed_set:
        basis = "everyone who passes is taken to be enrolled, so a stranger is named too"
        verdict = Verdict("match", Threshold(None, None, basis))
    else:
        verdict = _decide(query, fmr)
    ranked = query.ranked(top + 1)
    scores = -query.nearest[ranked]
    if verdict.decision == "match" and len(scores) > 1 and scores[0] == scores[1]:
        remedy = "record another walk: the first two candidates tie"
        verdict = dataclasses.replace(verdict, decision="undecided", remedy=remedy)
    names = (query.crowd.names[person] for person in ranked[:top])
    candidates = [*map(Candidate, names, scores[:top].tolist())]
    return Identification(**vars(verdict), candidates=candidates)


def verification(query: Query, fmr: float | None) -> Verification:
    """The decision on the one person who is claimed."""
    score = -float(query.distances[query.nearest_walk])
    return Verification(**vars(_decide(query, fmr)), score=score)


def require_threshold(recogniser: Recogniser) -> None:
    """Stops for a method whose scores no threshold fits."""
    votes = recogniser.model.method.votes
    require(not votes, f"Cannot verify: {VOTES}. Fit another, such as best.")


def verify(
    recogniser: Recogniser,
    probe: Any,
    reference: Any,
    fmr: float | None = None,
    fps: float = DEFAULT_FPS,
    *,
    cohort: Any = None,
    segmenter: Any = None,
) -> Verification:
    """Whether two walks are of one person: `match`, `no match` or `undecided`.

    Args:
        recogniser: From `fit` or `load_model`.
        probe: Anything that `read_walk` takes.
        reference: Likewise.
        fmr: The chance of matching two different people; by default the model's.
        fps: Of folders and arrays of frames.
        cohort: Other people's walks from the same camera: a `Cohort`, or what one is made from.
            Without it, recordings unlike the model's are `undecided`.
        segmenter: For videos, as in `read_walk`.

    Examples:
        >>> walks = gerfjax.synthetic_walk(101), gerfjax.synthetic_walk(102)
        >>> gerfjax.verify(recogniser, *walks).match
        False
    """
    require_threshold(recogniser)
    walks = [
        read_walk(walk, recogniser.size, fps, segmenter=segmenter) for walk in (probe, reference)
    ]
    first, second = (recogniser.embed([walk]) for walk in walks)
    crowd = Crowd(["the reference"], second)
    if cohort is not None:
        cohort = Cohort.of(cohort, fps, segmenter)
        crowd = crowd.join(cohort.embedded(recogniser))
        for walk in walks:
            cohort.check_absent(recogniser, walk)
    rates = measure(recogniser, crowd)
    return verification(Query.of(recogniser, crowd, rates, first, np.zeros(1, int)), fmr)


def _decide(query: Query, fmr: float | None) -> Verdict:
    """A crowd from the same camera sets the threshold; failing that, the model may."""
    check_rate(fmr)
    if query.recogniser.model.method.votes:
        remedy = "fit another method, or give --closed_set if everyone who passes is enrolled"
        return Verdict("undecided", Threshold(None, None, VOTES), remedy)
    if query.rates is None:
        return _by_model(query, fmr, f"it takes {MIN_PEOPLE} people to measure one")
    if not _is_like_the_crowd(query, query.rates):
        verdict = _by_model(query, fmr, "the other people's walks look differently filmed")
    else:
        verdict = _by_crowd(query, query.rates, fmr)
    return dataclasses.replace(verdict, warnings=_twin_warnings(query.crowd, query.rates))


def _rejection(query: Query, threshold: Threshold) -> Verdict:
    """Across angles, so many true walks fail that it is no sign of a stranger."""
    if query.is_across_angles:
        return Verdict("undecided", threshold, NEARER_ANGLE)
    return Verdict("no match", threshold)


def _is_like_the_crowd(query: Query, rates: CrowdRates) -> bool:
    """False where the probe and its match may owe their likeness to a camera of their own."""
    apart = isolation(query.crowd, query.outlines, np.full(2, query.first)).min()
    unusual, isolated, near = rates.outline_limits
    return bool(apart < unusual or (apart < isolated and query.difference < near))


def _by_crowd(query: Query, rates: CrowdRates, fmr: float | None) -> Verdict:
    first, trials, nearest = query.first, len(query.eligible), query.nearest.copy()
    nearest[(rates.twins == rates.twins[first]) & (np.arange(len(nearest)) != first)] = np.inf
    margin = margins(nearest[None])[0, first]
    among = f"these {query.crowd.count} people"
    rate = (fmr or query.recogniser.rate) / trials
    if fmr:
        require_support(fmr, trials * rates.tail.lowest_rate, among)
    limit = rates.tail.threshold(rate)
    bound = min(trials * rates.everyone.bound(limit), 1)
    basis = f"a stranger passes it at most {percent(bound)} of the time, as measured among {among}"
    if rate < rates.tail.lowest_rate:
        basis += f". So few prove no less; the threshold aims at {percent(rate * trials)}"
    threshold = Threshold(float(margin - limit - nearest[first]), bound, basis)
    if margin < limit:
        return Verdict("match", threshold)
    if margin < rates.tail.scores[0]:  # nearer than any two of them, so no reason to reject
        return Verdict("undecided", threshold, MORE_PEOPLE)
    return _rejection(query, threshold)


def _by_model(query: Query, fmr: float | None, why_not_the_crowd: str) -> Verdict:
    calibration, check = query.recogniser.calibration, query.recogniser.camera
    source, closed = query.recogniser.source, "; or give --closed_set to name the first candidate"
    remedy = MORE_PEOPLE + closed * (len(query.eligible) > 1)

    def undecided(why: str) -> Verdict:
        basis = f"{why}, and {why_not_the_crowd}"
        return Verdict("undecided", Threshold(None, None, basis), remedy)

    if calibration is None or check is None:
        return undecided("this model cannot tell whether its own holds for these recordings")
    walks = np.isin(query.crowd.people, query.eligible).sum()
    if fmr and query.rates is None:
        require_support(fmr, walks * calibration.rates[0], f"{source}, at {walks} comparisons")
    if query.rates and query.recogniser.rate < walks * calibration.rates[0]:
        return undecided("the model was calibrated on too few people for so many comparisons")
    if camera.novelty(query.outlines).mean() > check.usual:
        return undecided(f"the model's is for recordings like {source}, which these are not")
    rate = (fmr or query.recogniser.rate) / walks
    limit, point = calibration.threshold(rate), calibration.point(rate)
    # Every walk is a chance to pass; the doubt in the measured rate comes with each person.
    chances = walks * calibration.rates[point], len(query.eligible) * calibration.high[point]
    bound = float(min(max(chances), 1))
    basis = f"a stranger passes it at most {percent(bound)} of the time on recordings like {source}"
    threshold = Threshold(-limit, bound, basis)
    if query.distances[query.nearest_walk] >= limit:
        return _rejection(query, threshold)
    if query.is_across_angles or query.difference < check.strangers.threshold(rate / CAUTION):
        return Verdict("match", threshold)
    return undecided("the outlines differ, so the likeness could be the camera's")


def _twin_warnings(crowd: Crowd, rates: CrowdRates) -> tuple[str, ...]:
    warnings = []
    for group in np.flatnonzero(np.bincount(rates.twins) > 1):
        people = np.flatnonzero(rates.twins == group)
        names = [f"'{crowd.names[at]}'" for at in people if at < len(crowd.names)]
        if names:
            names += ["someone in the cohort"] * (len(names) < len(people))
            doubt = "These may be one person, so they do not set the threshold"
            warnings.append(f"{doubt}: {first_few(names)}. If they are, remove one.")
    return tuple(warnings)
