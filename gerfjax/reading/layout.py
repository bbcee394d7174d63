"""From the files of a tree to labelled recordings, by a pattern of their paths."""

import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gerfjax.core.errors import GerfjaxError, require
from gerfjax.core.notes import Note
from gerfjax.core.walk import LABELS, Clip, Label, Recording, Size, Source, Video
from gerfjax.reading import images, pickles
from gerfjax.reading.tree import Folder
from gerfjax.settings import DEFAULT_SIZE

VIDEO_SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv")


class Layout(NamedTuple):
    """How a dataset's walks lie on disk.

    A walk is a folder of frames, a pickle or a video.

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


class Leaf(NamedTuple):
    """The files of one walk."""

    parts: tuple[str, ...]
    kind: str  # frames, gei, pickle or video
    folder: Folder
    name: str = ""  # of its one file, unless it is frames

    @property
    def where(self) -> str:
        """Its path, for messages."""
        return f"{self.folder.where}/{self.name}" if self.name else self.folder.where


class Found(NamedTuple):
    """The walks of some data, not yet read, and notes on what was passed over."""

    recordings: list[Recording]
    notes: list[Note]
    size: Size = DEFAULT_SIZE  # of the templates to make; prepared walks have their own


def file_kind(name: str) -> str | None:
    """Video, pickle or gei, by the name's ending; None for anything else."""
    lower = name.lower()
    if lower.endswith(VIDEO_SUFFIXES):
        return "video"
    return "pickle" if lower.endswith(".pkl") else "gei" if images.is_image(name) else None


def leaves(folders: Iterable[Folder], averaged: bool) -> Iterator[Leaf]:
    """A folder with nothing readable is a walk too, so that an empty one gets named."""
    for folder in folders:
        kinds = {name: kind for name in folder.names if (kind := file_kind(name))}
        files = {name: kind for name, kind in kinds.items() if averaged or kind != "gei"}
        if not averaged and (len(kinds) > len(files) + 1 or not files):
            yield Leaf(folder.parts, "frames", folder)
        for name, kind in files.items():
            stem = name.rpartition(".")[0]
            is_opengait = kind == "pickle" and len(files) == 1 and len(folder.parts) > 1
            names_folder = is_opengait and stem.startswith(folder.parts[-1])
            yield Leaf(folder.parts if names_folder else (*folder.parts, stem), kind, folder, name)


def is_empty(leaf: Leaf) -> bool:
    """Whether it is a folder without images."""
    return leaf.kind == "frames" and not any(map(images.is_image, leaf.folder.names))


def load_leaf(leaf: Leaf, fps: float, span: range | None = None) -> Clip | Video:
    """`span` picks frames: by the numbers in their names, or counted from 1 within one file."""
    if leaf.kind == "frames":
        clip = images.read_frames(leaf.folder.names, leaf.folder.read, fps, span)
    elif leaf.kind == "gei":
        clip = images.energy_clip(images.decode(leaf.folder.read(leaf.name)))
    elif leaf.kind == "pickle":
        data = leaf.folder.read(leaf.name)
        try:
            frames = pickles.load_array(data)
        except pickles.RefusedPickleError as error:
            raise GerfjaxError(f"{leaf.where}: {error}") from error
        wanted = frames[max(span.start - 1, 0) : span.stop - 1] if span else frames
        clip = images.array_clip(wanted, fps)
    else:
        from gerfjax.reading.video import open_video  # FFmpeg is slow to load

        on_disk = leaf.folder.path
        return open_video(on_disk / leaf.name if on_disk else leaf.folder.read(leaf.name), span)
    return clip


def recording(leaf: Leaf, label: Label, fps: float) -> Recording:
    """A labelled walk that reads these files when it is loaded."""
    source = Source(real_path(leaf.where) if leaf.folder.path else leaf.where)
    return Recording(label, leaf.where, functools.partial(load_leaf, leaf, fps), source)


def real_path(path: str | Path) -> str:
    """One spelling for a place on disk, through links."""
    return os.path.normcase(os.path.realpath(path))


def match_layouts(folders: Sequence[Folder], layouts: Sequence[Layout], fps: float) -> Found:
    """The walks of the first layout that finds any, with a note on each that it passes over."""
    for layout in layouts:
        pattern = _compile(layout.pattern)
        found, others, any_files = [], [], False
        for leaf in leaves(folders, layout.averaged):
            if match := pattern.search("/".join(leaf.parts)):
                groups = match.groupdict("")
                subject, walk, view = (groups.pop(name, "") for name in LABELS[:3])
                label = Label(subject, walk.lower(), view, further=tuple(groups.items()))
                found.append(recording(leaf, label, fps))
                any_files |= not is_empty(leaf)
            elif not is_empty(leaf):
                others.append(Note(leaf.where, "left out: not named like the dataset's walks"))
        if any_files:
            return Found(found, others)
    return Found([], [])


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
