"""The empty scene behind each stretch of a video.

It is the median of the frames nearby in time, each without what moves in it. Someone who walks at
the camera hides the same pixels for long, so those come from further off in time, or are filled in.
"""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Int, UInt8

from gerfjax.core.walk import Frame, Picture
from gerfjax.preprocessing.body import SMALLEST_BODY, bodies_in, window_of
from gerfjax.preprocessing.camera_motion import Pose, Posed, grey_of, moved_by, posed

SAMPLES = 4  # frames a second that backgrounds are made from
NEAR, FAR = 2, 8  # seconds on each side; the first is short, to follow drift and light
FEWEST = 3  # sightings of a pixel that make a median
STAYS = 0.85  # of a cover that the next one shares
MOVED = 14  # grey levels


class Sample(NamedTuple):
    """A frame, and where something moves in it."""

    picture: Frame
    pose: Pose
    cover: Picture


class Stretch(NamedTuple):
    """A second of video, with the samples from around it."""

    frames: list[Posed]
    near: list[Sample]
    far: list[Sample]


def stretches(frames: Iterator[Frame], fps: float) -> Iterator[Stretch]:
    """The video a second at a time. Only the seconds up to `FAR` ahead are held."""
    batches = _sampled(posed(frames, max(round(fps / SAMPLES), 1)))
    samples: collections.deque[Sample] = collections.deque(maxlen=(2 * FAR + 1) * SAMPLES)
    waiting: collections.deque[list[Posed]] = collections.deque()

    def oldest() -> Stretch:
        far, span = list(samples), (2 * NEAR + 1) * SAMPLES
        start = max(min(len(far) - len(waiting) - NEAR * SAMPLES, len(far) - span), 0)
        own = [waiting.popleft() for _ in range(min(SAMPLES, len(waiting)))]
        return Stretch([*itertools.chain(*own)], far[start : start + span], far)

    for batch, sample in batches:
        samples.append(sample)
        waiting.append(batch)
        if len(waiting) == (FAR + 1) * SAMPLES:
            yield oldest()
    while waiting:
        yield oldest()


def _sampled(batches: Iterator[list[Posed]]) -> Iterator[tuple[list[Posed], Sample]]:
    """The first frame of each batch, compared with that of the next. The last looks back."""
    previous = None
    for batch, following in itertools.pairwise(itertools.chain(batches, [[]])):
        other = following[0] if following else previous or batch[-1]
        yield batch, Sample(*batch[0], _cover(batch[0], other))
        previous = batch[0]


def _cover(own: Posed, other: Posed) -> Picture:
    """A wide outline around the largest thing that moves between two frames."""
    first, move = grey_of(own.picture), np.linalg.inv(own.pose) @ other.pose
    second = moved_by(grey_of(other.picture), move, first.shape)
    is_shared = moved_by(np.ones_like(first), move, first.shape, outside=0) > 0
    difference = cv2.blur(np.subtract(first, second, dtype=np.float32), (3, 3))
    difference = np.abs(difference - np.median(difference[::7, ::7]))  # the exposure may change
    limit = max(MOVED, 5 * float(np.median(difference[::7, ::7])))
    inside = cv2.erode(is_shared.view(np.uint8), np.ones((5, 5), np.uint8))
    moved, cover = (difference > limit).view(np.uint8) & inside, np.zeros_like(first)
    # From the front only slivers of the outline move, so they are joined before they are sized.
    joined = cv2.dilate(moved, np.ones((len(first) // 12 | 1, len(first) // 24 | 1), np.uint8))
    for box, _ in bodies_in(joined, SMALLEST_BODY * min(first.shape))[:1]:
        if box[2] < 0.7 * first.shape[1]:  # wider is a change of light or of scene
            hull = cv2.convexHull(cv2.findNonZero(joined[window_of(box)]))
            cv2.fillConvexPoly(cover[window_of(box)], hull, 1)
    return cover


def backgrounds(stretch: Stretch) -> list[Frame] | Frame:
    """The empty scene: one for all the frames or, if the camera moves, one for each."""
    shape, poses = stretch.frames[0].picture.shape, np.array([one.pose for one in stretch.frames])
    is_steady = (poses == poses[0]).all()
    to_middle = np.linalg.inv(poses[len(poses) // 2])
    corners = np.array([[0, shape[1]], [0, shape[0]], [1, 1]])
    travel = np.abs(to_middle @ poses @ corners - corners).max()
    margin = 0 if is_steady else int(min(travel + 2, shape[1] / 2))
    to_canvas = np.array([[1, 0, margin], [0, 1, margin], [0, 0, 1]]) @ to_middle
    canvas = shape[0] + 2 * margin, shape[1] + 2 * margin
    scene = _scene(stretch, to_canvas, canvas)
    if is_steady:
        return scene
    return [moved_by(scene, np.linalg.inv(to_canvas @ pose), shape) for pose in poses]


def _scene(stretch: Stretch, to_canvas: Pose, shape: tuple[int, int]) -> Frame:
    def covers(samples: Sequence[Sample]) -> UInt8[np.ndarray, "samples rows columns"]:
        """0 where a sample shows the scene, 1 under what moves, and more past its edge."""
        return _steadied([moved_by(s.cover, to_canvas @ s.pose, shape, 255) for s in samples])

    def pictures(samples: Sequence[Sample]) -> UInt8[np.ndarray, "samples rows columns 3"]:
        return np.stack([moved_by(s.picture, to_canvas @ s.pose, shape) for s in samples])

    near = covers(stretch.near)
    scene, sightings = median(pictures(stretch.near), near == 0)
    is_hidden = (sightings < FEWEST) & (near == 1).any(0)
    if not is_hidden.any():
        return scene
    left, top, width, height = cv2.boundingRect(is_hidden.view(np.uint8))
    box = np.s_[..., top : top + height, left : left + width]
    is_clear = covers(stretch.far)[box] == 0
    best = np.argsort(-(is_clear & is_hidden[box]).sum((1, 2)), kind="stable")[: len(near)]
    shown = pictures([stretch.far[at] for at in best])[:, top : top + height, left : left + width]
    patch, sightings = median(shown, is_clear[best])
    scene[box[1:]][is_hidden[box]] = patch[is_hidden[box]]
    is_hidden[box] &= sightings == 0
    if is_hidden.any():
        return cv2.inpaint(scene, is_hidden.view(np.uint8), 3, cv2.INPAINT_TELEA)
    return scene


def _steadied(covers: list[Picture]) -> UInt8[np.ndarray, "samples rows columns"]:
    """Joins covers that stay put: a head may not move for a moment, and is there all the same."""
    stack, few = np.stack(covers), np.stack([cover[::4, ::4] == 1 for cover in covers])
    areas, shared = few.sum((1, 2)), (few[1:] & few[:-1]).sum((1, 2))
    staying = np.flatnonzero(shared > STAYS * np.minimum(areas[1:], areas[:-1]))
    for _ in range(2):
        before = stack.copy() if len(staying) else stack
        for at in staying.tolist():
            stack[at] |= before[at + 1] == 1
            stack[at + 1] |= before[at] == 1
    return stack


def median(
    stack: UInt8[np.ndarray, "samples rows columns 3"],
    counts: Bool[np.ndarray, "samples rows columns"],
) -> tuple[Frame, Int[np.ndarray, "rows columns"]]:
    """Of the samples that count at each pixel, and how many those are. It overwrites `stack`.

    By bisection on the level, a bit at a time, which is several times quicker than sorting bytes.
    """
    for sample, count in zip(stack, counts, strict=True):
        cv2.subtract(sample, sample, sample, (~count).view(np.uint8))
    sightings = np.add.reduce(counts, 0, np.uint8)
    half, middle = np.repeat(sightings[..., None] // 2, 3, 2), np.zeros_like(stack[0])
    for bit in range(7, -1, -1):
        is_above = np.add.reduce(stack >= middle | np.uint8(1 << bit), 0, np.uint8) > half
        middle |= is_above.view(np.uint8) << bit
    return middle, sightings.astype(int)
