"""Registration and size normalisation: from masks as recorded to a `Walk`."""

import dataclasses
from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.notes import Kind, Note
from gerfjax.core.walk import Clip, Picture, Pictures, Size, Walk, spans
from gerfjax.preprocessing.body import body_boxes
from gerfjax.preprocessing.heading import headings
from gerfjax.preprocessing.period import find_period
from gerfjax.preprocessing.quality import judged
from gerfjax.preprocessing.warping import Placed, face_left, warp
from gerfjax.settings import DEFAULT_SIZE

SHOULDERS = 0.25  # of the height. Centring on what is above keeps bags from moving the body.
BORDER = 0.01  # of the frame. Segmenters leave a blank margin, so a cut body stops short of it.
MIN_HEIGHT = 16  # pixels


def align(clip: Clip, size: Size = DEFAULT_SIZE) -> Walk:
    """Scales each body to one height, centres its head and shoulders, and faces it left.

    Blank frames, bodies cut by the frame's edge and ruined shapes are left out, with a note.

    Args:
        clip: The masks as recorded.
        size: The rows and columns of the aligned frames.

    Examples:
        >>> gerfjax.align(gerfjax.synthetic_walk(1), (64, 44)).frames.shape[1:]
        (64, 44)
    """
    if clip.averaged:
        frames = _fit_energy(clip.masks[0], size)[None]
        return Walk(frames, np.zeros(1, int), size=size, averaged=True, short=clip.short)
    numbers = np.arange(len(clip.masks)) if clip.numbers is None else clip.numbers
    shapes = np.array([mask.shape for mask in clip.masks])
    bodies: Sequence[Picture] | Pictures
    if is_cropped := _is_cropped(clip.masks):
        bodies = np.asarray(clip.masks) if (shapes == shapes[0]).all() else clip.masks
        boxes = np.hstack([np.zeros_like(shapes), shapes[:, ::-1]])
        faults = {"blank": ~_any_body(bodies)}
    else:
        masks = clip.masks if clip.segmented else _hardened(clip.masks)
        boxes = body_boxes(masks, clip.segmented)
        pairs = zip(masks, boxes.tolist(), strict=True)
        bodies = [mask[y : y + h, x : x + w] for mask, (x, y, w, h) in pairs]
        faults = _faults(boxes, shapes)
    kept = _unmarked(faults)
    centres, tops, heights = np.zeros(len(bodies)), boxes[:, 1], boxes[:, 3]
    centres[kept] = _head_centres(_chosen(bodies, kept))
    places = boxes[:, 0] + centres
    heading = headings(places[kept], heights[kept], numbers[kept], clip.fps)
    if heading is not None:
        faults["standing or turning"] = np.isin(np.arange(len(bodies)), kept[heading == 0])
        kept, heading = _unmarked(faults), heading[heading != 0]
    rows = int(min(size[0], heights[kept].max()) if is_cropped else size[0])
    shape = rows, round(rows * size[1] / size[0])
    in_boxes = Placed(centres[kept], 0 * tops[kept], heights[kept])
    frames = warp(_chosen(bodies, kept), in_boxes, shape)
    grey = None
    if clip.grey is not None:
        in_scene = Placed(places[kept], tops[kept], heights[kept])
        grey = warp(_chosen(clip.grey, kept), in_scene, shape)
    face_left(frames, grey, heading, numbers[kept])
    notes = tuple(
        Note("", f"frames left out, {reason}: {spans(numbers[marked])}", Kind.ROUTINE)
        for reason, marked in faults.items()
        if marked.any()
    )
    walk = judged(Walk(frames, numbers[kept], clip.fps, None, size, grey, notes=clip.notes + notes))
    period = find_period(walk.frames, walk.numbers, walk.fps)
    if clip.segmented and heading is None and period is None:
        raise UnusableWalkError("nobody walks across the scene")
    return dataclasses.replace(walk, period=period)


def _hardened(masks: Sequence[Picture] | Pictures) -> Sequence[Picture] | Pictures:
    """Soft edges cut at half height, so that their faint fringe does not make the body taller."""
    samples = masks[:: max(len(masks) // 4, 1)]
    if not any(cv2.countNonZero(cv2.inRange(mask, 1, 127)) for mask in samples):
        return masks
    return [cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1] for mask in masks]


def _chosen(
    images: Sequence[Picture] | Pictures, kept: Int[np.ndarray, " kept"]
) -> Sequence[Picture] | Pictures:
    """A stack stays one, since it is many times quicker to work on than a list."""
    if len(kept) == len(images):
        return images
    return images[kept] if isinstance(images, np.ndarray) else [images[at] for at in kept]


def _unmarked(faults: dict[str, Bool[np.ndarray, " frames"]]) -> Int[np.ndarray, " kept"]:
    kept = np.flatnonzero(~np.any(list(faults.values()), axis=0))
    if not len(kept):
        reasons = " or ".join(reason for reason, marked in faults.items() if marked.any())
        raise UnusableWalkError(f"no frame shows a whole body walking: each is {reasons}")
    return kept


def _is_cropped(masks: Sequence[np.ndarray] | np.ndarray) -> bool:
    """Whether the bodies already fill their frames from top to bottom."""
    samples = masks[:: max(len(masks) // 8, 1)]
    filled = sum(bool(np.count_nonzero(mask[0]) and np.count_nonzero(mask[-1])) for mask in samples)
    return filled > 0 and 4 * filled > 3 * sum(bool(mask.any()) for mask in samples)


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


def _head_centres(bodies: Sequence[Picture] | Pictures) -> Float[np.ndarray, " frames"]:
    """The mean column of the head and shoulders, measured from the left edge of the first pixel."""
    if isinstance(bodies, np.ndarray):
        canvas = bodies[:, : max(round(SHOULDERS * bodies.shape[1]), 1)]
    else:
        bands = [body[: max(round(SHOULDERS * len(body)), 1)] for body in bodies]
        canvas = np.zeros((len(bands), *np.max([band.shape for band in bands], 0)), np.uint8)
        for padded, band in zip(canvas, bands, strict=True):
            padded[: len(band), : band.shape[1]] = band
    tops = canvas.sum(1, np.uint32)
    for headless in np.flatnonzero(~tops.any(1)).tolist():
        tops[headless, : bodies[headless].shape[1]] = bodies[headless].sum(0)
    return tops @ (np.arange(tops.shape[1]) + 0.5) / tops.sum(1)


def _fit_energy(image: UInt8[np.ndarray, "height width"], size: Size) -> Picture:
    """A ready GEI at `size`, about its own middle, without stretching it."""
    if image.shape == size:
        return image
    height, width = image.shape
    margin = round((width * size[0] / height - size[1]) / 2)
    method = cv2.INTER_AREA if height > size[0] else cv2.INTER_LINEAR
    scaled = cv2.resize(image, (max(size[1] + 2 * margin, 2), size[0]), interpolation=method)
    padded = np.pad(scaled, ((0, 0), (size[1], size[1])))
    start = (padded.shape[1] - size[1]) // 2
    return padded[:, start : start + size[1]]
