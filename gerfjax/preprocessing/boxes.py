"""Grey or colour frames with a box around the walker, from a detector that gives no masks."""

import cv2
import numpy as np
from jaxtyping import Real, UInt8
from scipy.signal import savgol_filter

from gerfjax.core.errors import require
from gerfjax.core.walk import Size, Walk
from gerfjax.preprocessing.heading import headings
from gerfjax.preprocessing.period import find_period
from gerfjax.preprocessing.warping import Placed, face_left, warp
from gerfjax.settings import DEFAULT_FPS, DEFAULT_SIZE

MOVED = 15  # grey levels


def walk_from_boxes(
    frames: UInt8[np.ndarray, "frames rows columns *colours"],
    boxes: Real[np.ndarray, "frames 4"],
    fps: float = DEFAULT_FPS,
    size: Size = DEFAULT_SIZE,
) -> Walk:
    """A walk for ``tpg:frames=grey``, from one pass of video and a detector's boxes.

    Its masks only mark what differs from the median frame: enough for the phase and to leave the
    background's flow out, but no silhouettes.

    Args:
        frames: 8-bit, grey or in colour.
        boxes: The walker's (left, top, width, height) in each.
        fps: Frames a second.
        size: The rows and columns of the aligned frames.

    Examples:
        >>> import cv2
        >>> clip = gerfjax.synthetic_walk(1, texture=0, noise=0)
        >>> boxes = np.array([cv2.boundingRect(mask) for mask in clip.masks])
        >>> gerfjax.walk_from_boxes(np.array(clip.grey), boxes).grey.shape[1:]
        (128, 88)
    """
    frames, boxes = np.asarray(frames), np.asarray(boxes, float)
    is_video = frames.dtype == np.uint8 and frames.ndim in (3, 4) and len(frames) > 2
    wanted = "Give three or more 8-bit frames, and one (left, top, width, height) for each."
    require(is_video and boxes.shape == (len(frames), 4), wanted)
    has_extent = np.isfinite(boxes).all() and (boxes[:, 2:] > 1).all()
    require(has_extent, "Every box needs a finite width and height.")
    grey = frames if frames.ndim == 3 else frames[..., :3].mean(3).round().astype(np.uint8)
    scene = np.median(grey[:: max(len(grey) // 25, 1)], axis=0).astype(np.uint8)
    moved = (cv2.threshold(cv2.absdiff(f, scene), MOVED, 255, cv2.THRESH_BINARY)[1] for f in grey)
    masks = [cv2.blur(mask, (3, 3)) for mask in moved]
    # A box's jitter would show as flow of the whole body.
    left, top, width, height = savgol_filter(boxes, min(round(fps) | 1, len(boxes)), 1, axis=0).T
    where, numbers = Placed(left + width / 2, top, height), np.arange(len(frames))
    heading = headings(where.centres, height, numbers, fps)
    bodies, pictures = warp(masks, where, size), warp(list(grey), where, size)
    face_left(bodies, pictures, heading, numbers)
    return Walk(bodies, numbers, fps, find_period(bodies, numbers, fps), size, pictures)
