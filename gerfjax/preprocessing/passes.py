"""From a video to the passes of one walker, streaming."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from gerfjax.core import parallel
from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.notes import Kind, Note
from gerfjax.core.progress import track
from gerfjax.core.walk import Clip, Size, Video, Walk, spans
from gerfjax.preprocessing.alignment import align
from gerfjax.preprocessing.background import STRETCH, with_backgrounds
from gerfjax.preprocessing.segmentation import Scene, Segmented, segment
from gerfjax.settings import DEFAULT_SIZE

MAX_GAP, SHORTEST, LONGEST = 0.2, 0.6, 20.0  # seconds, of one appearance
CROWDED = 0.3  # seconds of a second person that spoil an appearance
AREA_SPREAD = 0.4
MOST_FRAMES = 5000  # kept of one video


def appearances(video: Video, refine: bool = True) -> Iterator[Clip | Note]:
    """Each stretch with someone in view, or a note on why it is left out."""
    shown: dict[int, Segmented] = {}
    ending = [Segmented(None, np.empty(0))] * (math.ceil(MAX_GAP * video.fps) + 1)
    frames = itertools.chain(segmented_frames(video, refine), ending)
    for number, frame in enumerate(frames, video.first):
        if frame.mask is not None:
            shown[number] = frame
        has_left = shown and number - next(reversed(shown)) > MAX_GAP * video.fps
        if has_left or len(shown) >= LONGEST * video.fps:
            when = f"frames {min(shown)}–{max(shown)}"
            masks, greys, crowded = zip(*shown.values(), strict=True)
            if sum(crowded) > CROWDED * video.fps:
                yield Note(when, "two people are in view at once; record one at a time")
            elif len(shown) >= SHORTEST * video.fps:
                yield Clip(masks, video.fps, np.array(list(shown)), greys, segmented=True)
            else:
                yield Note(when, "something shows too briefly to be a walk", Kind.ROUTINE)
            shown = {}


def segmented_frames(video: Video, refine: bool) -> Iterator[Segmented]:
    """Every frame's mask, in order, worked out a stretch at a time on every core."""

    def work(stretch: tuple[list[np.ndarray], np.ndarray]) -> list[Segmented]:
        frames, background = stretch
        return [*map(functools.partial(segment, scene=Scene.of(background), refine=refine), frames)]

    scenes = with_backgrounds(video.frames(), video.fps)
    stretches = parallel.ordered_map(work, scenes, min(parallel.cores(), 8))
    tracked = track(stretches, "Seconds of video", math.ceil(video.seconds / STRETCH))
    return itertools.chain.from_iterable(tracked)


def video_walk(video: Video, size: Size = DEFAULT_SIZE, refine: bool = True) -> Walk:
    """All the passes as one walk, a run for each. Of a long video, passes are kept evenly."""
    kept: list[Walk] = []
    notes: list[Note] = []
    found, every = 0, 1
    for clip in appearances(video, refine):
        if isinstance(clip, Note):
            notes.append(clip)
            continue
        try:
            walk = align(clip, size)
        except UnusableWalkError as error:
            notes.append(Note(f"frames {spans(np.array(clip.numbers))}", str(error), Kind.ROUTINE))
            continue
        notes += walk.notes
        if found % every == 0:
            kept.append(walk)
        found += 1
        if sum(len(walk.frames) for walk in kept) > MOST_FRAMES:
            kept, every = kept[::2], 2 * every
    if not kept:
        reasons = [note.what for note in notes if not note.routine]
        nobody = "nobody walks across the scene with the whole body in view"
        raise UnusableWalkError(reasons[0] if reasons else nobody)
    if every > 1:
        notes.append(Note("", f"one in {every} of its {found} passes is used, which is ample"))
    return _join(kept, notes)


def _join(walks: list[Walk], notes: list[Note]) -> Walk:
    """Frames whose upper body is far off its usual area are faults of segmentation."""
    frames, numbers, grey = (
        np.concatenate([getattr(walk, name) for walk in walks])
        for name in ("frames", "numbers", "grey")
    )
    areas = frames[:, : frames.shape[1] // 2].sum((1, 2), np.int64)
    usual = np.sort(areas)[len(areas) // 2]
    if not (is_sound := np.abs(areas - usual) <= AREA_SPREAD * usual).all():
        what = f"frames left out, badly segmented: {spans(numbers[~is_sound])}"
        notes.append(Note("", what, Kind.ROUTINE))
    periods = sorted(walk.period for walk in walks if walk.period)
    period = periods[len(periods) // 2] if periods else None
    frames, numbers, grey = frames[is_sound], numbers[is_sound], grey[is_sound]
    return Walk(frames, numbers, walks[0].fps, period, walks[0].size, grey, notes=tuple(notes))
