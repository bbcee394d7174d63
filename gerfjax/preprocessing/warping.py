"""Cutting bodies out of frames at one height and centre, and facing them left."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Int, UInt8

from gerfjax.core.walk import Numbers, Picture, Pictures, Size, Walk, runs_of
from gerfjax.preprocessing.heading import feet_head_right
from gerfjax.preprocessing.period import find_period


class Placed(NamedTuple):
    """Where the body is in each image, in pixels from its top left corner."""

    centres: Float[np.ndarray, " frames"]
    tops: Float[np.ndarray, " frames"]
    heights: Float[np.ndarray, " frames"]


def warp(images: list[Picture], where: Placed, shape: Size) -> Pictures:
    """Each image's body, cut out at one height about its centre."""
    is_stack = {image.shape for image in images} == {(shape[0], images[0].shape[1])}
    if is_stack and (where.heights == shape[0]).all() and not where.tops.any():
        return _shift(np.stack(images), where.centres - shape[1] / 2, shape[1])
    out = np.empty((len(images), *shape), np.uint8)
    # Bilinear sampling would skip pixels of a large body, so average blocks of them first.
    widths = [image.shape[1] for image in images]
    shrinks = np.clip(where.heights // shape[0], 1, widths).astype(int)
    scales = where.heights / shrinks / shape[0]
    maps = np.zeros((len(images), 2, 3))
    maps[:, 0, 0] = maps[:, 1, 1] = scales
    maps[:, 0, 2] = where.centres / shrinks + scales * (0.5 - shape[1] / 2) - 0.5
    maps[:, 1, 2] = where.tops / shrinks + scales / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for image, matrix, shrink, frame in zip(images, maps, shrinks.tolist(), out, strict=True):
        if shrink > 1:
            image = cv2.resize(image, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)
        cv2.warpAffine(image, matrix, shape[::-1], frame, flags)
    return out


def _shift(
    frames: UInt8[np.ndarray, "frames rows width"],
    lefts: Float[np.ndarray, " frames"],
    columns: int,
) -> Pictures:
    """`warp` for frames at the right height already, all at once and several times quicker."""
    whole, part = np.divmod(np.rint(256 * lefts).astype(int), 256)
    windows = np.zeros((*frames.shape[:2], columns + 1), np.uint16)
    for start in np.unique(whole).tolist():
        first = max(start, 0)
        last = max(min(start + columns + 1, frames.shape[2]), first)
        moved = whole == start
        windows[moved, :, first - start : last - start] = frames[moved, :, first:last]
    share = part.astype(np.uint16)[:, None]
    flat = windows.reshape(len(frames), -1)
    flat[:, :-1] = (flat[:, :-1] * (256 - share) + flat[:, 1:] * share + 128) >> 8
    return windows[..., :-1].astype(np.uint8)


def walk_of(
    frames: Pictures,
    grey: Pictures | None,
    heading: Int[np.ndarray, " frames"] | None,
    numbers: Numbers,
    fps: float,
    size: Size,
) -> Walk:
    """Mirrors, in place, the frames that head right. Without headings, the feet tell."""
    runs = runs_of(numbers)
    if heading is None:
        heading = np.full(len(frames), int(feet_head_right(frames, numbers)))
    for stack in (frames,) if grey is None else (frames, grey):
        if len(rightward := stack[heading > 0]):
            mirrored = cv2.flip(rightward.reshape(-1, stack.shape[2]), 1)
            stack[heading > 0] = mirrored.reshape(rightward.shape)
    period = find_period(frames[max(runs, key=lambda run: run.stop - run.start)], fps)
    return Walk(frames, numbers, fps, period, size, grey)
