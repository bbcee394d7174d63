"""The empty scene behind each stretch of a video, and whether the camera holds still."""

import collections
import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from jaxtyping import UInt8

from gerfjax.core.errors import UnusableWalkError

Frame = UInt8[np.ndarray, "rows columns 3"]

STRETCH = 1.0  # seconds of video that share a background
AROUND = 2  # stretches on each side that it is estimated from; short, to follow drift and light
SAMPLES = 4  # frames of each stretch
PANNING = 0.06  # frame widths a second


def with_backgrounds(frames: Iterator[Frame], fps: float) -> Iterator[tuple[list[Frame], Frame]]:
    """Stretches of frames, each with the median of the frames around it. Only those are held."""
    length = max(round(STRETCH * fps), 1)
    window: collections.deque[list[Frame]] = collections.deque(maxlen=2 * AROUND + 1)
    waiting: collections.deque[list[Frame]] = collections.deque()
    panning = []
    while stretch := list(itertools.islice(frames, length)):
        window.append(stretch[:: max(length // SAMPLES, 1)][:SAMPLES])
        waiting.append(stretch)
        panning.append(_camera_speed(stretch[: max(round(fps / 8), 1) + 1], fps) > PANNING)
        if len(window) == window.maxlen:
            _check_camera(panning)
            background = _median([*itertools.chain(*window)])
            while len(waiting) > AROUND:
                yield waiting.popleft(), background
    if waiting:
        _check_camera(panning)
        is_whole = len(panning) == len(waiting)  # a short clip, which needs denser samples
        samples = [*itertools.chain(*(waiting if is_whole else window))]
        background = _median(samples[:: max(len(samples) // 20, 1)])
        yield from ((stretch, background) for stretch in waiting)


def _median(samples: list[Frame]) -> Frame:
    """By bisection on the grey level, a bit at a time: several times quicker than sorting bytes."""
    stack, median = np.stack(samples), np.zeros_like(samples[0])
    for bit in range(7, -1, -1):
        trial = median | np.uint8(1 << bit)
        is_above = np.add.reduce(stack >= trial, 0, np.uint8) > len(stack) // 2
        median |= is_above.view(np.uint8) << bit
    return median


def _camera_speed(frames: list[Frame], fps: float) -> float:
    """The median motion of a grid of points, in frame widths a second."""
    if len(frames) < 2:
        return 0.0
    first, last = (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in (frames[0], frames[-1]))
    across, down = np.meshgrid(np.linspace(0.06, 0.94, 9), np.linspace(0.1, 0.9, 5))
    grid = np.column_stack([across.ravel(), down.ravel()])
    points = (grid * first.shape[::-1]).astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        first, last, points, None, winSize=(11, 11), maxLevel=2
    )
    shift = np.median((moved - points) * found.reshape(-1, 1), axis=0)
    # Before a plain wall the points follow the walker, so the shift must also fit most pixels.
    move = np.column_stack([np.eye(2), shift])
    followed = cv2.warpAffine(first, move, first.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    changes = (cv2.blur(cv2.absdiff(image, last), (5, 5)) for image in (followed, first))
    with_shift, without = map(np.median, changes)
    if with_shift >= 0.7 * without:
        return 0.0
    return float(np.hypot(*shift)) / first.shape[1] * fps / (len(frames) - 1)


def _check_camera(panning: list[bool]) -> None:
    if np.mean(panning) > 0.5:
        raise UnusableWalkError(
            "the camera moves; record from a tripod, or give masks from your own segmenter"
        )
