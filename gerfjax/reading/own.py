"""Users' own trees, whose layout is told from their shape."""

import collections
import os
import re
from collections.abc import Sequence

import numpy as np

from gerfjax.core.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.core.notes import Note
from gerfjax.reading import frames, images
from gerfjax.reading.energies import is_one_frame
from gerfjax.reading.layout import Found
from gerfjax.reading.leaves import file_kind, masks_of
from gerfjax.reading.masks import one_channel
from gerfjax.reading.names import labels_of
from gerfjax.reading.tree import Folder

FEW_IMAGES, MANY_IMAGES = 5, 16  # in a series: too few for a walk, and too many for its GEIs
_GEI = re.compile(r"(?<![a-z])geis?(?![a-z])", re.IGNORECASE)


def find_own(folders: Sequence[Folder], averaged: bool, fps: float) -> Found:
    """Walks at subject/walk or subject/walk/view, or files named subject_walk in one folder."""
    found, notes = masks_of(folders, averaged)
    full = [leaf for leaf in found if leaf.names]
    if not full:
        return Found([], notes)
    depth = collections.Counter(len(leaf.parts) for leaf in full).most_common(1)[0][0]
    require(depth, f"{full[0].where} is one walk. Give a folder of subject/walk/frames.")
    full = [leaf for leaf in full if len(leaf.parts) == depth]
    wrapper = tuple(os.path.commonprefix([leaf.parts for leaf in full]))  # noqa: RUF071 (of tuples)
    walks = []
    for leaf in found:
        is_inside = leaf.parts[: len(wrapper) - 1] == wrapper[:-1] or not wrapper
        if len(leaf.parts) == depth and (leaf.names or (is_inside and full[0].kind == "frames")):
            walks.append(leaf)
        elif leaf.names:
            notes.append(Note(leaf.where, "left out: not at the depth of the other walks"))
        elif not leaf.folder.names:
            notes.append(Note(leaf.where, "the folder is empty"))
    are_files = all(leaf.parts != leaf.folder.parts for leaf in full)
    try:
        labels, doubt = labels_of([leaf.parts for leaf in walks], are_files)
    except GerfjaxError as error:
        raise GerfjaxError(f"{full[0].where}: {error}") from error
    notes += [Note(full[0].where, doubt)] if doubt else []
    return Found.of([*zip(walks, labels, strict=True)], notes, fps)


def images_are_walks(folders: Sequence[Folder], flag: str | None) -> bool:
    """Whether each image is a whole walk, as a GEI or in pages, and not one of its frames.

    The layout decides. Where it could be either, a sharp mask is a frame; else the user must say.
    """
    if flag:
        return flag != "frames"
    pictured = [(f, names) for f in folders if (names := [*filter(images.is_image, f.names)])]
    others = sum(file_kind(name) in ("video", "stack") for f in folders for name in f.names)
    if others >= sum(len(names) for _, names in pictured):
        return False
    # The folder of the middle image, if they are sorted by the size of their folders.
    pictured.sort(key=lambda pair: len(pair[1]))
    counts = np.cumsum([len(names) for _, names in pictured])
    folder, names = pictured[np.searchsorted(counts, counts[-1] / 2)]
    series = max(frames.series_of(names).values(), key=len, default={})
    shared = os.path.commonprefix([f.parts for f, _ in pictured]) if len(pictured) > 1 else ()  # noqa: RUF071
    depth = len(folder.parts) - len(shared)
    pages = _middle_image(folder, sorted(series.values()) or names)
    if len(pages) > 1 or len(names) < FEW_IMAGES:
        return True
    if (
        (len(series) >= MANY_IMAGES and depth > 1)
        or not pages
        or is_one_frame(one_channel(pages[0]))
    ):
        return False
    is_numbered = frames.consecutive(series) >= (FEW_IMAGES if depth > 1 else MANY_IMAGES)
    require(
        not is_numbered or _GEI.search("/".join((*folder.parts, names[0]))),
        f"{folder.where}: cannot tell whether its {len(names)} grey images are the frames of one "
        "walk, or a GEI each. Give --images=frames or --images=geis.",
    )
    return True


def _middle_image(folder: Folder, names: list[str]) -> list[np.ndarray]:
    """The first two pages of one that can be read."""
    for name in names[len(names) // 2 :][:3]:
        try:
            return images.decode(folder.read(name), most=2).pictures
        except UnusableWalkError:
            continue
    return []
