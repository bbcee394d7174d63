"""Telling the body, which may be in pieces, from specks elsewhere in a mask."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Bool, Int, UInt8

Box = tuple[int, int, int, int]  # left, top, width, height

PIECE = 0.012  # of the largest piece's box: anything smaller is a speck
REACH = 0.15  # of the body's height: how far a head or a foot may lie from the rest
SMALLEST_BODY = 0.15  # of a video frame's shorter side
STACKED = 0.8  # of its height: the gap that clothes like the background can leave in a body


def body_boxes(
    masks: Sequence[UInt8[np.ndarray, "_rows _columns"]] | np.ndarray, is_clean: bool = False
) -> Int[np.ndarray, "frames 4"]:
    """The body's box in each mask; it is empty if the mask is.

    Anything that lies apart from the body leaves empty rows or columns between them. Only such
    frames, which are few, are taken apart into their pieces.
    """
    shadows = np.zeros((len(masks), 2, max(max(mask.shape) for mask in masks)), np.uint8)
    for mask, (columns, rows) in zip(masks, shadows, strict=True):
        np.maximum.reduce(mask, 0, out=columns[: mask.shape[1]])
        starts = np.arange(0, mask.size, mask.shape[1])  # quicker than reducing along an axis
        np.maximum.reduceat(mask.ravel(), starts, out=rows[: mask.shape[0]])
    filled = shadows > 0
    corners = filled.argmax(2)
    extents = (filled.shape[2] - filled[..., ::-1].argmax(2) - corners) * filled.any(2)
    boxes = np.hstack([corners, extents])
    for frame in () if is_clean else np.flatnonzero((filled.sum(2) < extents).any(1)).tolist():
        mask = np.ascontiguousarray(masks[frame])
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes[frame] = join_pieces([cv2.boundingRect(contour) for contour in contours])
    return boxes


def join_pieces(pieces: list[Box], stacked: float = REACH) -> Box:
    """The box of the largest piece, grown over the sizeable pieces near it.

    `stacked` is the reach straight up and down.
    """
    first, *others = sorted(pieces, key=lambda box: -box[2] * box[3])
    left, top, right, bottom = first[0], first[1], first[0] + first[2], first[1] + first[3]
    others = [box for box in others if box[2] * box[3] >= PIECE * first[2] * first[3]]
    for x, y, width, height in others * 2:  # again, for pieces that only another brings in reach
        aside, above = max(x - right, left - x - width), max(y - bottom, top - y - height)
        reach = stacked if left < x + width / 2 < right else REACH
        if max(aside, above) <= reach * (bottom - top):
            left, top = min(left, x), min(top, y)
            right, bottom = max(right, x + width), max(bottom, y + height)
    return left, top, right - left, bottom - top


def bodies_in(mask: UInt8[np.ndarray, "rows columns"], smallest: float) -> list[tuple[Box, int]]:
    """The boxes and areas of up to two groups of pieces that are tall enough, the larger first."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = map(cv2.boundingRect, contours)
    pieces = [box for box in boxes if 3 * box[3] > box[2] or box[3] > smallest / 3]
    bodies: list[tuple[Box, int]] = []
    while pieces and len(bodies) < 2:
        left, _, width, height = box = join_pieces(pieces, STACKED)
        if height < smallest:
            break
        bodies.append((box, cv2.countNonZero(mask[window_of(box)])))
        pieces = [piece for piece in pieces if not left <= piece[0] + piece[2] / 2 <= left + width]
    return sorted(bodies, key=lambda body: -body[1])


def window_of(box: Sequence[int]) -> tuple[slice, slice]:
    """The index of a box's pixels."""
    left, top, width, height = box
    return np.s_[top : top + height, left : left + width]


def joined(
    region: Bool[np.ndarray, "rows columns"], patch: Bool[np.ndarray, "rows columns"]
) -> Bool[np.ndarray, "rows columns"]:
    """The patch, with all of the region that touches it, such as thin limbs."""
    count, parts = cv2.connectedComponents(region.view(np.uint8))
    touches = np.bincount(parts[patch], minlength=count) > 0
    return (touches[parts] & region) | patch
