"""Users' own trees, whose layout is told from their shape."""

import collections
import itertools
import os
import re
from collections.abc import Sequence

import numpy as np

from gerfjax.core.errors import UnusableWalkError, require
from gerfjax.core.notes import Note
from gerfjax.core.walk import Label
from gerfjax.reading import images
from gerfjax.reading.layout import Found, Leaf, is_empty, leaves, recording
from gerfjax.reading.tree import Folder

Parts = tuple[str, ...]
_VIEW = re.compile(r"\d{3}")


def find_own(folders: Sequence[Folder], fps: float) -> Found:
    """Walks at subject/walk or subject/walk/view, or files named subject_walk in one folder."""
    found = list(leaves(folders, holds_energies(folders)))
    full = [leaf for leaf in found if not is_empty(leaf)]
    if not full:
        return Found([], [])
    depth = collections.Counter(len(leaf.parts) for leaf in full).most_common(1)[0][0]
    full = [leaf for leaf in full if len(leaf.parts) == depth]
    wrapper = tuple(os.path.commonprefix([leaf.parts for leaf in full]))  # noqa: RUF071 (of tuples)
    walks, notes = [], []
    for leaf in found:
        is_inside = leaf.parts[: len(wrapper) - 1] == wrapper[:-1] or not wrapper
        if len(leaf.parts) == depth and (is_inside or not is_empty(leaf)):
            walks.append(leaf)
        elif not is_empty(leaf):
            notes.append(Note(leaf.where, "left out: not at the depth of the other walks"))
        elif not leaf.folder.names:
            notes.append(Note(leaf.where, "the folder is empty"))
    labels = _labels(walks, len(wrapper))
    pairs = zip(walks, labels, strict=True)
    return Found([recording(leaf, label, fps) for leaf, label in pairs], notes)


def holds_energies(folders: Sequence[Folder]) -> bool:
    """Whether the images are GEIs: black around, and mostly grey where a mask would be white."""
    pictured = [(f, names) for f in folders if (names := [*filter(images.is_image, f.names)])]
    pictured.sort(key=lambda pair: -len(pair[1]))
    votes = []
    for folder, names in pictured[:7]:
        for name in names[:: max(len(names) // 3, 1)][:3]:
            try:
                pixels = images.energy_clip(images.decode(folder.read(name))).masks[0]
            except UnusableWalkError:
                votes.append(False)
                continue
            body = pixels[pixels > 0.12 * pixels.max()]
            votes.append(bool(np.mean(body < 0.95 * pixels.max()) > 0.45))
    return 2 * sum(votes) > len(votes)


def _labels(walks: list[Leaf], wrapped: int) -> list[Label]:
    depth = len(walks[0].parts)
    if wrapped >= depth - 1 and all(leaf.name for leaf in walks):
        named = [re.split(r"[-_ ]", leaf.parts[-1], maxsplit=1) for leaf in walks]
        if all(len(pieces) == 2 for pieces in named):
            return [Label(subject, walk) for subject, walk in named]
    require(depth, f"{walks[0].where} is one walk. Give a folder of subject/walk/frames.")
    paths = _without_padding([leaf.parts[min(wrapped, max(depth - 2, 0)) :] for leaf in walks])
    has_view = len(paths[0]) == 3 and all(_VIEW.fullmatch(path[2]) for path in paths)
    require(
        len(paths[0]) <= 2 or has_view,
        f"{walks[0].where}: cannot tell which part of {'/'.join(paths[0])} is the subject. Name a "
        "--dataset, give a manifest, or a --pattern like "
        "'(?P<subject>[^/]+)/(?P<walk>[^/]+/[^/]+)'.",
    )
    return [Label(path[0], (*path, "1")[1], path[2] if has_view else "") for path in paths]


def _without_padding(paths: list[Parts]) -> list[Parts]:
    """Drops levels that tell no walks apart: a doubled folder, or `masks` inside every walk."""
    columns = [names for names, _ in itertools.groupby(zip(*paths, strict=True))]
    if len(columns) < 2:  # subject 1's walk may well be named 1
        return paths
    least = 3 if all(map(_VIEW.fullmatch, columns[-1])) else 2
    for level in range(len(columns) - 1, 0, -1):
        is_shared = len(columns) > least and len(set(columns[level])) == 1
        if is_shared and not columns[level][0].isdigit():
            del columns[level]
    return list(zip(*columns, strict=True))
