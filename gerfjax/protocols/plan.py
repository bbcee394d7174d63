"""A protocol applied to the labels that are there, before any walk is read."""

import collections
import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from gerfjax.core.errors import GerfjaxError, first_few, require, unknown
from gerfjax.core.notes import Kind, Note
from gerfjax.core.table import Table
from gerfjax.core.walk import Recordings, Rows
from gerfjax.protocols.folds import Resampling
from gerfjax.protocols.leaks import check_apart
from gerfjax.protocols.protocol import Protocol, Select
from gerfjax.protocols.selection import (
    Selection,
    absent_subjects,
    select_subjects,
    selected,
    subjects_of,
    with_view_tables,
)
from gerfjax.protocols.splits import Split, check_disjoint
from gerfjax.reading.layout import Found


class Trial(NamedTuple):
    """One probe set against one gallery."""

    probes: Int[np.ndarray, " probes"]
    gallery: int  # which of its round's


class Round(NamedTuple):
    """One model, and all that is scored with it. Numbers are rows of `Plan.walks`."""

    train: Int[np.ndarray, " walks"]
    galleries: list[Rows]
    trials: dict[str, Trial]
    part: str = ""  # the fold or split, whose figures are pooled with those of the others
    has_rivals: bool = False  # whether the gallery also holds training subjects

    @property
    def probes(self) -> Int[np.ndarray, " probes"]:
        """Those of all its trials."""
        return np.unique(np.concatenate([trial.probes for trial in self.trials.values()]))

    def among(self, used: Rows) -> "Round":
        """With its rows counted among those that are used."""
        place = used.searchsorted
        trials = {name: Trial(place(rows), at) for name, (rows, at) in self.trials.items()}
        return Round(
            place(self.train), [*map(place, self.galleries)], trials, self.part, self.has_rivals
        )


class Plan(NamedTuple):
    """Which walks a run reads, and which models it fits and scores with them."""

    protocol: Protocol
    walks: Table  # of recordings, and only those that it uses
    rounds: list[Round]
    notes: list[Note]


def training_set(
    protocol: Protocol, recordings: Recordings, split: Split | None, view: str | None
) -> Found:
    """The walks that `make_plan` would train on. The test subjects need not be there."""
    require(
        not protocol.resplit,
        "This protocol tests the subjects that it trains on elsewhere, so it has no one training "
        "set. Give another --protocol.",
    )
    selection = select_subjects(protocol, recordings, split, view)
    chosen = [selection.training(sets.train) for sets in protocol.probe_sets.values()]
    rows = np.flatnonzero(np.any(chosen, axis=0))
    tested = np.flatnonzero(selection.tests)
    check_apart(selection.walks.data, rows, tested, ("training", "test"))
    return Found([selection.walks.data[row] for row in rows], selection.notes)


def make_plan(
    protocol: Protocol,
    recordings: Recordings,
    split: Split | None,
    view: str | None,
    resampling: Resampling | None = None,
) -> Plan:
    """A protocol's rounds on these recordings. It stops at a leak or at wrong counts."""
    selection = select_subjects(protocol, recordings, split, view)
    protocol, walks, split, _, tests, notes = selection
    require(
        tests.any(),
        f"The data has none of the protocol's test subjects ({first_few(split.test, 3)}); it has "
        f"{first_few(subjects_of(walks), 3)}. Give the whole dataset, another --protocol, or a "
        "--split.",
    )
    notes += absent_subjects("test", split.test, walks)
    if protocol.by_view:
        protocol = with_view_tables(protocol, walks.take(tests))
        selection = selection._replace(protocol=protocol)
    rounds = _resampled(selection, resampling) if resampling else _rounds(selection)
    for one in rounds:
        tested = np.concatenate([one.probes, *([] if one.has_rivals else one.galleries)])
        check_disjoint(Split(subjects_of(walks, one.train), subjects_of(walks, tested)))
        check_apart(walks.data, one.train, tested, ("training", "test"))
        for probes, gallery in one.trials.values():
            check_apart(walks.data, one.galleries[gallery], probes, ("gallery", "probe"))
    if resampling:
        summary = f"its gallery and probes, {resampling}"
        protocol = dataclasses.replace(
            protocol, summary=summary, counts={}, published={}, rivals={}, caveat=""
        )
    _check_counts(protocol, walks, rounds)
    parts = [rows for one in rounds for rows in (one.train, one.probes, *one.galleries)]
    used = np.unique(np.concatenate(parts))
    rounds = [one.among(used) for one in rounds]
    return Plan(protocol, Table.of_recordings(walks.data[used]), rounds, notes)


def _resampled(selection: Selection, resampling: Resampling) -> list[Round]:
    """Everyone with a probe is held out in turn, and all the others train."""
    protocol, walks, split = selection[:3]
    require(
        not protocol.resplit, "This protocol has splits of its own. Drop --folds and --repeats."
    )
    is_in = (selection.trains | selection.tests) & ~np.isin(walks.subjects, [*protocol.excluded])
    sets = {
        name: one._replace(train=one.train._replace(role=None))
        for name, one in protocol.probe_sets.items()
        if not one.submission
    }
    for_all = dataclasses.replace(protocol, probe_sets=sets)
    whole = _rounds(selection._replace(protocol=for_all, trains=is_in, tests=is_in))
    probing = subjects_of(walks, np.concatenate([one.probes for one in whole]))
    trained = len({*split.train} & {*probing}) or (len(probing) // 3) * (len(probing) >= 6)
    rounds, parts = [], resampling.tested(probing, trained)
    needs_rivals = min(map(len, parts.values())) < 2
    for part, tested in parts.items():
        is_tested = np.isin(walks.subjects, tested)
        rounds += [
            _held_out(one, is_tested, ~is_in, walks, needs_rivals)._replace(part=part)
            for one in whole
        ]
    if _comparisons(rounds) < _comparisons(whole) * bool(resampling.folds) * resampling.repeats:
        what = (
            "some probes are left out, whose fold has no gallery of two subjects; use fewer folds"
        )
        selection.notes.append(Note("folds", what, Kind.PROTOCOL))
    require(_comparisons(rounds), "No fold has a gallery of two subjects. Use fewer folds.")
    return [one for one in rounds if one.trials]


def _comparisons(rounds: list[Round]) -> int:
    return sum(len(trial.probes) for one in rounds for trial in one.trials.values())


def _held_out(
    whole: Round,
    is_tested: Bool[np.ndarray, " walks"],
    is_distractor: Bool[np.ndarray, " walks"],
    walks: Table,
    needs_rivals: bool,
) -> Round:
    """A fold of one needs the others as rivals. Their gallery walks train only if they must."""
    train, galleries = whole.train[~is_tested[whole.train]], whole.galleries
    if not needs_rivals:
        is_enrolled = is_tested | is_distractor
        galleries = [rows[is_enrolled[rows]] for rows in galleries]
    else:
        unenrolled = np.setdiff1d(train, np.concatenate(galleries))
        counts = np.unique(walks.subjects[unenrolled], return_counts=True)[1]
        train = unenrolled if np.sum(counts > 1) > len(counts) / 2 else train
    trials = {
        name: Trial(probes[is_tested[probes]], at)
        for name, (probes, at) in whole.trials.items()
        if is_tested[probes].any() and len(subjects_of(walks, galleries[at])) > 1
    }
    used = sorted({trial.gallery for trial in trials.values()})
    trials = {name: Trial(probes, used.index(at)) for name, (probes, at) in trials.items()}
    return Round(train, [galleries[at] for at in used], trials, has_rivals=needs_rivals)


def _rounds(selection: Selection) -> list[Round]:
    protocol, walks, _, _, tests, notes = selection
    taken_by = functools.cache(functools.partial(selected, walks))
    rounds: dict[Select, Round] = {}
    galleries: dict[Select, list[tuple[Select, Select | None]]] = collections.defaultdict(list)
    empty = []
    for name, one in protocol.probe_sets.items():
        if one.apart_by and one.apart_by not in walks.labels:
            raise unknown("label", one.apart_by, walks.labels)
        train, gallery = one.train, (one.gallery, one.distractors)
        probe_rows = np.flatnonzero(taken_by(one.probes) & tests)
        is_enrolled = taken_by(one.gallery) & tests
        if one.distractors:
            lacking = f"The probe set '{name}' needs distractors, and the data has none."
            require(taken_by(one.distractors).any(), f"{lacking} Give another --protocol.")
            is_enrolled |= taken_by(one.distractors)
        gallery_rows = np.flatnonzero(is_enrolled)
        if not len(probe_rows) or len(subjects_of(walks, gallery_rows)) < 2:
            empty.append(name)
            continue
        if train not in rounds:
            rounds[train] = Round(np.flatnonzero(selection.training(train)), [], {})
        if gallery not in galleries[train]:
            galleries[train].append(gallery)
            rounds[train].galleries.append(gallery_rows)
        rounds[train].trials[name] = Trial(probe_rows, galleries[train].index(gallery))
    tested = subjects_of(walks, tests)
    lone = f"There is one test subject, {first_few(tested)}, whom any method would rank first"
    require(len(tested) > 1, f"{lone}. Test at least two.")
    require(
        rounds,
        "There are no probes, or no gallery of two subjects. A test subject needs two walks: one "
        "to enrol, and one to probe.",
    )
    if empty:
        what = f"no probes, or no gallery of two subjects, so no figures for {first_few(empty)}"
        means = "; a mean without them ends in _partial" * bool(protocol.means)
        notes.append(Note("protocol", what + means, Kind.PROTOCOL))
    return list(rounds.values())


def _check_counts(protocol: Protocol, walks: Table, rounds: list[Round]) -> None:
    train, probes = rounds[0].train, rounds[0].probes
    gallery = np.concatenate(rounds[0].galleries)
    found = {
        "training walks": len(train),
        "training subjects": len(subjects_of(walks, train)),
        "gallery subjects": len(subjects_of(walks, gallery)),
        "probes": len(probes),
    }
    published = protocol.counts.items()
    wrong = [f"{found[key]} {key}, not {count}" for key, count in published if found[key] != count]
    if wrong:
        raise GerfjaxError(
            f"The data gives {'; '.join(wrong)} as published, so its figures would not compare. "
            "Check --split and --pattern, or use --protocol=default for a split of your own."
        )
