"""Where each frame lies in the scene, for a camera that is held in the hand or slowly pans."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from jaxtyping import Float

from gerfjax.core.walk import Frame, Picture

Pose: TypeAlias = Float[np.ndarray, "3 3"]  # takes a frame's pixels to the scene's

STILL = 0.5  # pixels
SETTLED = 8  # looks without motion, after which the frames between looks are taken to be still
FEWEST_POINTS = 8
_GRID = np.mgrid[0.04:0.96:12j, 0.06:0.94:8j].reshape(2, -1).T


class Posed(NamedTuple):
    """A frame and its place."""

    picture: Frame
    pose: Pose


def posed(frames: Iterator[Frame], step: int) -> Iterator[list[Posed]]:
    """Batches of `step` frames. While the camera is still, only the last of each is looked at."""
    key, pose, quiet = None, np.eye(3), SETTLED
    while batch := list(itertools.islice(frames, step)):
        key = grey_of(batch[0]) if key is None else key
        last = grey_of(batch[-1])
        moved = motion(key, last)
        quiet = quiet + 1 if moved is None else 0
        moves = [motion(key, grey_of(one)) if quiet < SETTLED else None for one in batch[:-1]]
        poses = [pose if move is None else pose @ move for move in (*moves, moved)]
        yield [*map(Posed, batch, poses)]
        if quiet % SETTLED == 0:  # until then, a slow drift adds up and so gets noticed
            key, pose = last, poses[-1]


def grey_of(frame: Frame) -> Picture:
    """Its brightness."""
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)


def motion(first: Picture, second: Picture) -> Pose | None:
    """The shift, turn and zoom from `second` to `first`, if the whole scene clearly has one."""
    points = (_GRID * first.shape[::-1]).astype(np.float32)
    flow = {"winSize": (15, 15), "maxLevel": 3, "minEigThreshold": 2e-4}
    moved, is_found, _ = cv2.calcOpticalFlowPyrLK(first, second, points, None, **flow)
    points, moved = (side[is_found.ravel() > 0] for side in (points, moved))
    still = np.sum(np.hypot(*(moved - points).T) < STILL)
    if len(points) - still < max(FEWEST_POINTS, still):
        return None
    matrix, fits = cv2.estimateAffinePartial2D(moved, points, ransacReprojThreshold=0.7)
    agreeing = points[fits.ravel() > 0] if matrix is not None else points[:0]
    if len(agreeing) < max(FEWEST_POINTS, len(points) / 3, 1.5 * still):
        return None
    # Before a plain wall the only points are the walker's, and those lie close together.
    is_spread = np.subtract(*np.percentile(agreeing[:, 0], [85, 15])) > 0.35 * first.shape[1]
    return np.vstack([matrix, [0, 0, 1]]) if is_spread else None


def moved_by(image: np.ndarray, move: Pose, shape: tuple[int, ...], outside: int = 0) -> np.ndarray:
    """The image with each pixel where `move` takes it, in a frame of `shape`."""
    if image.shape[:2] == shape[:2] and np.allclose(move, np.eye(3), atol=1e-6):
        return image
    return cv2.warpAffine(image, move[:2], (shape[1], shape[0]), borderValue=outside)
