"""Cutting bodies out of frames at one height and centre, and facing them left."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Int, UInt8
from numpy.lib.stride_tricks import sliding_window_view

from gerfjax.core.walk import Numbers, Picture, Pictures, Size
from gerfjax.preprocessing.heading import feet_head_right

CENTRED = 0.125  # pixels. Moving frames by less would only blur them.


class Placed(NamedTuple):
    """Where the body is in each image, in pixels from its top left corner."""

    centres: Float[np.ndarray, " frames"]
    tops: Float[np.ndarray, " frames"]
    heights: Float[np.ndarray, " frames"]


def warp(
    images: Sequence[Picture] | Pictures, where: Placed, shape: Size
) -> UInt8[np.ndarray, "frames _rows _columns"]:
    """Each image's body, cut out at one height about its centre."""
    is_stack = isinstance(images, np.ndarray) and images.shape[1] == shape[0]
    if is_stack and (where.heights == shape[0]).all() and not where.tops.any():
        return _shift(np.asarray(images), where.centres - shape[1] / 2, shape[1])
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
    if frames.shape[2] == columns and np.abs(lefts).max() < CENTRED:
        return frames.copy()
    whole, part = np.divmod(np.rint(256 * lefts).astype(int), 256)
    before, after = max(-whole.min(), 0), max(whole.max() + columns + 1 - frames.shape[2], 0)
    if before or after:
        frames = np.pad(frames, ((0, 0), (0, 0), (before, after)))
    windows = sliding_window_view(frames, columns + 1, 2)[np.arange(len(frames)), :, before + whole]
    share, flat = part.astype(np.uint16)[:, None], windows.reshape(len(frames), -1)
    blended = flat[:, :-1] * (256 - share)
    blended += flat[:, 1:] * share
    blended += 128
    np.right_shift(blended, 8, out=flat[:, :-1], casting="unsafe")
    return np.ascontiguousarray(flat.reshape(windows.shape)[..., :-1])


def face_left(
    frames: Pictures,
    grey: Pictures | None,
    heading: Int[np.ndarray, " frames"] | None,
    numbers: Numbers,
) -> None:
    """Mirrors, in place, the frames that head right. Without headings, the feet tell."""
    if heading is None:
        heading = np.full(len(frames), int(feet_head_right(frames, numbers)))
    for stack in (frames,) if grey is None else (frames, grey):
        if len(rightward := stack[heading > 0]):
            mirrored = cv2.flip(rightward.reshape(-1, stack.shape[2]), 1)
            stack[heading > 0] = mirrored.reshape(rightward.shape)
