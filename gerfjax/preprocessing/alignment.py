"""Registration and size normalisation: from masks as recorded to a `Walk`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from gerfjax.errors import UnusableWalkError, some
from gerfjax.preprocessing.body import body_box
from gerfjax.preprocessing.period import find_period
from gerfjax.walk import DEFAULT_SIZE, Clip, Note, Size, Walk, runs_of

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int, UInt8

SHOULDERS = 0.25  # of the height. Centring on what is above keeps bags from moving the body.
BORDER = 0.01  # of the frame. Segmenters leave a blank margin, so a cut body stops short of it.
MIN_HEIGHT = 16  # pixels


def align(clip: Clip, size: Size = DEFAULT_SIZE) -> Walk:
    """Scales each body to one height, centres its head and shoulders, and faces it left.

    Blank frames, bodies cut by the frame's edge and fragments are left out, with a note.
    """
    if clip.averaged:
        frames = _fit_energy(clip.masks[0], size)[None]
        return Walk(frames, np.zeros(1, int), size=size, averaged=True, short=clip.short)
    numbers = np.arange(len(clip.masks)) if clip.numbers is None else clip.numbers
    shapes = np.array([mask.shape for mask in clip.masks])
    if is_cropped := _is_cropped(clip.masks):
        bodies = list(clip.masks)
        boxes = np.hstack([np.zeros_like(shapes), shapes[:, ::-1]])
        faults = {"blank": ~_any_body(clip.masks)}
    else:
        found = [body_box(mask) for mask in clip.masks]
        bodies, boxes = [body for body, _ in found], np.array([box for _, box in found])
        faults = _faults(boxes, shapes)
    kept = np.flatnonzero(~np.any(list(faults.values()), axis=0))
    if not len(kept):
        reasons = " or ".join(reason for reason, marked in faults.items() if marked.any())
        raise UnusableWalkError(f"no frame shows a whole body: each is {reasons}")
    notes = tuple(
        Note("", f"frames left out, {reason}: {_spans(numbers[marked])}", routine=True)
        for reason, marked in faults.items()
        if marked.any()
    )
    bodies, boxes, numbers = [bodies[index] for index in kept], boxes[kept], numbers[kept]
    rows = min(size[0], boxes[:, 3].max()) if is_cropped else size[0]
    shape = (int(rows), round(rows * size[1] / size[0]))
    centres = _head_centres(bodies)
    frames = _warp(bodies, centres, np.zeros(len(kept)), boxes[:, 3], shape)
    grey, places = None, boxes[:, 0] + centres
    if clip.grey is not None:
        grey = _warp([clip.grey[index] for index in kept], places, boxes[:, 1], boxes[:, 3], shape)
    runs = runs_of(numbers)
    if clip.mirror:
        _face_left([frames] if grey is None else [frames, grey], places / boxes[:, 3].mean(), runs)
    period = find_period(frames[max(runs, key=lambda run: run.stop - run.start)], clip.fps)
    return Walk(frames, numbers, clip.fps, period, size, grey, notes=clip.notes + notes)


def _is_cropped(masks: Sequence[np.ndarray] | np.ndarray) -> bool:
    """Whether the bodies already fill their frames from top to bottom."""
    samples = [mask for mask in masks[:: max(len(masks) // 8, 1)] if mask.any()]
    filled = [mask[0].any() and mask[-1].any() for mask in samples]
    return 4 * sum(filled) > 3 * len(filled)


def _any_body(masks: Sequence[np.ndarray] | np.ndarray) -> Bool[np.ndarray, " frames"]:
    if isinstance(masks, np.ndarray):
        return masks.max((1, 2)) > 0
    return np.array([mask.any() for mask in masks])


def _faults(
    boxes: Int[np.ndarray, "frames 4"], shapes: Int[np.ndarray, "frames 2"]
) -> dict[str, Bool[np.ndarray, " frames"]]:
    corner, extent, limits = boxes[:, :2], boxes[:, 2:], shapes[:, ::-1]
    heights = extent[:, 1]
    blank = heights < MIN_HEIGHT
    margin = np.floor(BORDER * limits)
    touches = ((corner <= margin) | (corner + extent >= limits - margin)) & ~blank[:, None]
    # A border that is touched most of the time is the framing, not an entrance.
    cut = (touches & (touches.sum(0) < 0.75 * np.sum(~blank))).any(1)
    whole = np.flatnonzero(~blank & ~cut)
    broken = np.zeros_like(blank)
    if len(whole):
        around = np.clip(np.arange(len(whole))[:, None] + np.arange(-7, 8), 0, len(whole) - 1)
        usual = np.median(heights[whole][around], axis=1)
        broken[whole] = np.abs(heights[whole] - usual) > 0.15 * usual
    return {"blank": blank, "cut by the frame's edge": cut, "of the wrong height": broken}


def _spans(numbers: Int[np.ndarray, " frames"]) -> str:
    ends = ((numbers[run][0], numbers[run][-1]) for run in runs_of(numbers))
    return some((f"{a}" if a == b else f"{a}–{b}" for a, b in ends), most=100)


def _head_centres(bodies: list[UInt8[np.ndarray, "rows columns"]]) -> Float[np.ndarray, " frames"]:
    """The mean column of the head and shoulders, measured from the left edge of the first pixel."""
    tops = np.zeros((len(bodies), max(body.shape[1] for body in bodies)), np.int32)
    for top, body in zip(tops, bodies, strict=True):
        band = body[: max(round(SHOULDERS * len(body)), 1)]
        np.add.reduce(band if band.any() else body, 0, np.int32, top[: body.shape[1]])
    return tops @ (np.arange(tops.shape[1]) + 0.5) / tops.sum(1)


def _warp(
    images: list[UInt8[np.ndarray, "rows columns"]],
    centres: Float[np.ndarray, " frames"],
    tops: Float[np.ndarray, " frames"],
    heights: Int[np.ndarray, " frames"],
    shape: Size,
) -> UInt8[np.ndarray, "frames rows columns"]:
    out = np.empty((len(images), *shape), np.uint8)
    # Bilinear sampling would skip pixels of a large body, so average blocks of them first.
    shrinks = np.maximum(heights // shape[0], 1)
    scales = heights / shrinks / shape[0]
    maps = np.zeros((len(images), 2, 3))
    maps[:, 0, 0] = maps[:, 1, 1] = scales
    maps[:, 0, 2] = centres / shrinks + scales * (0.5 - shape[1] / 2) - 0.5
    maps[:, 1, 2] = tops / shrinks + scales / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for image, matrix, shrink, frame in zip(images, maps, shrinks.tolist(), out, strict=True):
        if 1 < shrink <= image.shape[1]:
            image = cv2.resize(image, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)
        cv2.warpAffine(image, matrix, shape[::-1], frame, flags)
    return out


def _face_left(
    stacks: list[UInt8[np.ndarray, "frames rows columns"]],
    places: Float[np.ndarray, " frames"],
    runs: list[slice],
) -> None:
    """Mirrors, in place, the runs that head right. `places` are columns in body heights."""
    headings = np.array([places[run][-1] - places[run][0] for run in runs])
    if np.abs(headings).max() < 0.4:  # a treadmill, or frames that follow the walker
        headings[:] = sum(_foot_slip(stacks[0][run]) for run in runs)
    else:  # a scrap of a pass goes the way of the nearest longer piece
        sure = np.flatnonzero(np.abs(headings) >= 0.15)
        middles = np.array([run.start + run.stop for run in runs])
        headings = headings[sure[np.abs(middles[:, None] - middles[sure]).argmin(1)]]
    for run, heading in zip(runs, headings, strict=True):
        for stack in stacks if heading > 0 else ():
            stack[run] = cv2.flip(stack[run].reshape(-1, stack.shape[2]), 1).reshape(
                stack[run].shape
            )


def _foot_slip(frames: UInt8[np.ndarray, "frames rows columns"]) -> float:
    """Positive if the foot on the ground slides left under the body, which so heads right."""
    soles = frames[:, -max(frames.shape[1] // 24, 1) :].mean(1, dtype=np.float32)
    shifts = range(1, frames.shape[1] // 16 + 1)
    return sum(
        float(np.sum(soles[:-1, by:] * soles[1:, :-by] - soles[:-1, :-by] * soles[1:, by:]))
        for by in shifts
    )


def _fit_energy(
    image: UInt8[np.ndarray, "height width"], size: Size
) -> UInt8[np.ndarray, "rows columns"]:
    """A ready GEI at `size`, about its own middle, without stretching it."""
    if image.shape == size:
        return image
    height, width = image.shape
    scaled = cv2.resize(
        image,
        (max(2 * round((width * size[0] / height - size[1]) / 2) + size[1], 2), size[0]),
        interpolation=cv2.INTER_AREA if height > size[0] else cv2.INTER_LINEAR,
    )
    padded = np.pad(scaled, ((0, 0), (size[1], size[1])))
    start = (padded.shape[1] - size[1]) // 2
    return padded[:, start : start + size[1]]
