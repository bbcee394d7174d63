"""One frame's mask, from its difference to the empty scene.

Differences are logarithms of ratios, in which a shadow is a smooth dip of the same depth in every
colour, and a body has a sharp outline. A pixel that could be either is left to a graph cut, which
joins it to whichever side no sharp edge parts it from.
"""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from gerfjax.preprocessing.body import Box, join_pieces
from gerfjax.preprocessing.graph_cut import graph_cut

_LOG = np.log(np.arange(256, dtype=np.float32) + 20)  # the offset keeps noise in the dark down
_LUMA = np.array([0.114, 0.587, 0.299], np.float32)
_SQUARE = np.ones((3, 3), np.uint8)
CHANGE = 0.10  # the least that counts, unless the noise is higher
DEEPEST_SHADOW = 0.9
TINT = 0.15  # the most that a shadow changes one colour against another
EDGE = 0.03  # a step between neighbours at which their bond is well weakened
BOND, LEAST_BOND = 20.0, 0.2
SHARP = 0.06  # a slope, per pixel, that a soft shadow does not reach
SMALLEST_BODY = 0.15  # of the frame's shorter side
STACKED = 0.8  # of its height: the gap that clothes like the background can leave in a body
GROUND = 0.13  # the part of a body's height where its shadow on the floor joins it


class Scene(NamedTuple):
    """The background in logarithms, with its extremes nearby, which allow a pixel of shake."""

    level: Float[np.ndarray, "rows columns 3"]
    low: Float[np.ndarray, "rows columns"]
    high: Float[np.ndarray, "rows columns"]

    @classmethod
    def of(cls, background: UInt8[np.ndarray, "rows columns 3"]) -> "Scene":
        """From a picture of the empty scene."""
        grey = cv2.LUT(cv2.cvtColor(background, cv2.COLOR_BGR2GRAY), _LOG)
        return cls(cv2.LUT(background, _LOG), cv2.erode(grey, _SQUARE), cv2.dilate(grey, _SQUARE))


class Segmented(NamedTuple):
    """One frame's mask and picture, and whether a second person is in it."""

    mask: UInt8[np.ndarray, "rows columns"] | None  # None if nobody is there
    grey: UInt8[np.ndarray, "rows columns"]
    is_crowded: bool = False


def segment(
    frame: UInt8[np.ndarray, "rows columns 3"], scene: Scene, refine: bool = True
) -> Segmented:
    """The walker's mask in one frame. `refine` settles doubtful pixels by a graph cut."""
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    ratios = cv2.LUT(frame, _LOG) - scene.level
    samples = ratios[2::7, 2::7].reshape(-1, 3)
    gains = np.median(samples, axis=0)  # the camera's exposure and white balance
    noise = 1.48 * np.median(np.abs(samples - gains)[:, 1])
    blue, green, red = (plane - gain for plane, gain in zip(cv2.split(ratios), gains, strict=True))
    ratio = _LUMA[0] * blue + _LUMA[1] * green + _LUMA[2] * red
    level = cv2.LUT(grey, _LOG) - gains @ _LUMA
    excess = level - np.minimum(np.maximum(level, scene.low), scene.high)
    tint = np.maximum(np.abs(cv2.blur(blue - green, (3, 3))), np.abs(cv2.blur(red - green, (3, 3))))
    least = max(CHANGE, 2.5 * noise)
    # Signed so that anything above zero has changed, in units of the least change.
    change = np.maximum(np.abs(excess) / least, tint / (TINT + noise)) - 1
    differs = (change > 0).view(np.uint8)
    changed = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((3, 2), np.uint8))
    smallest = SMALLEST_BODY * min(grey.shape)
    if not _bodies(changed, smallest):
        return Segmented(None, grey)
    if refine:
        may_be_shadow = (excess < 0) & (ratio > -DEEPEST_SHADOW) & (tint < TINT + noise)
        changed = _refine(changed, change, ratio, may_be_shadow)
    if not (bodies := _bodies(changed, smallest)):
        return Segmented(None, grey)
    (left, top, width, height), area = bodies[0]
    mask = np.zeros_like(grey)
    window = np.s_[top : top + height, left : left + width]
    mask[window] = 255 * _tidy(changed[window])
    is_crowded = any(box[3] > 0.6 * height and other > 0.4 * area for box, other in bodies[1:])
    return Segmented(mask, grey, is_crowded)


def _bodies(mask: UInt8[np.ndarray, "rows columns"], smallest: float) -> list[tuple[Box, int]]:
    """The boxes and areas of up to two groups of pieces that are tall enough, the larger first."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = map(cv2.boundingRect, contours)
    pieces = [box for box in boxes if 3 * box[3] > box[2] or box[3] > smallest / 3]
    bodies: list[tuple[Box, int]] = []
    while pieces and len(bodies) < 2:
        left, top, width, height = box = join_pieces(pieces, STACKED)
        if height < smallest:
            break
        bodies.append((box, cv2.countNonZero(mask[top : top + height, left : left + width])))
        pieces = [piece for piece in pieces if not left <= piece[0] + piece[2] / 2 <= left + width]
    return sorted(bodies, key=lambda body: -body[1])


def _refine(
    changed: UInt8[np.ndarray, "rows columns"],
    change: np.ndarray,
    ratio: np.ndarray,
    may_be_shadow: np.ndarray,
) -> UInt8[np.ndarray, "rows columns"]:
    near = cv2.dilate(changed, np.ones((5, 5), np.uint8))
    left, top, width, height = cv2.boundingRect(near)
    window = np.s_[top : top + height, left : left + width]
    ratio, change, may_be_shadow = ratio[window], change[window], may_be_shadow[window]
    # What could be shadow counts for the body only near a sharp edge, and elsewhere against it.
    slope = np.hypot(*(cv2.Sobel(ratio, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
    near_edge = cv2.dilate((slope > SHARP).view(np.uint8), _SQUARE)
    evidence = np.clip(change, -1, np.where(may_be_shadow, np.where(near_edge, 1, -0.2), 3))
    evidence[cv2.erode(((change > 2) & ~may_be_shadow).view(np.uint8), _SQUARE) > 0] = np.inf
    evidence[near[window] == 0] = -np.inf
    edges = (np.diff(ratio, axis=axis) / EDGE for axis in (0, 1))
    down, across = (BOND / (1 + edge**4) + LEAST_BOND for edge in edges)
    refined = np.zeros_like(changed)
    refined[window] = graph_cut(evidence, down, across)
    return refined


def _tidy(body: UInt8[np.ndarray, "height width"]) -> UInt8[np.ndarray, "height width"]:
    """Drops what lies flat on the floor away from the legs: that is shadow, however dark."""
    height = len(body)
    upright = np.ones((round(GROUND * height) | 1, 1), np.uint8)
    legs = cv2.morphologyEx(
        body, cv2.MORPH_OPEN, upright, borderType=cv2.BORDER_CONSTANT, borderValue=0
    )
    reach = np.ones((round(0.08 * height) | 1, round(0.16 * height) | 1), np.uint8)
    around = cv2.dilate(legs, reach)
    around[: round(0.75 * height)] = 1
    return cv2.morphologyEx(body & around, cv2.MORPH_CLOSE, _SQUARE)
