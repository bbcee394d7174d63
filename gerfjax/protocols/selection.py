"""Which walks a selection takes, and which subjects train and are tested."""

import dataclasses
import fnmatch
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from gerfjax.core.errors import first_few, require, unknown
from gerfjax.core.notes import Kind, Note
from gerfjax.core.table import Table
from gerfjax.core.walk import Recording, Recordings, natural_order
from gerfjax.protocols.protocol import Names, ProbeSet, Protocol, Select, cross_view_means, table_of
from gerfjax.protocols.splits import Split, check_disjoint


def with_view(recordings: Recordings, view: str | None) -> list[Recording]:
    """Those from one camera, whose name may be typed without its leading zeros."""
    if view is None:
        return list(recordings)
    views = {one.label.view for one in recordings}
    view = view if view in views else view.zfill(3)
    if view not in views:
        raise unknown("view", view, views - {""})
    return [one for one in recordings if one.label.view == view]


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


def subjects_of(walks: Table, rows: np.ndarray | slice = slice(None)) -> Names:
    """Those of some rows, each once."""
    return tuple(np.unique(walks.subjects[rows]).tolist())


def with_view_tables(protocol: Protocol, tested: Table) -> Protocol:
    """Each probe set as every view against every view, with the table's means under its name."""
    views = sorted(set(tested.labels["view"].tolist()), key=natural_order)
    sets: dict[str, ProbeSet] = {}
    means: dict[str, Names] = {}
    for name, whole in protocol.probe_sets.items():
        sides = ({view: side._replace(view=view) for view in views} for side in whole[:2])
        table = table_of(name, *sides)
        if (selected(tested, whole.probes) & selected(tested, whole.gallery)).any():
            # From its own view, such a walk would find itself.
            table = {key: one for key, one in table.items() if one.probes.view != one.gallery.view}
        for key, cell in table.items():
            sets[key] = whole._replace(probes=cell.probes, gallery=cell.gallery, cell=cell.cell)
        means |= cross_view_means(table, name, f"{name}_same_view")
    return dataclasses.replace(protocol, probe_sets=sets, means=means, by_view=False)


class Selection(NamedTuple):
    """The one decision of who trains and who is tested, which `evaluate` and `fit` share."""

    protocol: Protocol
    walks: Table
    split: Split
    trains: Bool[np.ndarray, " walks"]
    tests: Bool[np.ndarray, " walks"]
    notes: list[Note]

    def training(self, select: Select) -> Bool[np.ndarray, " walks"]:
        """The training subjects' walks that a selection takes."""
        return selected(self.walks, select) & self.trains


def select_subjects(
    protocol: Protocol, recordings: Recordings, split: Split | None, view: str | None
) -> Selection:
    """By the split if there is one, and else by the protocol or the walks' roles."""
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
    return Selection(protocol, walks, split, trains, tests, notes)


def _subjects(protocol: Protocol, walks: Table, split: Split | None) -> tuple[Split, list[Note]]:
    roles, present, notes = walks.labels["role"], set(subjects_of(walks)), []
    if split is not None:
        if others := sorted(present - {*split.train, *split.test, *_distracting(protocol, walks)}):
            what = f"{len(others)} subjects are in neither list: {first_few(others)}"
            notes.append(Note("split", what))
    elif protocol.train_subjects is not None and protocol.test_subjects is not None:
        split = Split(protocol.train_subjects, protocol.test_subjects)
    else:
        require(
            (roles != "").all(),
            "This protocol's subject lists come with the dataset, or with OpenGait. Put them in "
            'a file like {"TRAIN_SET": ["00001", …], "TEST_SET": […]}, and give it as --split.',
        )
        split = Split(subjects_of(walks, roles == "train"), subjects_of(walks, roles != "train"))
    if not protocol.resplit:
        check_disjoint(split)
    notes += absent_subjects("training", split.train, walks)
    notes += [
        Note(f"subject {name}", f"left out of training: {why}")
        for name, why in protocol.excluded.items()
        if name in present and name in split.train
    ]
    return split, notes


def _distracting(protocol: Protocol, walks: Table) -> set[str]:
    selections = {one.distractors for one in protocol.probe_sets.values() if one.distractors}
    return {name for one in selections for name in subjects_of(walks, selected(walks, one))}


def absent_subjects(kind: str, wanted: Names, walks: Table) -> list[Note]:
    """A note on those who are wanted and not in the data."""
    if not (missing := sorted(set(wanted) - set(subjects_of(walks)))):
        return []
    what = f"{len(missing)} of its {len(wanted)} {kind} subjects are not in the data"
    what += f" ({first_few(missing)}); the figures are for the rest"
    return [Note("protocol", what, Kind.PROTOCOL)]
