"""A protocol applied to the labels that are there, before any walk is read."""

import collections
import dataclasses
import fnmatch
import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from gerfjax.core.errors import GerfjaxError, first_few, require, unknown
from gerfjax.core.notes import Kind, Note
from gerfjax.core.table import Table
from gerfjax.core.walk import Recording, Recordings, Rows
from gerfjax.protocols.leaks import check_apart
from gerfjax.protocols.protocol import Names, Protocol, Select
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

    @property
    def probes(self) -> Int[np.ndarray, " probes"]:
        """Those of all its trials."""
        return np.unique(np.concatenate([trial.probes for trial in self.trials.values()]))

    def among(self, used: Rows) -> "Round":
        """With its rows counted among those that are used."""
        place = used.searchsorted
        trials = {name: Trial(place(rows), at) for name, (rows, at) in self.trials.items()}
        return Round(place(self.train), [*map(place, self.galleries)], trials)


class Plan(NamedTuple):
    """Which walks a run reads, and which models it fits and scores with them."""

    protocol: Protocol
    walks: Table  # of recordings, and only those that it uses
    rounds: list[Round]
    notes: list[Note]


def with_view(recordings: Recordings, view: str | None) -> list[Recording]:
    """Those from one camera, whose name may be typed without its leading zeros."""
    if view is None:
        return list(recordings)
    views = {one.label.view for one in recordings}
    view = view if view in views else view.zfill(3)
    if view not in views:
        raise unknown("view", view, views - {""})
    return [one for one in recordings if one.label.view == view]


def training_set(
    protocol: Protocol, recordings: Recordings, split: Split | None, view: str | None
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
    check_apart(selection.walks.data, rows, tested, ("training", "test"))
    return Found([selection.walks.data[row] for row in rows], selection.notes)


def make_plan(
    protocol: Protocol, recordings: Recordings, split: Split | None, view: str | None
) -> Plan:
    """A protocol's rounds on these recordings. It stops at a leak or at wrong counts."""
    selection = _select(protocol, recordings, split, view)
    protocol, walks, split, _, tests, notes = selection
    require(
        tests.any(),
        f"The data has none of the protocol's test subjects ({first_few(split.test, 3)}); it has "
        f"{first_few(_subjects_of(walks), 3)}. Give the whole dataset, another --protocol, or a "
        "--split.",
    )
    notes += _absent("test", split.test, walks)
    rounds = _rounds(selection)
    for one in rounds:
        tested = np.concatenate([one.probes, *one.galleries])
        check_disjoint(Split(_subjects_of(walks, one.train), _subjects_of(walks, tested)))
        check_apart(walks.data, one.train, tested, ("training", "test"))
        for probes, gallery in one.trials.values():
            check_apart(walks.data, one.galleries[gallery], probes, ("gallery", "probe"))
    _check_counts(protocol, walks, rounds)
    parts = [rows for one in rounds for rows in (one.train, one.probes, *one.galleries)]
    used = np.unique(np.concatenate(parts))
    rounds = [one.among(used) for one in rounds]
    return Plan(protocol, Table.of_recordings(walks.data[used]), rounds, notes)


def without_absent(plan: Plan, is_absent: Bool[np.ndarray, " walks"]) -> Plan:
    """Without the probes that have no frames, which some copies of a dataset leave out."""

    def present(round_: Round) -> Round:
        trials = ((name, rows[~is_absent[rows]], at) for name, (rows, at) in round_.trials.items())
        return round_._replace(
            trials={name: Trial(rows, at) for name, rows, at in trials if len(rows)}
        )

    rounds = [one for one in map(present, plan.rounds) if one.trials]
    require(rounds, "No probe has any frames. `gerfjax inspect` shows why.")
    return plan._replace(rounds=rounds)


def selected(walks: Table, select: Select) -> Bool[np.ndarray, " walks"]:
    """Which of a table's walks a selection takes."""
    chosen = np.ones(walks.walk_count, bool)
    fixed = {"view": select.view, "role": select.role, "probe_set": select.probe_set}
    for name, value in (fixed | dict(select.where)).items():
        if name not in walks.labels:
            raise unknown("label", name, walks.labels)
        if value is not None:
            chosen &= walks.labels[name] == value
    if select.subjects is not None:
        chosen &= np.isin(walks.subjects, select.subjects)
    if select.walks is None:
        return chosen
    names, named = set(walks.labels["walk"].tolist()), np.zeros_like(chosen)
    for pattern in select.walks:
        fitting = chosen & np.isin(walks.labels["walk"], fnmatch.filter(names, pattern))
        if select.first_only:
            fitting &= ~np.isin(walks.subjects, walks.subjects[named])
        named |= fitting
    return named


def _subjects_of(walks: Table, rows: np.ndarray | slice = slice(None)) -> Names:
    return tuple(np.unique(walks.subjects[rows]).tolist())


class _Selection(NamedTuple):
    """The one decision of who trains and who is tested, which `evaluate` and `fit` share."""

    protocol: Protocol
    walks: Table
    split: Split
    trains: Bool[np.ndarray, " walks"]
    tests: Bool[np.ndarray, " walks"]
    notes: list[Note]

    def training(self, select: Select) -> Bool[np.ndarray, " walks"]:
        return selected(self.walks, select) & self.trains


def _select(
    protocol: Protocol, recordings: Recordings, split: Split | None, view: str | None
) -> _Selection:
    recordings = with_view(recordings, view or protocol.view)
    if view and (view := recordings[0].label.view) != protocol.view:
        protocol = dataclasses.replace(protocol, view=view, published={}, rivals={})
    own_split = protocol.train_subjects, protocol.test_subjects
    if split and protocol.test_subjects and split != own_split:
        summary = "its walks, with the split file's subjects"
        protocol = dataclasses.replace(
            protocol, summary=summary, published={}, rivals={}, caveat=""
        )
    walks = Table.of_recordings(recordings)
    split, notes = _subjects(protocol, walks, split)
    trains = selected(walks, Select(subjects=tuple(set(split.train) - set(protocol.excluded))))
    tests = selected(walks, Select(subjects=split.test))
    return _Selection(protocol, walks, split, trains, tests, notes)


def _subjects(protocol: Protocol, walks: Table, split: Split | None) -> tuple[Split, list[Note]]:
    roles, present, notes = walks.labels["role"], set(_subjects_of(walks)), []
    if split is not None:
        if others := sorted(present - {*split.train, *split.test}):
            what = f"{len(others)} subjects are in neither list: {first_few(others)}"
            notes.append(Note("split", what))
    elif protocol.train_subjects is not None and protocol.test_subjects is not None:
        split = Split(protocol.train_subjects, protocol.test_subjects)
    else:
        require(
            (roles != "").all(),
            "This protocol's subject lists come with the dataset "
            "and are not public. Copy them into "
            'a file like {"TRAIN_SET": ["00001", …], "TEST_SET": […]}, and give it as --split.',
        )
        split = Split(_subjects_of(walks, roles == "train"), _subjects_of(walks, roles != "train"))
    if not protocol.resplit:
        check_disjoint(split)
    notes += _absent("training", split.train, walks)
    notes += [
        Note(f"subject {name}", f"left out of training: {why}")
        for name, why in protocol.excluded.items()
        if name in present and name in split.train
    ]
    return split, notes


def _absent(kind: str, wanted: Names, walks: Table) -> list[Note]:
    if not (missing := sorted(set(wanted) - set(_subjects_of(walks)))):
        return []
    what = f"{len(missing)} of its {len(wanted)} {kind} subjects are not in the data"
    what += f" ({first_few(missing)}); the figures are for the rest"
    return [Note("protocol", what, Kind.PROTOCOL)]


def _rounds(selection: _Selection) -> list[Round]:
    protocol, walks, _, _, tests, notes = selection
    taken_by = functools.cache(functools.partial(selected, walks))
    rounds: dict[Select, Round] = {}
    galleries: dict[Select, list[Select]] = collections.defaultdict(list)
    empty = []
    for name, (probes, gallery, train, _) in protocol.probe_sets.items():
        probe_rows, gallery_rows = (np.flatnonzero(taken_by(s) & tests) for s in (probes, gallery))
        if not len(probe_rows) or len(_subjects_of(walks, gallery_rows)) < 2:
            empty.append(name)
            continue
        if train not in rounds:
            rounds[train] = Round(np.flatnonzero(selection.training(train)), [], {})
        if gallery not in galleries[train]:
            galleries[train].append(gallery)
            rounds[train].galleries.append(gallery_rows)
        rounds[train].trials[name] = Trial(probe_rows, galleries[train].index(gallery))
    tested = _subjects_of(walks, tests)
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
        "training subjects": len(_subjects_of(walks, train)),
        "gallery subjects": len(_subjects_of(walks, gallery)),
        "probes": len(probes),
    }
    published = protocol.counts.items()
    wrong = [f"{found[key]} {key}, not {count}" for key, count in published if found[key] != count]
    if wrong:
        raise GerfjaxError(
            f"The data gives {'; '.join(wrong)} as published, so its figures would not compare. "
            "Check --split and --pattern, or use --protocol=default for a split of your own."
        )
