"""From a video's frames to the walker's mask in each, by any segmenter."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from gerfjax.core.errors import UnusableWalkError, require
from gerfjax.core.registry import SEGMENTERS
from gerfjax.core.step import Step
from gerfjax.core.walk import Frame, Picture, Video
from gerfjax.preprocessing import pose, subtraction  # noqa: F401 (they register themselves)
from gerfjax.preprocessing.body import SMALLEST_BODY, Box, bodies_in, window_of
from gerfjax.preprocessing.camera_motion import grey_of
from gerfjax.reading.masks import as_masks

BLACK = 10  # the highest level in a mask's background, apart from the ripple at its outline


class Segmented(NamedTuple):
    """One frame's mask and picture, and whether a second person is in it."""

    mask: Picture
    grey: Picture
    box: Box
    is_crowded: bool


def segmenter_of(segmenter: Any) -> Step:
    """From a name with any options, a function, or None for the default."""
    return Step.of(SEGMENTERS, segmenter or "background")


def segmented_frames(video: Video) -> Iterator[Segmented | None]:
    """For each frame in order; None if nobody is in it. A video of masks needs no segmenter."""
    step, frames = segmenter_of(video.segmenter), video.frames()
    seconds = iter(lambda: list(itertools.islice(frames, round(video.fps))), [])
    pairs: Iterator[tuple[Frame, Picture]]
    for are_masks, group in itertools.groupby(seconds, _are_masks):
        if are_masks:
            pairs = (pair for second in group for pair in zip(second, _read(second), strict=True))
        else:
            pairs = _paired(step, itertools.chain.from_iterable(group), video.fps)
        yield from itertools.starmap(_walker, pairs)


def _paired(step: Step, frames: Iterator[Frame], fps: float) -> Iterator[tuple[Frame, Picture]]:
    ours, theirs = itertools.tee(frames)
    wanted = f"The segmenter '{step.name}' must give a mask for each frame, of the same size."
    for frame, mask in itertools.zip_longest(ours, step.plugin(theirs, fps)):
        require(frame is not None and np.shape(mask) == frame.shape[:2], wanted)
        yield frame, _two_levels(np.asarray(mask))


def _are_masks(frames: list[Frame]) -> bool:
    """Whether these show a shape on pure black, or nothing. A picture between bars is no shape."""
    for frame in frames[:: max(len(frames) // 3, 1)]:
        is_lit = (functools.reduce(np.maximum, cv2.split(frame)) > BLACK).view(np.uint8)
        lit, (_, _, width, height) = cv2.countNonZero(is_lit), cv2.boundingRect(is_lit)
        fills_its_box = lit > 0.85 * width * height > is_lit.size / 8
        if lit > 0.6 * is_lit.size or fills_its_box:
            return False
    return True


def _read(frames: list[Frame]) -> list[Picture]:
    if any(frame.max() > 3 * BLACK for frame in frames):
        with contextlib.suppress(UnusableWalkError):  # a title, or a fade from black
            return [*map(_two_levels, as_masks(frames, is_lossy=True))]
    return [np.zeros(frame.shape[:2], np.uint8) for frame in frames]


def _two_levels(mask: np.ndarray) -> Picture:
    """1 for the body. The scale may be to 1 or to 255."""
    return (mask > (127 if mask.max() > 127 else 0.5)).view(np.uint8)


def _walker(frame: Frame, mask: Picture) -> Segmented | None:
    if not (bodies := bodies_in(mask, SMALLEST_BODY * min(mask.shape))):
        return None
    (box, area), alone = bodies[0], np.zeros_like(mask)
    alone[window_of(box)] = 255 * mask[window_of(box)]
    is_crowded = any(other[3] > 0.6 * box[3] and size > 0.4 * area for other, size in bodies[1:])
    return Segmented(alone, grey_of(frame), box, is_crowded)
