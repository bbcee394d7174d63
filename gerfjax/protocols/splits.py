"""Who trains and who is tested, where a split file or the default rule says so."""

import collections
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gerfjax.core.errors import first_few, require
from gerfjax.core.walk import Label, Recording, natural_order
from gerfjax.protocols.leaks import LeakError
from gerfjax.protocols.protocol import Names, ProbeSet, Protocol, Select, cross_view_means, table_of
from gerfjax.reading.text import read_json


class Split(NamedTuple):
    """The subjects who train, and those who are tested."""

    train: Names
    test: Names


def _lists(source: str | Path | Mapping[str, Any]) -> tuple[str | Path, dict[str, Any]]:
    """What messages call a split, and its lists by their names in capitals."""
    path = "The split" if isinstance(source, Mapping) else source
    content = source if isinstance(source, Mapping) else read_json(Path(source).expanduser())
    entries = content.items() if isinstance(content, Mapping) else ()
    return path, {key.strip().upper(): value for key, value in entries}


def with_listed_probes(
    recordings: Sequence[Recording], source: str | Path | Mapping[str, Any]
) -> list[Recording]:
    """The walks that a split's PROBE_SET names are probes, and all the others gallery."""
    path, lists = _lists(source)
    names = lists.get("PROBE_SET")
    remedy = "Give the split that comes with the dataset."
    require(names and isinstance(names, list | tuple), f"{path} has no PROBE_SET. {remedy}")
    listed = {str(name).strip().lower() for name in names or ()}
    own = [str(one.label).replace("/", "-").lower() for one in recordings]
    present = {f"{one.label.subject}-".lower() for one in recordings}
    missing = [name for name in listed - {*own} if name[: name.find("-") + 1] in present]
    require(
        not missing,
        f"{path} lists probes that the data lacks, though it has their subjects: "
        f"{first_few(sorted(missing), 3)}. Add those walks, or take them off the list.",
    )
    roles = ("probe" if name in listed else "gallery" for name in own)
    pairs = zip(recordings, roles, strict=True)
    return [one._replace(label=one.label._replace(role=role)) for one, role in pairs]


def read_split(source: str | Path | Mapping[str, Any], subjects: set[str]) -> Split:
    """OpenGait's JSON, with the lists TRAIN_SET and TEST_SET, or such a dict."""
    path, lists = _lists(source)
    by_number = collections.defaultdict(list)
    for subject in subjects:
        by_number[subject.lstrip("0") or "0"].append(subject)

    def name(value: object) -> str:
        is_name = isinstance(value, str | int | float) and not isinstance(value, bool)
        require(is_name, f'{path}: {value!r} is no subject. List names, such as "001".')
        text = value.strip() if isinstance(value, str) else f"{value:.15g}"
        padded = by_number.get(text.lstrip("0") or "0", [])
        return padded[0] if text not in subjects and text.isdigit() and len(padded) == 1 else text

    def names(key: str) -> Names:
        require(
            isinstance(lists.get(key), list | tuple), f"{path} has no list named {key}. Add one."
        )
        return tuple(dict.fromkeys(map(name, lists[key])))

    return Split(names("TRAIN_SET"), names("TEST_SET"))


def default_roles(recordings: Sequence[Recording], split: Split | None) -> list[Recording]:
    """The first third of the subjects train, if there are six. Of each other subject's walks, the
    first half are gallery and the rest probes, unless some are marked with a probe set."""
    walks: dict[str, dict[str, None]] = collections.defaultdict(dict)  # each name once, in order
    for one in recordings:
        walks[one.label.subject][one.label.walk] = None
    halves = {subject: set([*names][: (len(names) + 1) // 2]) for subject, names in walks.items()}
    train = set(split.train if split else list(walks)[: len(walks) // 3 if len(walks) >= 6 else 0])
    any_marked = any(one.label.probe_set for one in recordings)

    def role(label: Label) -> str:
        is_probe = label.probe_set if any_marked else label.walk not in halves[label.subject]
        return "train" if label.subject in train else "probe" if is_probe else "gallery"

    return [one._replace(label=one.label._replace(role=role(one.label))) for one in recordings]


def protocol_of_roles(recordings: Sequence[Recording], summary: str) -> Protocol:
    """A probe set for each name that the probes give, against one gallery or each view's.

    With every view in one gallery, each probe would find its own, and no figure would show how
    badly a method does from another.
    """
    labels = [one.label for one in recordings]
    names = sorted({label.probe_set for label in labels if label.role == "probe"}) or [""]
    unnamed = "all" if len(names) == 1 else "unmarked"
    probes = {name or unnamed: Select(role="probe", probe_set=name) for name in names}
    gallery, train = Select(role="gallery"), Select(role="train")
    if len({label.view for label in labels if label.role != "train"}) < 2:
        return Protocol(
            summary, {name: ProbeSet(one, gallery, train) for name, one in probes.items()}
        )

    def by_view(select: Select) -> dict[str, Select]:
        own = (label for label in labels if label.role == select.role)
        views = {label.view for label in own if select.probe_set in (None, label.probe_set)}
        return {
            view or "none": select._replace(view=view) for view in sorted(views, key=natural_order)
        }

    sets: dict[str, ProbeSet] = {}
    means: dict[str, Names] = {}
    for name, select in probes.items():
        table, prefix = (
            table_of(name, by_view(select), by_view(gallery)),
            f"{name}_" * (name != "all"),
        )
        sets |= table
        means |= cross_view_means(table, f"{prefix}cross_view", f"{prefix}same_view")
    return Protocol(f"{summary}; every view against every view", sets, means=means)


def check_disjoint(split: Split) -> None:
    """Stops if anyone both trains and is tested."""
    if both := sorted(set(split.train) & set(split.test)):
        remedy = "Keep each subject to one of them."
        raise LeakError(f"In both training and test: {first_few(both)}. {remedy}")


def with_test_roles(recordings: list[Recording]) -> list[Recording]:
    """Training walks take the role that the test subjects' walks of the same name all have."""
    known = collections.defaultdict(set)
    for label in (one.label for one in recordings if one.label.role != "train"):
        known[label.walk, label.view].add((label.role, label.probe_set))

    def tested(label: Label) -> Label:
        if len(roles := known[label.walk, label.view]) != 1:
            return label
        ((role, probe_set),) = roles
        return label._replace(role=role, probe_set=probe_set)

    return [one._replace(label=tested(one.label)) for one in recordings]
