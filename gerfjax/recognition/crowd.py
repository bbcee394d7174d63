"""The people that a walk is compared with, and what they show of how near strangers come.

Each of their walks plays a stranger to everyone else. What is measured is a margin: the distance
to one person, less most of the distance to the walk's nearest rivals. A camera or a direction
that several people share brings the rivals nearer too, and so makes no match.
"""

import dataclasses
import functools
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy
from jaxtyping import Float, Int

from gerfjax.core.progress import track
from gerfjax.core.table import Table, numbered_labels
from gerfjax.core.walk import Rows, folded_name
from gerfjax.recognition.camera import Outlines, differences
from gerfjax.recognition.recogniser import OUTLINES, Recogniser
from gerfjax.recognition.tail import Tail

Nearest: TypeAlias = Float[np.ndarray, "walks people"]  # each person at their nearest walk

MIN_PEOPLE = 5  # to measure anything
RIVALS, RIVALS_WEIGHT = 2, 0.75
MOST_STRANGERS, AT_A_TIME = 1024, 256  # walks
MOST_DISTANCES = 2 << 20  # in memory at a time
EXACT_RANKS, RANK_STEP = 1024, 1.005  # past those, one person stands for the next half per cent
MOST_OUTLINES = 4096  # that show how the crowd was filmed
ADAPTING_FOLDS = 10
MOST_TWINS = 10  # pairs of names
TWIN_CHANCE = 0.1  # of taking some two different people in a crowd for one
NEIGHBOURS = 3  # whose outlines tell whether a walk's camera is the crowd's
UNUSUAL, ISOLATED = 1.5, 4.0  # standard deviations past the crowd's median


@dataclasses.dataclass(frozen=True)
class Crowd:
    """Embedded walks and whose they are: the enrolled people first, then any cohort."""

    names: list[str]  # of the enrolled people
    walks: Table  # from `Recogniser.embed`, with each person's number as the subject

    @property
    def people(self) -> Int[np.ndarray, " walks"]:
        """Whose each walk is."""
        return self.walks.subjects

    @property
    def outlines(self) -> Outlines:
        """Each walk's, for the checks on the camera."""
        return self.walks.labels[OUTLINES]

    @functools.cached_property
    def count(self) -> int:
        """The number of people."""
        return int(self.people.max()) + 1

    def join(self, cohort: Table) -> "Crowd":
        """With a cohort's people, who are numbered from 0, after these."""
        labels = {**cohort.labels, "subject": self.count + cohort.subjects}
        return Crowd(self.names, self.walks.join(dataclasses.replace(cohort, labels=labels)))

    @functools.cached_property
    def _by_person(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.people, kind="stable")
        return order, np.searchsorted(self.people[order], np.arange(self.count))

    def nearest(self, distances: Float[np.ndarray, "... walks"]) -> Float[np.ndarray, "... people"]:
        """Each person is as near as their nearest walk."""
        order, starts = self._by_person
        distances = np.take(distances, order, -1)
        return (
            distances if len(starts) == len(order) else np.minimum.reduceat(distances, starts, -1)
        )

    @functools.cached_property
    def sample(self) -> tuple["Crowd", Int[np.ndarray, " people"]]:
        """The outlines of a fair share of the walks, and each of their people's numbers here."""
        few = self.walks.with_data(None).take(self.walks.spread(MOST_OUTLINES))
        numbers, people = np.unique(few.subjects, return_inverse=True)
        return Crowd([], Table({**few.labels, "subject": people}, None)), numbers


class Rivals(NamedTuple):
    """For each walk that plays a stranger, the crowd's other people from the nearest on."""

    people: Int[np.ndarray, "walks ranks"]
    distances: Float[np.ndarray, "walks ranks"]
    counts: Int[np.ndarray, " ranks"]  # of the people that each stands for, who are no nearer


class CrowdRates(NamedTuple):
    """What a crowd measures of itself. Each field is arrays, so that a gallery can keep it."""

    tail: Tail  # of strangers' margins, without the twins
    everyone: Tail  # and with them, since they may be two people after all
    twins: Int[np.ndarray, " people"]  # the same number for names that seem to be one person
    # The isolation that is unusual, that which is extreme, and the nearest stranger's difference.
    outline_limits: Float[np.ndarray, " 3"]


def margins(nearest: Nearest) -> Nearest:
    """Each distance, less part of the mean of the nearest others. Infinity leaves a person out."""
    lowest = np.sort(np.partition(nearest, RIVALS, 1)[:, : RIVALS + 1], 1)
    rivals = lowest.sum(1, keepdims=True) - np.minimum(nearest, lowest[:, -1:])
    return nearest - RIVALS_WEIGHT * rivals / RIVALS


def isolation(
    crowd: Crowd, outlines: Outlines, own: Int[np.ndarray, " walks"]
) -> Float[np.ndarray, " walks"]:
    """How far each outline lies from the crowd's, leaving out its `own` person's."""
    return _nearest_outlines(crowd, outlines, own)[:, -1]


def _nearest_outlines(
    crowd: Crowd, outlines: Outlines, own: Int[np.ndarray, " walks"]
) -> Float[np.ndarray, "walks neighbours"]:
    sample, numbers = crowd.sample
    nearest = sample.nearest(differences(outlines, sample.outlines))
    nearest[own[:, None] == numbers] = np.inf
    return np.sort(np.partition(nearest, NEIGHBOURS - 1, 1)[:, :NEIGHBOURS], 1)


def measure(recogniser: Recogniser, crowd: Crowd) -> CrowdRates | None:
    """None if there are too few people."""
    unnamed = [f" {person}" for person in range(len(crowd.names), crowd.count)]
    spellings = [*map(folded_name, crowd.names), *unnamed]
    by_name = numbered_labels(np.array(spellings))
    if by_name.max() + 1 < MIN_PEOPLE or recogniser.model.method.votes:
        return None
    rows = crowd.walks.spread(MOST_STRANGERS)
    strangers, rivals = crowd.people[rows], _as_strangers(recogniser, crowd, rows, by_name)

    def margins_apart(groups: np.ndarray) -> np.ndarray:
        is_own = groups[strangers, None] == groups[rivals.people]
        return margins(np.where(is_own, np.inf, rivals.distances))

    def tail_apart(groups: np.ndarray) -> Tail:
        scores = margins_apart(groups)
        people, playing = len(np.unique(groups)), len(np.unique(groups[strangers]))
        pairs = playing * (people - (playing + 1) / 2)
        order = np.argsort(scores, axis=None)[: np.isfinite(scores).sum()]
        return Tail.of(scores.flat[order], pairs, playing, rivals.counts[order % scores.shape[1]])

    everyone = tail_apart(by_name)
    tail, twins = everyone, by_name
    suspects = _nearest_pairs(margins_apart(by_name)[:, 0], strangers, rivals.people[:, 0])
    most = min(max(crowd.count // 8, 1), MOST_TWINS, by_name.max() + 2 - MIN_PEOPLE)
    # Most first, since one pair of twins hides another by widening the tail.
    for count in range(most, 0, -1):
        if suspects[count - 1][0] > everyone.estimated(everyone.fitted / everyone.pairs / 10):
            continue
        groups = _merged(by_name, [pair for _, pair in suspects[:count]])
        rest = tail_apart(groups)
        if suspects[count - 1][0] < rest.estimated(TWIN_CHANCE / rest.pairs):
            tail, twins = rest, groups
            break
    few = rows[:: -(-len(rows) // AT_A_TIME)]
    apart = _nearest_outlines(crowd, crowd.outlines[few], crowd.people[few])
    near, *_, usual = np.median(apart, 0)
    spread = 1.4826 * np.median(np.abs(apart[:, -1] - usual))
    limits = np.array([usual + UNUSUAL * spread, usual + ISOLATED * spread, near])
    return CrowdRates(tail, everyone, twins, limits)


def _as_strangers(
    recogniser: Recogniser, crowd: Crowd, rows: Rows, by_name: Int[np.ndarray, " people"]
) -> Rivals:
    """From some of the crowd's walks to the other people, by a metric that has not learned them."""
    adapts, walks = recogniser.model.method.adapts, len(crowd.people)
    at_a_time = min(max(MOST_DISTANCES // walks, 1), AT_A_TIME)
    folds = crowd.people[rows] % ADAPTING_FOLDS if adapts else np.arange(len(rows)) // at_a_time
    ranks = _ranks(crowd.count)
    shape = len(rows), len(ranks)
    rivals = Rivals(
        np.empty(shape, np.int32), np.empty(shape, np.float32), np.diff(ranks, append=crowd.count)
    )
    for fold in track(np.unique(folds), "Calibrating on the gallery", len(np.unique(folds))):
        known = crowd.people % ADAPTING_FOLDS != fold if adapts else slice(None)
        probes = crowd.walks.take(rows[folds == fold])
        distances = np.full((probes.walk_count, walks), np.inf, np.float32)
        distances[:, known] = recogniser.distances(probes, crowd.walks.take(known))
        nearest = crowd.nearest(distances)
        nearest[by_name[probes.subjects, None] == by_name] = np.inf
        rivals.people[folds == fold] = people = np.argsort(nearest)[:, ranks]
        rivals.distances[folds == fold] = np.take_along_axis(nearest, people, 1)
    return rivals


def _ranks(people: int) -> Int[np.ndarray, " ranks"]:
    """Every one among the nearest, and ever fewer after, so that a large crowd fits in memory."""
    steps = np.arange(np.log(max(people / EXACT_RANKS, 1)) / np.log(RANK_STEP))
    thinned = (EXACT_RANKS * RANK_STEP**steps).astype(int)
    last = people - 1  # the walk's own person, for whom nobody may stand
    return np.r_[np.arange(min(last, EXACT_RANKS)), thinned[thinned < last], last]


def _nearest_pairs(
    scores: Float[np.ndarray, " walks"], strangers: Rows, nearest: Rows
) -> list[tuple[float, tuple[int, int]]]:
    """Each walk's person and the nearest other, nearest first, with no pair twice."""
    lowest: dict[tuple[int, int], float] = {}
    found = zip(scores.tolist(), strangers.tolist(), nearest.tolist(), strict=True)
    for score, one, other in sorted(found):
        lowest.setdefault((min(one, other), max(one, other)), score)
    return [(score, pair) for pair, score in lowest.items()]


def _merged(
    groups: Int[np.ndarray, " people"], pairs: list[tuple[int, int]]
) -> Int[np.ndarray, " people"]:
    links = scipy.sparse.coo_array(
        (np.ones(len(pairs)), groups[np.transpose(pairs)]), (len(groups),) * 2
    )
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1][groups]
