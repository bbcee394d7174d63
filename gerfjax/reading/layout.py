"""From the files of a tree to labelled recordings, by a pattern of their paths."""

import itertools
import logging
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gerfjax.core.errors import GerfjaxError, require, unknown
from gerfjax.core.notes import Kind, Note
from gerfjax.core.walk import LABELS, ROLES, Label, Recording, Size
from gerfjax.reading.leaves import Leaf, masks_of, recording
from gerfjax.reading.tree import Folder
from gerfjax.settings import DEFAULT_SIZE

_KINDS = {"frames": "folder of frames", "image": "image", "stack": "array", "video": "video"}


class Layout(NamedTuple):
    """How a dataset's walks lie on disk.

    A walk is a folder of frames, a file of arrays or a video.

    Attributes:
        pattern: A regular expression for the end of a walk's path, without its suffix. It has the
            group `subject`. Any other group, such as `walk`, `view` or `camera`, is a label too.
        averaged: Whether each walk is one image, a ready GEI.

    Examples:
        >>> gerfjax.Layout("(?P<subject>[0-9]+)/(?P<camera>[a-z]+)/(?P<walk>.+)").averaged
        False
    """

    pattern: str
    averaged: bool = False


class Found(NamedTuple):
    """The walks of some data, not yet read, and notes on what was passed over."""

    recordings: list[Recording]
    notes: list[Note]
    size: Size = DEFAULT_SIZE  # of the templates to make; prepared walks have their own
    layout: str = ""  # how the paths were read, by an example

    @classmethod
    def of(cls, walks: list[tuple[Leaf, Label]], notes: list[Note], fps: float) -> "Found":
        """From each walk's files and label."""
        recordings = [recording(leaf, label, fps) for leaf, label in walks]
        full = (walk for walk in walks if walk[0].names)
        if not (first := min(full, key=lambda walk: walk[1].sort_key(), default=None)):
            return cls([], notes)
        leaf, label = first
        return cls(
            recordings, notes, layout=example(_KINDS[leaf.kind], "/".join(leaf.parts), label)
        )

    def logged(self) -> "Found":
        """Itself, after saying how the layout was read, for runs with no report that would."""
        if self.layout:
            logging.getLogger("gerfjax").info(self.layout)
        return self


def example(kind: str, path: str, label: Label) -> str:
    """The sentence that says how a layout was read."""
    labels = ", ".join(f"{name} {text!r}" for name, text in label.columns.items() if text)
    return f"Each {kind} is a walk: {path!r} is {labels}."


def without_files(folders: list[Folder], pattern: str) -> tuple[list[Folder], list[Note]]:
    """Less the files in whose paths a regular expression is found, with one note on them all."""
    if not pattern:
        return folders, []
    search, kept, count = re.compile(pattern, re.IGNORECASE).search, [], 0
    for folder in folders:
        path = "/".join(("", *folder.parts, ""))
        names = tuple(name for name in folder.names if not search(path + name))
        count += len(folder.names) - len(names)
        if names or not folder.names:
            kept.append(folder._replace(names=names))
    note = Note("dataset", f"{count} files of its other modalities are not read", Kind.ROUTINE)
    return kept, [note] if count else []


def match_layouts(folders: Sequence[Folder], layouts: Sequence[Layout], fps: float) -> Found:
    """The walks of the first layout that finds any, with a note on each that it passes over."""
    for layout in layouts:
        pattern, walks = _compile(layout.pattern), []
        leaves, unread = masks_of(folders, layout.averaged)
        others = []
        for leaf in leaves:
            if match := pattern.search("/".join(leaf.parts)):
                walks.append((leaf, _label(match.groupdict(""))))
            elif leaf.names:
                others.append(Note(leaf.where, "left out: not named like the dataset's walks"))
        if (found := Found.of(walks, others + unread, fps)).recordings:
            return found
    return Found([], masks_of(folders, True)[1])


def _label(groups: dict[str, str]) -> Label:
    subject, walk, view, role, probe_set = (groups.pop(name, "") for name in LABELS)
    if role and role.lower() not in ROLES:
        raise unknown("role", role, ROLES)
    return Label(subject, walk.lower(), view, role.lower(), probe_set, tuple(groups.items()))


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(f"(?:^|/)(?:{pattern})$", re.IGNORECASE)
    except re.error as error:
        raise GerfjaxError(f"The pattern {pattern} is no regular expression: {error}.") from error
    remedy = "Write it like (?P<subject>[^/]+)/(?P<walk>[^/]+)."
    require("subject" in compiled.groupindex, f"The pattern {pattern} has no subject. {remedy}")
    return compiled


def in_order(recordings: Iterable[Recording]) -> list[Recording]:
    """Sorted by label, so that no figure depends on how the files were packed."""
    ordered = sorted(recordings, key=lambda one: one.label.sort_key())
    for first, second in itertools.pairwise(ordered):
        if first.label[: len(LABELS)] == second.label[: len(LABELS)]:
            both = f"Two walks are both {first.label}: {first.where}, {second.where}"
            raise GerfjaxError(f"{both}. Remove one, or give the folder of one copy.")
    return ordered
