"""The default segmenter: each frame's difference from the empty scene.

A soft shadow is a smooth dip of the same depth in every colour, and a body has a sharp outline.
Each pixel gives evidence for or against the body, which is then pooled up to the nearest edges,
so that a doubtful pixel follows its patch.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import UInt8

from gerfjax.core import parallel
from gerfjax.core.registry import register_segmenter
from gerfjax.core.walk import Frame, Picture
from gerfjax.preprocessing import shadows
from gerfjax.preprocessing.background import Stretch, backgrounds, stretches
from gerfjax.preprocessing.body import SMALLEST_BODY, bodies_in, window_of
from gerfjax.preprocessing.difference import SQUARE, Difference, Light, Plane, Region, Scene, slopes

CLEAR = 0.10  # the least change that shows someone
FAINT = 0.045  # and the least that counts as a part of them
DEEPEST_SHADOW, DEEPEST_ON_FLOOR = 1.25, 0.66
SHARP = 0.045  # a slope, per pixel, that a soft shadow does not reach
GROUND = 0.13  # the part of a body's height where its shadow on the floor joins it
USUAL_HEIGHT = 110  # pixels, of the window in which distances are as below
POOLING, EDGE = 4000.0, 1.3  # how far evidence spreads, and the step in grey levels that stops it
# The weights of evidence.
SURE, AT_AN_EDGE, SMOOTH_SHADE, PALE_RIM, ON_FLOOR, OUTSIDE = 4.0, 1.25, -0.33, -0.33, -0.7, -0.2


class Clues(NamedTuple):
    """What the busy part of one frame shows."""

    window: tuple[slice, slice]
    evidence: Plane
    ratio: Plane
    wall: Plane
    is_dimmed: Region  # darker, in the same hue
    is_out: Region


@register_segmenter("background")
def background(frames: Iterator[Frame], fps: float) -> Iterator[Picture]:
    """What differs from the empty scene, less shadows. The camera may shake, or pan slowly."""
    each = parallel.ordered_map(_masks_of, stretches(frames, fps), min(parallel.cores(), 8))
    return itertools.chain.from_iterable(each)


def _masks_of(stretch: Stretch) -> list[Picture]:
    empty, pictures = backgrounds(stretch), [frame.picture for frame in stretch.frames]
    scenes = map(_scenes, empty) if isinstance(empty, list) else itertools.repeat(_scenes(empty))
    masks = [np.zeros(picture.shape[:2], np.uint8) for picture in pictures]
    shown = {at: clues for at, clues in enumerate(map(_clues, pictures, scenes)) if clues}
    for (at, clues), pooled in zip(shown.items(), _pooled([*shown.values()]), strict=True):
        _draw_bodies(masks[at], clues, pooled > 0)
    return masks


def _scenes(empty: Frame) -> tuple[Scene, Scene]:
    """Whole, and at a few of its pixels."""
    scene, step = Scene.of(empty), _step(empty)
    return scene, scene.part(np.s_[::step, ::step])


def _step(frame: Frame) -> int:
    return max(min(frame.shape[:2]) // 80, 2)


def _clues(frame: Frame, scenes: tuple[Scene, Scene]) -> Clues | None:
    light = Light.of(frame, scenes[0])
    if not (window := _busy_part(frame, scenes[1], light)):
        return None
    scene = scenes[0].part(window)
    difference = Difference.of(frame[window], scene, light)
    ratio, change = difference.ratio, difference.change(FAINT)
    is_dimmed, edges = (difference.excess < 0) & (difference.tint < 1), slopes(ratio)
    is_sharp = cv2.magnitude(*edges) > SHARP + light.noise / 2
    changed = cv2.morphologyEx((change > 0).view(np.uint8), cv2.MORPH_OPEN, SQUARE[:, :2])
    is_out = shadows.see_through(ratio, edges, scene.grey, is_dimmed & (ratio < -CLEAR), ~is_sharp)
    is_out |= cv2.dilate(changed, SQUARE, iterations=3) == 0
    evidence = _evidence(change, ratio, is_dimmed, is_sharp)
    evidence[is_out] = OUTSIDE
    return Clues(window, evidence, ratio, scene.grey, is_dimmed, is_out)


def _busy_part(frame: Frame, scene: Scene, light: Light) -> tuple[slice, slice] | None:
    """Where any bodies are, from a few of the pixels. Only that part is then worked on."""
    step = _step(frame)
    few = frame[::step].take(np.arange(0, frame.shape[1], step), 1)
    change = Difference.of(few, scene, light).change(CLEAR)
    changed = cv2.morphologyEx((change > 0).view(np.uint8), cv2.MORPH_OPEN, SQUARE[:2, :1])
    if not (bodies := bodies_in(changed, SMALLEST_BODY * min(changed.shape))):
        return None
    boxes = step * np.array([box for box, _ in bodies])
    margin = 2 * step + boxes[:, 3].max() // 8
    left, top = np.maximum(boxes[:, :2].min(0) - margin, 0).tolist()
    right, bottom = ((boxes[:, :2] + boxes[:, 2:]).max(0) + margin).tolist()
    return np.s_[top:bottom, left:right]


def _evidence(change: Plane, ratio: Plane, is_dimmed: Region, is_sharp: Region) -> Plane:
    """What could be shadow counts for the body only near a sharp edge, and elsewhere against it."""
    reach = max(round(1.3 * len(ratio) / USUAL_HEIGHT), 1)
    is_at_edge = cv2.dilate(is_sharp.view(np.uint8), SQUARE, iterations=reach) > 0
    may_be_shadow = is_dimmed & (ratio > -DEEPEST_SHADOW)
    evidence = np.minimum(change, SURE)
    np.minimum(evidence, AT_AN_EDGE, out=evidence, where=may_be_shadow)
    np.minimum(evidence, SMOOTH_SHADE, out=evidence, where=may_be_shadow & ~is_at_edge)
    is_rim = may_be_shadow & (2 * ratio > cv2.erode(ratio, SQUARE, iterations=2))
    evidence += np.float32(PALE_RIM) * is_rim
    floor = slice(round(0.75 * len(ratio)), None)
    evidence[floor] += np.float32(ON_FLOOR) * (
        is_dimmed[floor] & (ratio[floor] > -DEEPEST_ON_FLOOR)
    )
    return evidence


def _pooled(frames: list[Clues]) -> list[Plane]:
    """All side by side in one call, since making the filter costs more than running it."""
    if not frames:
        return []
    rows, columns = np.array([clues.ratio.shape for clues in frames]).T
    lefts = np.cumsum([0, *(columns + 1)])
    places = [*map(window_of, zip(lefts, 0 * rows, columns, rows, strict=False))]
    guide = np.full((rows.max(), lefts[-1]), 255, np.uint8)  # an edge between each two
    evidence = np.zeros(guide.shape, np.float32)
    for clues, place in zip(frames, places, strict=True):
        guide[place] = np.clip(80 * clues.ratio + 160, 0, 240)
        evidence[place] = clues.evidence
    pooled = cv2.ximgproc.fastGlobalSmootherFilter(guide, evidence, POOLING, EDGE)
    return [pooled[place] for place in places]


def _draw_bodies(mask: Picture, clues: Clues, is_body: Region) -> None:
    is_body &= ~clues.is_out
    pixels, across = is_body.view(np.uint8), clues.window[1]
    boxes = [box for box, _ in bodies_in(pixels, SMALLEST_BODY * min(mask.shape))]
    if len(boxes) == 2:
        is_cut = across.start == 0 or across.stop >= mask.shape[1]
        seen = is_body, clues.ratio, clues.wall, clues.is_dimmed
        twin = shadows.twin_on_a_plain_wall(boxes, *seen, is_cut)
        boxes = [box for box in boxes if box != twin]
    for body in map(window_of, boxes):
        mask[clues.window][body] = 255 * _tidy(pixels[body])


def _tidy(body: UInt8[np.ndarray, "height width"]) -> UInt8[np.ndarray, "height width"]:
    """Drops what lies flat on the floor away from the legs: that is shadow, however dark."""
    height = len(body)
    upright = np.ones((round(GROUND * height) | 1, 1), np.uint8)
    legs = cv2.morphologyEx(
        body, cv2.MORPH_OPEN, upright, borderType=cv2.BORDER_CONSTANT, borderValue=0
    )
    reach = np.ones((round(0.08 * height) | 1, round(0.4 * height) | 1), np.uint8)
    around = cv2.dilate(legs, reach)
    around[: round(0.75 * height)] = 1
    return cv2.morphologyEx(body & around, cv2.MORPH_CLOSE, SQUARE)
