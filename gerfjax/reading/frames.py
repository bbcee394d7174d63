"""A folder of numbered images, or the pages of one, as a clip."""

import collections
import decimal
import itertools
import re
from collections.abc import Callable, Sequence

import numpy as np

from gerfjax.core.errors import UnusableWalkError, first_few
from gerfjax.core.notes import Kind, Note
from gerfjax.core.walk import Clip, natural_order
from gerfjax.reading import images, modalities
from gerfjax.reading.masks import as_masks

Series = dict[int, str]  # names by their numbers

SHORTEST_SERIES = 10  # frames of each, for a folder to hold several walks
_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)")
_TIMESTAMP = re.compile(r"(1[0-9]{9,18})(?:\.([0-9]{1,9}))?\.\w+")  # since 1970, in any unit
_LOSSY = (".jpg", ".jpeg", ".webp")


def series_of(names: Sequence[str]) -> dict[str, Series]:
    """Images by the last number in their names, under what the names say besides."""
    found: dict[str, Series] = collections.defaultdict(dict)
    for name in sorted(names, key=lambda name: (name.lower().endswith(_LOSSY), len(name))):
        if match := _LAST_NUMBER.fullmatch(name.rpartition(".")[0]):
            stem = f"{match[1].rstrip()} {match[3]}".strip(" -_.").lower()
            found[stem].setdefault(int(match[2]), name)
    return found


def consecutive(series: Series) -> int:
    """How many frames it has, if they are numbered one after another as a rule; else 1."""
    steps = sum(number + 1 in series for number in series)
    return len(series) if 2 * steps >= len(series) - 1 else 1


def walks_among(names: Sequence[str]) -> dict[str, list[str]]:
    """The images of each walk in a folder. Usually that is one, under the name ``""``."""
    found = series_of(names)
    long = [stem for stem, series in found.items() if consecutive(series) >= SHORTEST_SERIES]
    wanted = modalities.masks_among(long)
    if len(wanted) < 2:
        return {"": list(names)}
    return {found[stem][min(found[stem])][: len(stem)]: [*found[stem].values()] for stem in wanted}


def read_frames(
    names: Sequence[str], read: Callable[[str], bytes], fps: float, span: range | None = None
) -> Clip:
    """The frames among `names`, in the order of their numbers, or those numbered within `span`."""
    if len(names) == 1 and len((pages := images.decode(read(names[0]))).pictures) > 1:
        return paged_clip(pages, fps, span)
    numbered, notes = _number(names)
    numbered = {n: name for n, name in numbered.items() if span is None or n in span}
    images.check_size(len(numbered), 1)
    numbers = sorted(numbered)
    step = int(np.gcd.reduce(np.diff(numbers))) or 1 if len(numbers) > 2 else 1
    gaps = [f"{a}–{b}" for a, b in itertools.pairwise(numbers) if b - a > step]
    if gaps:
        notes.append(Note("", f"gap in frame numbers between {first_few(gaps)}"))
    if step > 1:
        notes.append(Note("", f"frame numbers step by {step}; taken as consecutive at {fps:g} fps"))
    pictures, kept, is_lossy, problem = [], [], False, ""
    for number in numbers:
        try:
            pages = images.decode(read(numbered[number]), most=2)
        except UnusableWalkError as error:
            notes.append(Note(numbered[number], f"frame left out: {(problem := str(error))}"))
            continue
        if len(pages.pictures) > 1:
            raise UnusableWalkError(
                f"{numbered[number]} has several pages; give it alone, as a walk"
            )
        images.check_size(len(numbers), 1, pages.pictures[0].nbytes)
        pictures += pages.pictures
        kept.append(number // step)
        is_lossy |= pages.is_lossy
    if not pictures:
        raise UnusableWalkError(f"none of its {len(numbers)} images can be read: {problem}")
    return Clip(as_masks(pictures, is_lossy), fps, np.array(kept), notes=tuple(notes))


def paged_clip(pages: images.Pages, fps: float, span: range | None) -> Clip:
    """A multi-page TIFF or an animation, which has a rate of its own."""
    pictures = within(pages.pictures, span)
    images.check_size(len(pictures), 1)
    return Clip(as_masks(pictures, pages.is_lossy), pages.fps or fps)


def within(
    frames: Sequence[np.ndarray] | np.ndarray, span: range | None
) -> Sequence[np.ndarray] | np.ndarray:
    """Those of one file's frames, counted from 1."""
    return frames[max(span.start - 1, 0) : span.stop - 1] if span else frames


def _number(names: Sequence[str]) -> tuple[Series, list[Note]]:
    """The longest series of masks. Images named unlike it are strays, or other modalities."""
    if len(names) > 1 and all(times := [*map(_TIMESTAMP.fullmatch, names)]):
        seconds = [decimal.Decimal(f"{time[1]}.{time[2] or 0}") for time in times if time]
        return dict(enumerate(name for _, name in sorted(zip(seconds, names, strict=True)))), []
    found = series_of(names)
    longest = max(map(len, found.values()), default=0)
    long = [stem for stem, series in found.items() if 2 * len(series) > longest]
    frames = max((found[stem] for stem in modalities.masks_among(long)), key=len, default={})
    is_series = len(frames) >= SHORTEST_SERIES and consecutive(frames) > 1
    if not is_series and 2 * len(frames) <= len(names):  # no common numbering: go by the names
        return dict(enumerate(sorted(names, key=natural_order))), []
    strays = sorted(set(names) - set(frames.values()))
    if len(strays) >= SHORTEST_SERIES:
        what = f"{len(strays)} images beside the masks are left out, such as {strays[0]}"
        return frames, [Note("", what, Kind.ROUTINE)]
    return frames, [Note(name, "image left out: not numbered like the frames") for name in strays]
