"""From a video to the passes of one walker, streaming."""

import math
from collections.abc import Iterator

import numpy as np

from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.notes import Kind, Note
from gerfjax.core.progress import track
from gerfjax.core.walk import Clip, Size, Video, Walk, spans
from gerfjax.preprocessing.alignment import align
from gerfjax.preprocessing.body import Box
from gerfjax.preprocessing.quality import judged
from gerfjax.preprocessing.segmentation import Segmented, segmented_frames
from gerfjax.preprocessing.walkers import Pass, of_one_walker
from gerfjax.settings import DEFAULT_SIZE

MAX_GAP, SHORTEST, LONGEST = 0.2, 0.6, 20.0  # seconds, of one appearance
CROWDED = 0.3  # seconds of a second person that spoil an appearance
JUMP = 0.5  # body heights from one frame to the next: a cut, or someone else
MOST_FRAMES = 5000  # kept of one video
NOBODY = (
    "nobody walks across the scene with the whole body in view; on a treadmill, or if the camera "
    "moves fast, try --segmenter=pose"
)


def appearances(video: Video) -> Iterator[Clip | Note]:
    """Each stretch with someone in view, or a note on why it is left out."""
    shown: dict[int, Segmented] = {}
    frames = track(segmented_frames(video), "Frames", math.ceil(video.seconds * video.fps))
    for number, frame in enumerate(frames, video.first):
        if shown:
            last = next(reversed(shown))
            has_jumped = frame is not None and _apart(frame.box, shown[last].box) > JUMP
            has_left = number - last - (frame is not None) > MAX_GAP * video.fps
            if has_jumped or has_left or len(shown) >= LONGEST * video.fps:
                yield _appearance(shown, video.fps)
                shown = {}
        if frame:
            shown[number] = frame
    if shown:
        yield _appearance(shown, video.fps)


def _apart(first: Box, second: Box) -> float:
    """The room between two boxes, side to side, in the taller one's heights."""
    room = max(first[0] - second[0] - second[2], second[0] - first[0] - first[2])
    return room / max(first[3], second[3])


def _appearance(shown: dict[int, Segmented], fps: float) -> Clip | Note:
    when = f"frames {min(shown)}–{max(shown)}"
    masks, greys, _, crowded = zip(*shown.values(), strict=True)
    if sum(crowded) > min(CROWDED * fps, len(shown) / 2):
        return Note(when, "two people are in view at once; record one at a time")
    if len(shown) < SHORTEST * fps:
        return Note(when, "something shows too briefly to be a walk", Kind.ROUTINE)
    return Clip(masks, fps, np.array(list(shown)), greys, segmented=True)


def video_walk(video: Video, size: Size = DEFAULT_SIZE) -> Walk:
    """One person's passes as one walk, a run for each. Of a long video, passes are kept evenly."""
    kept: list[Pass] = []
    notes: list[Note] = []
    found, every, ruined = 0, 1, None
    for clip in appearances(video):
        if isinstance(clip, Note):
            notes.append(clip)
            continue
        when = f"frames {spans(np.array(clip.numbers))}"
        try:
            walk = align(clip, size)
        except UnusableWalkError as error:
            notes.append(Note(when, str(error), Kind.ROUTINE))
            continue
        if walk.quality and walk.quality.fault:
            notes.append(Note(when, f"left out: {walk.quality.fault}", Kind.ROUTINE))
            ruined = walk if ruined is None or len(walk.frames) > len(ruined.frames) else ruined
            continue
        notes += walk.notes
        if found % every == 0:
            kept.append(Pass.of(clip, walk))
        found += 1
        if sum(len(one.walk.frames) for one in kept) > MOST_FRAMES:
            kept, every = kept[::2], 2 * every
    reasons = [note.what for note in notes if not note.routine]
    if ruined and not reasons and all(one.walk.is_short for one in kept):
        return ruined
    if not kept:
        raise UnusableWalkError(reasons[0] if reasons else NOBODY)
    if every > 1:
        notes.append(Note("", f"one in {every} of its {found} passes is used, which is ample"))
    walks, doubts = of_one_walker(kept)
    return _join(walks, notes + doubts)


def _join(walks: list[Walk], notes: list[Note]) -> Walk:
    frames, numbers, grey = (
        np.concatenate([getattr(walk, name) for walk in walks])
        for name in ("frames", "numbers", "grey")
    )
    periods = sorted(walk.period for walk in walks if walk.period)
    period = periods[len(periods) // 2] if periods else None
    fps, size = walks[0].fps, walks[0].size
    return judged(Walk(frames, numbers, fps, period, size, grey, notes=tuple(notes)))
