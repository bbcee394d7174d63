"""What flows from files to features: a `Recording` loads a `Clip`, aligned into a `Walk`."""

import dataclasses
import functools
import io
import itertools
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import natsort
import numpy as np
from jaxtyping import Float, Int, UInt8

from gerfjax.core.notes import Note
from gerfjax.settings import DEFAULT_FPS, DEFAULT_SIZE

Size = tuple[int, int]  # rows, columns
Picture: TypeAlias = UInt8[np.ndarray, "_rows _columns"]  # of any size, even within one list
Pictures: TypeAlias = UInt8[np.ndarray, "frames rows columns"]
Frame: TypeAlias = UInt8[np.ndarray, "_rows _columns 3"]  # of video, in RGB
Numbers: TypeAlias = Int[np.ndarray, " frames"]  # each frame's place in its recording
Rows: TypeAlias = Int[np.ndarray, " _rows"]  # of a table
STILL = "no gait cycle: the clip is still, or its motion does not repeat"
LABELS = ("subject", "walk", "view", "role", "probe_set")  # that every walk has, if only blank
ROLES = ("train", "gallery", "probe")
MAX_FRAMES = 20_000  # in one walk


@dataclasses.dataclass(frozen=True)
class Clip:
    """Masks as they were recorded, 0 for background and up to 255 for the body.

    Attributes:
        masks: One for each frame, of any size.
        fps: Frames a second.

    Examples:
        >>> clip = gerfjax.Clip(gerfjax.synthetic_walk(1).masks, fps=25)
        >>> gerfjax.align(clip).frames.shape[1:]
        (128, 88)
    """

    masks: Sequence[Picture] | Pictures
    fps: float = DEFAULT_FPS
    numbers: Numbers | None = None  # frame numbers; by default 0, 1, 2, …
    grey: Sequence[Picture] | None = None
    averaged: bool = False  # the only mask is a ready GEI
    short: bool = False  # and it was averaged over less than a cycle
    segmented: bool = False  # by us, from video, and so free of specks
    notes: tuple[Note, ...] = ()


class Video(NamedTuple):
    """RGB frames that are decoded as they are asked for."""

    frames: Callable[[], Iterator[Frame]]
    fps: float
    first: int  # the number of the first frame
    seconds: float  # 0 if unknown
    segmenter: Any = None  # a plugin or its name; None for background subtraction


class Quality(NamedTuple):
    """How like a whole body a walk's silhouettes are, from 0 to 1. Under ½ is ruined."""

    score: float  # the median over its frames, with those that were left out
    frames: Float[np.ndarray, " frames"]  # of those that it keeps
    fault: str = ""  # why it is ruined


@dataclasses.dataclass(frozen=True)
class Walk:
    """Silhouettes of one person, scaled to one height, centred and walking to the left.

    Attributes:
        frames: 8-bit. Those that came aligned keep their height, which may be under that of `size`.
        numbers: Each frame's place in the recording, which shows any gaps.
        period: Frames in a cycle of two steps, or None if the motion does not repeat.
        quality: `score`, a score for each of the `frames`, and any `fault`. None for a GEI.

    Examples:
        >>> walk = gerfjax.align(gerfjax.synthetic_walk(1))
        >>> 0.8 < walk.period / walk.fps < 1.3
        True
    """

    frames: Pictures
    numbers: Numbers
    fps: float = DEFAULT_FPS
    period: float | None = None  # frames in a cycle of two steps
    size: Size = DEFAULT_SIZE  # of the image templates to make from it
    grey: Pictures | None = None
    averaged: bool = False
    short: bool = False
    notes: tuple[Note, ...] = ()
    quality: Quality | None = None

    @property
    def runs(self) -> list[slice]:
        """The stretches of consecutive frames: the passes of a video, or either side of a gap."""
        return runs_of(self.numbers)

    def at_size(self, size: Size) -> "Walk":
        """For templates of another size. Columns are added or cut, so that nothing is stretched."""
        _, rows, columns = self.frames.shape
        extra = round((rows * size[1] / size[0] - columns) / 2)  # on each side

        def refitted(stack: np.ndarray) -> np.ndarray:
            if extra <= 0:
                return stack[:, :, -extra : columns + extra]
            return np.pad(stack, ((0, 0), (0, 0), (extra, extra)))

        grey = None if self.grey is None else refitted(self.grey)
        return dataclasses.replace(self, frames=refitted(self.frames), grey=grey, size=size)

    def portrait(self) -> Float[np.ndarray, "rows columns"]:
        """The mean frame, for people to look at."""
        return self.frames.mean(0, np.float32)

    def _repr_png_(self) -> bytes:
        """For notebooks: the mean frame, then eight from across the walk."""
        from PIL import Image

        shown = self.frames[:0] if self.averaged else self.frames[:: -(-len(self.frames) // 8)]
        strip = np.hstack([self.portrait().astype(np.uint8), *shown])
        Image.fromarray(strip).save(buffer := io.BytesIO(), "png")
        return buffer.getvalue()

    @property
    def is_short(self) -> bool:
        """Whether it holds less than one gait cycle. Without a period, a cycle is one second."""
        return self.short if self.averaged else len(self.frames) < round(self.period or self.fps)

    @property
    def flaw(self) -> str | None:
        """Why nobody should be recognised by it. A walk from video was at least seen to travel."""
        if self.quality and self.quality.fault:
            return self.quality.fault
        if self.is_short:
            return f"{len(self.frames)} usable frames are less than a gait cycle; record more steps"
        if self.period is None and not self.averaged and self.grey is None:
            return STILL
        return None


class Label(NamedTuple):
    """Whose walk it is, and whatever else is known of it."""

    subject: str
    walk: str
    view: str = ""
    role: str = ""  # train, gallery or probe, where the data says so itself
    probe_set: str = ""
    further: tuple[tuple[str, str], ...] = ()  # any other labels, such as condition or camera

    @classmethod
    def of_json(cls, fields: Sequence[Any]) -> "Label":
        """From an index file, in which its tuples have become lists."""
        label = cls(*fields)
        return label._replace(further=tuple((name, text) for name, text in label.further))

    @property
    def columns(self) -> dict[str, str]:
        """Every label by its name."""
        return dict(self.further) | {name: getattr(self, name) for name in LABELS}

    def __str__(self) -> str:
        return "/".join(filter(None, (self.subject, self.walk, self.view)))

    def sort_key(self) -> tuple[Any, ...]:
        """Orders walks by subject, walk and view, with 2 before 10."""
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
    # For masks that are slow to load: gives a `load` that another process can run, or None.
    portable: Callable[[], Callable[[], Any] | None] | None = None

    def segmented_by(self, segmenter: Any) -> "Recording":
        """The same, with that segmenter if it is a video."""

        def load() -> Clip | Video | Walk:
            loaded = self.load()
            return loaded._replace(segmenter=segmenter) if isinstance(loaded, Video) else loaded

        return self._replace(load=load)


Recordings: TypeAlias = Sequence[Recording] | np.ndarray


def runs_of(numbers: Numbers, gap: float = 0) -> list[slice]:
    """The stretches of rising numbers in which at most `gap` are missing at a time."""
    missing = np.diff(numbers) - 1
    edges = [0, *(np.flatnonzero((missing < 0) | (missing > gap)) + 1).tolist(), len(numbers)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def spans(numbers: Numbers) -> str:
    """Frame numbers as text, such as ``3–9, 12``."""
    ends = ((numbers[run][0], numbers[run][-1]) for run in runs_of(numbers))
    return ", ".join(f"{a}" if a == b else f"{a}–{b}" for a, b in ends)


_by_numbers = natsort.natsort_keygen(alg=natsort.ns.IGNORECASE)


@functools.lru_cache(maxsize=4096)
def natural_order(text: str) -> tuple[Any, ...]:
    """A key that sorts 2 before 10, whatever the letter case."""
    return _by_numbers(text), text


def folded_name(name: str) -> str:
    """The same for names that differ only in letter case or spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())
