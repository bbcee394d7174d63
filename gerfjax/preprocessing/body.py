"""Telling the body, which may be in pieces, from specks elsewhere in a mask."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np

if TYPE_CHECKING:
    from jaxtyping import UInt8

Box = tuple[int, int, int, int]  # left, top, width, height

PIECE = 0.012  # of the largest piece's box: anything smaller is a speck
REACH = 0.15  # of the body's height: how far a head or a foot may lie from the rest


def body_box(
    mask: UInt8[np.ndarray, "rows columns"], is_clean: bool = False
) -> tuple[UInt8[np.ndarray, "h w"], Box]:
    """The body cut out of `mask`, and where it was. The box is empty if the mask is."""
    left, top, width, height = cv2.boundingRect(mask)
    crop = mask[top : top + height, left : left + width]
    if is_clean or not width:
        return crop, (left, top, width, height)
    contours, _ = cv2.findContours(crop, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if len(contours) == 1:
        return crop, (left, top, width, height)
    x, y, width, height = join_pieces([cv2.boundingRect(contour) for contour in contours])
    return crop[y : y + height, x : x + width], (left + x, top + y, width, height)


def join_pieces(pieces: list[Box], stacked: float = REACH) -> Box:
    """The box of the largest piece, grown over the sizeable pieces near it.

    `stacked` is the reach straight up and down.
    """
    first, *others = sorted(pieces, key=lambda box: -box[2] * box[3])
    left, top, right, bottom = first[0], first[1], first[0] + first[2], first[1] + first[3]
    others = [box for box in others if box[2] * box[3] >= PIECE * first[2] * first[3]]
    for x, y, width, height in others * 2:  # again, for pieces that only another brings in reach
        aside, above = max(x - right, left - x - width), max(y - bottom, top - y - height)
        if max(aside, above) <= (stacked if left < x + width / 2 < right else REACH) * (
            bottom - top
        ):
            left, top = min(left, x), min(top, y)
            right, bottom = max(right, x + width), max(bottom, y + height)
    return left, top, right - left, bottom - top
