"""A protocol as data: who trains, what the gallery is, and what each probe set holds."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Names = tuple[str, ...]
Figures = Mapping[str, Mapping[str, Mapping[str, float]]]  # method → probe set → measure → percent


class Select(NamedTuple):
    """The walks whose labels fit every field that is given.

    Attributes:
        walks: Shell patterns for the walks' names.
        where: Pairs of any other label and its value.

    Examples:
        >>> gerfjax.Select(walks=("nm-0[1-4]",), view="090", where=(("camera", "hall"),)).view
        '090'
    """

    walks: Names | None = None  # shell patterns, such as "bg-*"
    view: str | None = None
    role: str | None = None
    probe_set: str | None = None
    subjects: Names | None = None
    first_only: bool = False  # of `walks`, take just the first pattern that each subject has
    where: tuple[tuple[str, str], ...] = ()  # other labels and their values, such as a camera


class Cell(NamedTuple):
    """A probe set's place in a table, such as probe view against gallery view."""

    table: str
    probe: str
    gallery: str


class Submission(NamedTuple):
    """A file of each probe's nearest gallery walks, for a server that keeps who the probes are."""

    label: str  # that names a probe
    heading: str  # of that column
    ranks: int


class ProbeSet(NamedTuple):
    """Some probes, the gallery that they are searched in, and the walks that train their model.

    Attributes:
        train: Among the training subjects' walks. Probe sets with equal `train` share one model.
        apart_by: A label, such as `camera`. A probe does not meet its own subject's gallery walks
            that share it.
        distractors: Walks that join the gallery, though they are of no test subject.
        submission: Given where the probes' subjects are withheld: a file takes the figures' place.

    Examples:
        >>> coats = gerfjax.ProbeSet(gerfjax.Select(("coat*",)), gerfjax.Select(("plain*",)))
        >>> coats.train == gerfjax.Select()
        True
    """

    probes: Select
    gallery: Select
    train: Select = Select()
    cell: Cell | None = None
    apart_by: str = ""
    distractors: Select | None = None
    submission: Submission | None = None


@dataclasses.dataclass(frozen=True)
class Protocol:
    """Named probe sets, and the subjects who train and who are tested.

    Attributes:
        summary: Printed with every result.
        probe_sets: Each gets a row of figures.

    Examples:
        >>> coats = gerfjax.ProbeSet(gerfjax.Select(("coat*",)), gerfjax.Select(("plain*",)))
        >>> protocol = gerfjax.Protocol("two and two", {"coat": coats}, ("01", "02"), ("03", "04"))
        >>> protocol.test_subjects
        ('03', '04')
    """

    summary: str
    probe_sets: Mapping[str, ProbeSet]
    train_subjects: Names | None = None  # None: a split file or the walks' own roles say
    test_subjects: Names | None = None
    resplit: bool = False  # each probe set selects its own training and test subjects from those
    view: str | None = None  # the one view that it uses, unless another is asked for
    means: Mapping[str, Names] = dataclasses.field(default_factory=dict)  # of probe sets
    excluded: Mapping[str, str] = dataclasses.field(default_factory=dict)  # from training, and why
    counts: Mapping[str, int] = dataclasses.field(default_factory=dict)  # as published; checked
    published: Figures = dataclasses.field(default_factory=dict)
    source: str = ""  # of the published figures
    rivals: Figures = dataclasses.field(default_factory=dict)  # published, of methods that we lack
    skips_absent: bool = False  # a probe with no frames is not counted, where it would be a miss
    caveat: str = ""  # printed with every result
    skips_unmatched: bool = False  # nor is a probe that has no true match to find
    ranks_walks: bool = False  # a rank counts the gallery's walks, and not its subjects
    by_view: bool = False  # each probe set is a table of every view in the data against every view
    lists_probes: bool = False  # the split file's PROBE_SET gives the roles `probe` and `gallery`
    shows: Sequence[str] = ()  # further measures for its tables: rank10, rank20 or minp


def numbered(first: int, last: int, digits: int = 3, step: int = 1) -> Names:
    """Names such as 001, 002, … up to and with `last`."""
    return tuple(str(number).zfill(digits) for number in range(first, last + 1, step))


def table_of(
    table: str, probes: Mapping[str, Select], galleries: Mapping[str, Select]
) -> dict[str, ProbeSet]:
    """Every probe selection against every gallery, under the names that `cell_name` gives."""
    return {
        cell_name(table, row, column): ProbeSet(probe, gallery, cell=Cell(table, row, column))
        for row, probe in probes.items()
        for column, gallery in galleries.items()
    }


def cell_name(table: str, probe: str, gallery: str) -> str:
    """The name of the probe set at one place in a table."""
    return f"{table} {probe} to {gallery}"


def cross_view_means(sets: Mapping[str, ProbeSet], across: str, same: str) -> dict[str, Names]:
    """A table's cells with two views, and those with one, under the name of each mean."""
    is_same = {name: one.probes.view == one.gallery.view for name, one in sets.items()}
    means = {across: False, same: True}
    cells = {mean: [name for name in sets if is_same[name] == means[mean]] for mean in means}
    return {mean: tuple(names) for mean, names in cells.items() if names}


def published(*columns: tuple[str, str], **rows: tuple[float | None, ...]) -> Figures:
    """A paper's table: columns as (probe set, measure), and a row of figures for each method."""
    figures: dict[str, dict[str, dict[str, float]]] = {method: {} for method in rows}
    for method, values in rows.items():
        for (probe_set, measure), value in zip(columns, values, strict=True):
            if value is not None:
                figures[method].setdefault(probe_set, {})[measure] = value
    return figures
