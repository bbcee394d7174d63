"""Frames or people on both sides of a test, which would flatter its figures.

What paths and ranges show stops a run. What only the content shows marks every figure.
"""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from gerfjax.core.errors import GerfjaxError, first_few
from gerfjax.core.notes import Kind, Note
from gerfjax.core.walk import Recordings, Rows, folded_name

BIASED = "the figures are biased"
FEWEST_SHARED = 3  # frames. A segmenter can give one speck of the background in any walk.


class LeakError(GerfjaxError):
    """The same subjects or frames are on both sides of a test."""


def check_apart(recordings: np.ndarray, first: Rows, second: Rows, roles: tuple[str, str]) -> None:
    """Stops if two sets of rows hold the same walk, or overlapping frames of one path."""
    both = " and ".join(roles)
    if len(twice := np.intersect1d(first, second)):
        walks = first_few(recordings[row].label for row in twice)
        cause = f"The protocol's selections overlap: {walks} would be both {both}"
        raise LeakError(f"{cause}. Make them select different walks.")
    by_path = collections.defaultdict(list)
    for row in first.tolist():
        if source := recordings[row].source:
            by_path[source.path].append((recordings[row], source.frames))
    for one in (recordings[row] for row in second.tolist()):
        if not one.source:
            continue
        for other, frames in by_path.get(one.source.path, ()):
            if frames.start < one.source.frames.stop and one.source.frames.start < frames.stop:
                raise LeakError(
                    f"{one.where}: {other.label} and {one.label} share the same frames, as {both}. "
                    "Give them separate recordings, or frame ranges that do not overlap."
                )


def shared_content(recordings: Recordings, hashes: Any, roles: Sequence[str]) -> list[Note]:
    """Notes on walks with frames in common. Those across roles come first."""
    rows = np.repeat(np.arange(len(hashes)), [*map(len, hashes)])
    _, frames, counts = np.unique(np.concatenate(hashes), return_inverse=True, return_counts=True)
    holders = collections.defaultdict(list)
    for at in np.flatnonzero(counts[frames] > 1):
        holders[frames[at]].append(int(rows[at]))
    notes = []
    for group, shared in sorted(collections.Counter(map(tuple, holders.values())).items()):
        is_whole = all(len(hashes[row]) == shared for row in group)
        if shared < FEWEST_SHARED and all(len(hashes[row]) > shared for row in group):
            continue
        what = "duplicate walks" if is_whole else "walks with some identical frames"
        kinds = sorted({roles[row] for row in group} - {"unused"})
        where = first_few(recordings[row].where for row in group)
        if len(kinds) > 1:
            notes.append(Note(where, f"{what} across {' and '.join(kinds)}: {BIASED}", Kind.BIAS))
        else:
            notes.append(Note(where, what))
    return sorted(notes, key=lambda note: note.kind != Kind.BIAS)


def alike_names(recordings: Recordings) -> list[Note]:
    """Notes on subjects who may be one person under two spellings."""
    spellings = collections.defaultdict(list)
    for subject in sorted({one.label.subject for one in recordings}):
        spellings[folded_name(subject)].append(subject)
    what = "subjects' names differ only in case or spacing: if they are one person"
    alike = (names for names in spellings.values() if len(names) > 1)
    return [Note(first_few(names), f"{what}, {BIASED}", Kind.BIAS) for names in alike]
