"""What flows from files to features: a `Recording` loads a `Clip`, aligned into a `Walk`."""

from __future__ import annotations

import dataclasses
import itertools
import logging
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gerfjax.settings import DEFAULT_FPS, DEFAULT_SIZE

if TYPE_CHECKING:
    from jaxtyping import Int, UInt8

Size = tuple[int, int]  # rows, columns
STILL = "no gait cycle: the clip is still, or its motion does not repeat"
MAX_FRAMES = 20_000  # in one walk


class Note(NamedTuple):
    """Something left out or doubted. Routine notes are saved but not printed one by one."""

    where: str
    what: str
    routine: bool = False
    bias: bool = False  # it puts the figures in doubt, so every output shows it


def log_notes(notes: Sequence[Note], rest: str, most: int = 10) -> None:
    """Warns of the first few that are not routine. `rest` says where all of them are."""
    serious = [note for note in notes if not note.routine]
    for note in serious[:most]:
        logging.getLogger("gerfjax").warning("%s: %s", note.where, note.what)
    if hidden := len(notes) - len(serious[:most]):
        routine = len(notes) - len(serious)
        message = "%d notes are not shown, %d of them on blank or partial frames: see %s"
        logging.getLogger("gerfjax").warning(message, hidden, routine, rest)


@dataclasses.dataclass(frozen=True)
class Clip:
    """Masks as they were recorded, 0 for background and up to 255 for the body."""

    masks: Sequence[UInt8[np.ndarray, "rows columns"]] | UInt8[np.ndarray, "frames rows columns"]
    fps: float = DEFAULT_FPS
    numbers: Int[np.ndarray, " frames"] | None = None  # frame numbers; by default 0, 1, 2, …
    grey: Sequence[UInt8[np.ndarray, "rows columns"]] | None = None
    averaged: bool = False  # the only mask is a ready GEI
    short: bool = False  # and it was averaged over less than a cycle
    segmented: bool = False  # by us, from video: free of specks, but a still shape may be a flaw
    notes: tuple[Note, ...] = ()


class Video(NamedTuple):
    """Colour frames that are decoded as they are asked for."""

    frames: Callable[[], Iterator[UInt8[np.ndarray, "rows columns 3"]]]
    fps: float
    first: int  # the number of the first frame
    seconds: float  # 0 if unknown


@dataclasses.dataclass(frozen=True)
class Walk:
    """Silhouettes of one person, scaled to one height, centred and walking to the left.

    Frames that came already aligned keep their height, which may be below that of `size`.
    """

    frames: UInt8[np.ndarray, "frames rows columns"]
    numbers: Int[np.ndarray, " frames"]
    fps: float = DEFAULT_FPS
    period: float | None = None  # frames in a cycle of two steps
    size: Size = DEFAULT_SIZE  # of the image templates to make from it
    grey: UInt8[np.ndarray, "frames rows columns"] | None = None
    averaged: bool = False
    short: bool = False
    notes: tuple[Note, ...] = ()

    @property
    def runs(self) -> list[slice]:
        """The stretches of consecutive frames: the passes of a video, or either side of a gap."""
        return runs_of(self.numbers)

    def at_size(self, size: Size) -> Walk:
        """For templates of another size. Columns are added or cut, so that nothing is stretched."""
        _, rows, columns = self.frames.shape
        extra = round((rows * size[1] / size[0] - columns) / 2)  # on each side

        def refitted(stack: np.ndarray) -> np.ndarray:
            if extra <= 0:
                return stack[:, :, -extra : columns + extra]
            return np.pad(stack, ((0, 0), (0, 0), (extra, extra)))

        grey = None if self.grey is None else refitted(self.grey)
        return dataclasses.replace(self, frames=refitted(self.frames), grey=grey, size=size)

    @property
    def is_short(self) -> bool:
        """Whether it holds less than one gait cycle. Without a period, a cycle is one second."""
        return self.short if self.averaged else len(self.frames) < round(self.period or self.fps)

    @property
    def flaw(self) -> str | None:
        """Why nobody should be recognised by it. A walk from video was at least seen to travel."""
        if self.is_short:
            return f"{len(self.frames)} usable frames are less than a gait cycle; record more steps"
        if self.period is None and not self.averaged and self.grey is None:
            return STILL
        return None


class Label(NamedTuple):
    subject: str
    walk: str
    view: str = ""
    role: str = ""  # train, gallery or probe, where the data says so itself
    probe_set: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, (self.subject, self.walk, self.view)))

    def sort_key(self) -> tuple[Any, ...]:
        return tuple(map(natural_order, (self.subject, self.walk, self.view)))


class Source(NamedTuple):
    """Where a recording's frames lie, which shows if two recordings share any."""

    path: str
    frames: range = range(sys.maxsize)


class Recording(NamedTuple):
    """A labelled walk that has been found but not yet read."""

    label: Label
    where: str
    load: Callable[[], Clip | Video | Walk]
    source: Source | None = None  # None for walks that are drawn, or in memory


def runs_of(numbers: Int[np.ndarray, " frames"]) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(numbers) != 1) + 1).tolist(), len(numbers)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def spans(numbers: Int[np.ndarray, " frames"]) -> str:
    ends = ((numbers[run][0], numbers[run][-1]) for run in runs_of(numbers))
    return ", ".join(f"{a}" if a == b else f"{a}–{b}" for a, b in ends)


def natural_order(text: str) -> tuple[Any, ...]:
    """Sorts 2 before 10, whatever the letter case."""
    pieces = re.split(r"([0-9]{1,18})", text.lower())
    return tuple(int(piece) if index % 2 else piece for index, piece in enumerate(pieces)), text


def folded_name(name: str) -> str:
    """The same for names that differ only in letter case or spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())
