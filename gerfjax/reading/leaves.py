"""Which of a tree's files make one walk, and the reading of those."""

import collections
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gerfjax.core.errors import GerfjaxError
from gerfjax.core.notes import Kind, Note
from gerfjax.core.walk import MAX_FRAMES, Clip, Label, Recording, Source, Video
from gerfjax.reading import frames, images, modalities, pickles, stacks
from gerfjax.reading.energies import energy_clip
from gerfjax.reading.tree import Folder

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".vob", ".mxf", ".dv", ".y4m"),
)
TEXT_SUFFIXES = (".txt", ".md", ".csv", ".json", ".xml", ".yaml", ".yml", ".pdf", ".html", ".log")
MOST_SENT_BYTES = 16 << 20  # of one walk's files, to another process


class Leaf(NamedTuple):
    """The files of one walk."""

    parts: tuple[str, ...]
    kind: str  # frames, image (a GEI or pages), stack or video
    folder: Folder
    names: Sequence[str]

    @property
    def where(self) -> str:
        """Its path, for messages."""
        if self.kind != "frames":
            return f"{self.folder.where}/{self.names[0]}"
        return "/".join((self.folder.where, *self.parts[len(self.folder.parts) :]))


def file_kind(name: str) -> str | None:
    """Video, stack or image, by the name's ending; None for anything else."""
    lower = name.lower()
    if lower.endswith(images.SUFFIXES):
        return "image"
    if lower.endswith(stacks.SUFFIXES):
        return "stack"
    return "video" if lower.endswith(VIDEO_SUFFIXES) else None


def leaves(folders: Iterable[Folder], averaged: bool) -> Iterator[Leaf]:
    """Each image is a walk if `averaged`. An empty folder is one too, so that it gets named."""
    for folder in folders:
        kinds = {name: kind for name in folder.names if (kind := file_kind(name))}
        files = {name: kind for name, kind in kinds.items() if averaged or kind != "image"}
        pictures = [name for name in kinds if name not in files]
        if not averaged and (len(pictures) > len(files) or not files):
            for stem, names in frames.walks_among(pictures).items():
                yield Leaf((*folder.parts, stem) if stem else folder.parts, "frames", folder, names)
        only, *others = modalities.masks_among([*files]) or [""]
        for name, kind in files.items():
            stem = name.rpartition(".")[0]
            # As in OpenGait's 090/090.pkl, the name of a folder's only stack may add nothing.
            is_alone = kind == "stack" and name == only and not others and len(folder.parts) > 1
            adds_nothing = is_alone and (
                folder.parts[-1] in stem or modalities.is_only_a_kind(stem)
            )
            yield Leaf(
                folder.parts if adds_nothing else (*folder.parts, stem), kind, folder, [name]
            )


def masks_of(folders: Sequence[Folder], averaged: bool) -> tuple[list[Leaf], list[Note]]:
    """The leaves that can be masks, with a note on each kind of thing that is passed over."""
    found = list(leaves(folders, averaged))
    full = [leaf for leaf in found if leaf.names]
    shared = len(os.path.commonprefix([leaf.folder.parts for leaf in full]))  # noqa: RUF071
    paths = [
        "/".join((*leaf.folder.parts[shared:], *leaf.names[: leaf.kind != "frames"]))
        for leaf in full
    ]
    wanted = set(modalities.masks_among(paths))
    others = [leaf for leaf, path in zip(full, paths, strict=True) if path not in wanted]
    notes = _unread(
        folders, {leaf.folder.where for leaf in full if leaf.kind == "frames"}, averaged
    )
    if others:
        what = f"left out with {len(others) - 1} like it: named as another modality than masks"
        notes.append(Note(others[0].where, what))
    unwanted = {leaf.where for leaf in others}
    return [leaf for leaf in found if leaf.where not in unwanted], notes


def _unread(folders: Sequence[Folder], of_frames: set[str], averaged: bool) -> list[Note]:
    by_type = collections.defaultdict(list)
    for folder in folders:
        uses_images = averaged or folder.where in of_frames
        for name in folder.names:
            if (kind := file_kind(name)) is None or (kind == "image" and not uses_images):
                by_type[Path(name).suffix.lower()].append(f"{folder.where}/{name}")
    broken = (f"{folder.where}/{name}" for folder in folders for name in folder.broken_links)
    notes = [Note(where, "left out: a link to something that is not there") for where in broken]
    for suffix, paths in by_type.items():
        what = f"files of type {suffix or 'unknown'} are not read: {len(paths)} here"
        notes.append(Note(paths[0], what, Kind.ROUTINE if suffix in TEXT_SUFFIXES else Kind.DOUBT))
    return notes


def load_leaf(leaf: Leaf, fps: float, span: range | None = None) -> Clip | Video:
    """`span` picks frames: by the numbers in their names, or counted from 1 within one file."""
    read = leaf.folder.read
    if leaf.kind == "frames":
        return frames.read_frames(leaf.names, read, fps, span)
    (name,) = leaf.names
    if leaf.kind == "image":
        pages = images.decode(read(name))
        is_walk = len(pages.pictures) > 1
        return frames.paged_clip(pages, fps, span) if is_walk else energy_clip(pages.pictures[0])
    if leaf.kind == "stack":
        try:
            return stacks.read_stack(name, read(name), fps, span)
        except pickles.RefusedPickleError as error:
            raise GerfjaxError(f"{leaf.where}: {error}") from error
    from gerfjax.reading.video import open_video  # FFmpeg is slow to load

    return open_video(leaf.folder.path / name if leaf.folder.path else read(name), span)


def recording(leaf: Leaf, label: Label, fps: float) -> Recording:
    """A labelled walk that reads these files when it is loaded."""
    source = Source(real_path(leaf.where) if leaf.folder.path else leaf.where)
    portable = functools.partial(_portable, leaf, fps) if leaf.kind == "frames" else None
    return Recording(label, leaf.where, functools.partial(load_leaf, leaf, fps), source, portable)


def _portable(leaf: Leaf, fps: float) -> Callable[[], Clip] | None:
    """Another process can open files on disk, but must be sent those of an archive."""
    read = leaf.folder.read
    if not leaf.folder.path:
        if len(leaf.names) > MAX_FRAMES:
            return None
        files, size = {}, 0
        for name in leaf.names:
            files[name] = read(name)
            size += len(files[name])
            if size > MOST_SENT_BYTES:
                return None
        read = files.__getitem__
    return functools.partial(frames.read_frames, leaf.names, read, fps)


def real_path(path: str | Path) -> str:
    """One spelling for a place on disk, through links."""
    return os.path.normcase(os.path.realpath(path))
