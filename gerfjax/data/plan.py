"""A protocol applied to the labels that are there, before any walk is read."""

from __future__ import annotations

import collections
import dataclasses
import fnmatch
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gerfjax.data.leaks import check_apart
from gerfjax.data.protocol import Names, Protocol, Select
from gerfjax.data.splits import Split, check_disjoint
from gerfjax.errors import GerfjaxError, require, some, unknown
from gerfjax.reading.layout import Found
from gerfjax.walk import Label, Note, Recording

if TYPE_CHECKING:
    from jaxtyping import Bool, Int


class Trial(NamedTuple):
    probes: Int[np.ndarray, " probes"]
    gallery: int  # which of its round's


class Round(NamedTuple):
    """One model, and all that is scored with it. Numbers are rows of `Plan.recordings`."""

    train: Int[np.ndarray, " walks"]
    galleries: list[Int[np.ndarray, " walks"]]
    trials: dict[str, Trial]

    @property
    def probes(self) -> Int[np.ndarray, " probes"]:
        return np.unique(np.concatenate([trial.probes for trial in self.trials.values()]))


class Plan(NamedTuple):
    protocol: Protocol
    recordings: list[Recording]  # only those that it uses
    rounds: list[Round]
    notes: list[Note]


def with_view(recordings: Sequence[Recording], view: str | None) -> list[Recording]:
    """Those from one camera, whose name may be typed without its leading zeros."""
    if view is None:
        return list(recordings)
    views = {one.label.view for one in recordings}
    view = view if view in views else view.zfill(3)
    if view not in views:
        raise unknown("view", view, views - {""})
    return [one for one in recordings if one.label.view == view]


def training_set(
    protocol: Protocol, recordings: Sequence[Recording], split: Split | None, view: str | None
) -> Found:
    """The walks that `make_plan` would train on. The test subjects need not be there."""
    require(
        not protocol.resplit,
        "This protocol tests the subjects that it trains on elsewhere, so it has no one training "
        "set. Give another --protocol.",
    )
    selection = _select(protocol, recordings, split, view)
    chosen = [selection.training(sets.train) for sets in protocol.probe_sets.values()]
    rows = np.flatnonzero(np.any(chosen, axis=0))
    tested = np.flatnonzero(selection.tests)
    check_apart(selection.recordings, rows, tested, ("training", "test"))
    return Found([selection.recordings[row] for row in rows], selection.notes)


def make_plan(
    protocol: Protocol, recordings: Sequence[Recording], split: Split | None, view: str | None
) -> Plan:
    selection = _select(protocol, recordings, split, view)
    protocol, recordings, labels, split, _, tests, notes = selection
    require(
        tests.any(),
        f"The data has none of the protocol's test subjects ({some(split.test, 3)}); it has "
        f"{some(labels.subjects(), 3)}. Give the whole dataset, another --protocol, or a --split.",
    )
    notes += _absent("test", split.test, labels)
    rounds = _rounds(selection)
    for one in rounds:
        tested = np.concatenate([one.probes, *one.galleries])
        check_disjoint(Split(labels.subjects(one.train), labels.subjects(tested)))
        check_apart(recordings, one.train, tested, ("training", "test"))
        for probes, gallery in one.trials.values():
            check_apart(recordings, one.galleries[gallery], probes, ("gallery", "probe"))
    _check_counts(protocol, labels, rounds)
    used = np.unique(
        np.concatenate([rows for r in rounds for rows in (r.train, r.probes, *r.galleries)])
    )
    renumber: Callable[[np.ndarray], np.ndarray] = used.searchsorted
    rounds = [
        Round(
            renumber(r.train),
            [*map(renumber, r.galleries)],
            {name: Trial(renumber(t.probes), t.gallery) for name, t in r.trials.items()},
        )
        for r in rounds
    ]
    return Plan(protocol, [recordings[row] for row in used], rounds, notes)


class _Labels:
    def __init__(self, labels: Sequence[Label]) -> None:
        self.columns = dict(
            zip(Label._fields, map(np.array, zip(*labels, strict=True)), strict=True)
        )
        self.fit = functools.cache(self._fit)

    def _fit(self, select: Select) -> Bool[np.ndarray, " walks"]:
        chosen = np.ones(len(self.columns["subject"]), bool)
        for field in ("view", "role", "probe_set"):
            if (value := getattr(select, field)) is not None:
                chosen &= self.columns[field] == value
        if select.subjects is not None:
            chosen &= np.isin(self.columns["subject"], select.subjects)
        if select.walks is None:
            return chosen
        names, named = set(self.columns["walk"].tolist()), np.zeros_like(chosen)
        for pattern in select.walks:
            fitting = chosen & np.isin(self.columns["walk"], fnmatch.filter(names, pattern))
            if select.first_only:
                fitting &= ~np.isin(self.columns["subject"], self.subjects(named))
            named |= fitting
        return named

    def subjects(self, rows: np.ndarray | slice = slice(None)) -> Names:
        return tuple(np.unique(self.columns["subject"][rows]).tolist())


class _Selection(NamedTuple):
    """The one decision of who trains and who is tested, which `evaluate` and `fit` share."""

    protocol: Protocol
    recordings: list[Recording]
    labels: _Labels
    split: Split
    trains: Bool[np.ndarray, " walks"]
    tests: Bool[np.ndarray, " walks"]
    notes: list[Note]

    def training(self, select: Select) -> Bool[np.ndarray, " walks"]:
        return self.labels.fit(select) & self.trains


def _select(
    protocol: Protocol, recordings: Sequence[Recording], split: Split | None, view: str | None
) -> _Selection:
    recordings = with_view(recordings, view or protocol.view)
    if view and (view := recordings[0].label.view) != protocol.view:
        protocol = dataclasses.replace(protocol, view=view, published={})
    if (
        split
        and protocol.test_subjects
        and split != (protocol.train_subjects, protocol.test_subjects)
    ):
        summary = "its walks, with the split file's subjects"
        protocol = dataclasses.replace(protocol, summary=summary, published={}, caveat="")
    labels = _Labels([one.label for one in recordings])
    split, notes = _subjects(protocol, labels, split)
    trains = labels.fit(Select(subjects=tuple(set(split.train) - set(protocol.excluded))))
    tests = labels.fit(Select(subjects=split.test))
    return _Selection(protocol, recordings, labels, split, trains, tests, notes)


def _subjects(protocol: Protocol, labels: _Labels, split: Split | None) -> tuple[Split, list[Note]]:
    roles, present, notes = labels.columns["role"], set(labels.subjects()), []
    if split is not None:
        if others := sorted(present - {*split.train, *split.test}):
            notes.append(
                Note("split", f"{len(others)} subjects are in neither list: {some(others)}")
            )
    elif protocol.train_subjects is not None and protocol.test_subjects is not None:
        split = Split(protocol.train_subjects, protocol.test_subjects)
    else:
        require(
            (roles != "").all(),
            "This protocol's subject lists come with the dataset "
            "and are not public. Copy them into "
            'a file like {"TRAIN_SET": ["00001", …], "TEST_SET": […]}, and give it as --split.',
        )
        split = Split(labels.subjects(roles == "train"), labels.subjects(roles != "train"))
    if not protocol.resplit:
        check_disjoint(split)
    notes += _absent("training", split.train, labels)
    notes += [
        Note(f"subject {name}", f"left out of training: {why}")
        for name, why in protocol.excluded.items()
        if name in present and name in split.train
    ]
    return split, notes


def _absent(kind: str, wanted: Names, labels: _Labels) -> list[Note]:
    if not (missing := sorted(set(wanted) - set(labels.subjects()))):
        return []
    what = f"{len(missing)} of its {len(wanted)} {kind} subjects are not in the data"
    return [Note("protocol", f"{what} ({some(missing)}); the figures are for the rest")]


def _rounds(selection: _Selection) -> list[Round]:
    protocol, _, labels, _, _, tests, notes = selection
    rounds: dict[Select, Round] = {}
    galleries: dict[Select, list[Select]] = collections.defaultdict(list)
    empty = []
    for name, (probes, gallery, train, _) in protocol.probe_sets.items():
        probe_rows, gallery_rows = (
            np.flatnonzero(labels.fit(s) & tests) for s in (probes, gallery)
        )
        if not len(probe_rows) or len(labels.subjects(gallery_rows)) < 2:
            empty.append(name)
            continue
        if train not in rounds:
            rounds[train] = Round(np.flatnonzero(selection.training(train)), [], {})
        if gallery not in galleries[train]:
            galleries[train].append(gallery)
            rounds[train].galleries.append(gallery_rows)
        rounds[train].trials[name] = Trial(probe_rows, galleries[train].index(gallery))
    require(
        len(labels.subjects(tests)) > 1,
        f"There is one test subject, {some(labels.subjects(tests))}, whom any method would rank "
        "first. Test at least two.",
    )
    require(
        rounds,
        "There are no probes, or no gallery of two subjects. A test subject needs two walks: one "
        "to enrol, and one to probe.",
    )
    if empty:
        what = f"no probes, or no gallery of two subjects, so no figures for {some(empty)}"
        means = "; a mean without them ends in _partial" * bool(protocol.means)
        notes.append(Note("protocol", what + means))
    return list(rounds.values())


def _check_counts(protocol: Protocol, labels: _Labels, rounds: list[Round]) -> None:
    train, probes = rounds[0].train, rounds[0].probes
    gallery = np.concatenate(rounds[0].galleries)
    found = {
        "training walks": len(train),
        "training subjects": len(labels.subjects(train)),
        "gallery subjects": len(labels.subjects(gallery)),
        "probes": len(probes),
    }
    wrong = [
        f"{found[key]} {key}, not {n}" for key, n in protocol.counts.items() if found[key] != n
    ]
    if wrong:
        raise GerfjaxError(
            f"The data gives {'; '.join(wrong)} as published, so its figures would not compare. "
            "Check --split and --pattern, or use --protocol=default for a split of your own."
        )
