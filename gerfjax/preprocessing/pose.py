"""A learned segmenter: MediaPipe's pose model, run by LiteRT.

The model needs a square about the body. That comes from its own landmarks in the last frame, from
background subtraction, or from a search. Its masks have no shadows or holes but a blunt outline.
With `combine`, subtraction draws the outline wherever the two agree.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from gerfjax.core.errors import GerfjaxError, require
from gerfjax.core.registry import register_segmenter
from gerfjax.core.walk import Frame, Picture
from gerfjax.preprocessing.body import SMALLEST_BODY, bodies_in, joined
from gerfjax.preprocessing.subtraction import background

SIDE, LANDMARKS = 256, 39  # of the model's input, and in its output
ROOM = 1.35  # the square's side over the body's height
PRESENT = 0.5
SEARCH = 0.3  # seconds between searches, while nobody is followed
RIM = 0.025  # of the body's height: how far the model's outline may be off


class Square(NamedTuple):
    """A part of a frame, by its middle."""

    x: float
    y: float
    side: float


class Sighting(NamedTuple):
    """What the model makes of one square."""

    presence: float
    mask: Picture  # in the whole frame
    square: Square  # that would have fitted the body


@register_segmenter("pose")
def pose(
    frames: Iterator[Frame], fps: float, *, model: Path | None = None, combine: bool = False
) -> Iterator[Picture]:
    """MediaPipe's pose model from a .tflite file, for treadmills and moving cameras."""
    network = _load(model)
    ours, theirs = itertools.tee(frames)
    followed: list[Square] = []
    for number, (frame, moving) in enumerate(zip(ours, background(theirs, fps), strict=True)):
        bodies = bodies_in(moving, SMALLEST_BODY * min(moving.shape))
        squares = [*followed, *(_around(*box) for box, _ in bodies[:1])]
        squares += _everywhere(*moving.shape) if number % max(round(SEARCH * fps), 1) == 0 else []
        sightings = (_look(network, frame, square) for square in squares)
        found = next((one for one in sightings if one.presence > PRESENT), None)
        if found and not followed:  # the first square was a guess
            found = _look(network, frame, found.square)
        followed = [found.square] if found and found.presence > PRESENT else []
        if found and followed:
            # A second person is kept, so that the clip is refused and not followed at random.
            yield (_combined(found, moving) if combine else found.mask) | _others(found, moving)
        else:
            yield moving if combine else np.zeros_like(moving)


def _load(model: Path | None) -> Any:
    require(model, "Name the model's file, as in --segmenter=pose:model=pose_landmark_full.tflite.")
    path = Path(str(model)).expanduser()
    require(path.is_file(), f"{path}: no such file. docs/recognition.md says where the model is.")
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError as error:
        remedy = "Install it with: pip install 'gerfjax[pose]'"
        raise GerfjaxError(f"The segmenter 'pose' needs LiteRT. {remedy}") from error
    wrong = f"{path} is not MediaPipe's pose landmark model. Give pose_landmark_full.tflite."
    try:
        network = Interpreter(str(path))
        network.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise GerfjaxError(wrong) from error
    sizes = {int(np.prod(output["shape"])) for output in network.get_output_details()}
    takes = tuple(network.get_input_details()[0]["shape"])
    require(takes == (1, SIDE, SIDE, 3) and sizes >= {1, 5 * LANDMARKS, SIDE * SIDE}, wrong)
    return network


def _around(left: float, top: float, width: float, height: float) -> Square:
    return Square(left + width / 2, top + height / 2, ROOM * max(height, width))


def _everywhere(rows: int, columns: int) -> list[Square]:
    """Overlapping squares as high as the frame, from the middle outward."""
    count = round(columns / rows)
    places = sorted(range(-count, count + 1), key=abs)
    return [Square(columns / 2 + at * columns / (2 * count + 1), rows / 2, rows) for at in places]


def _look(network: Any, frame: Frame, square: Square) -> Sighting:
    scale, corner = square.side / SIDE, np.array(square[:2]) - square.side / 2
    to_frame = np.column_stack([scale * np.eye(2), corner])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(frame, to_frame, (SIDE, SIDE), None, flags, cv2.BORDER_REPLICATE)
    network.set_tensor(network.get_input_details()[0]["index"], crop[None] / np.float32(255))
    network.invoke()
    outputs = (network.get_tensor(one["index"]) for one in network.get_output_details())
    by_size = {output.size: output for output in outputs}
    logits: Float[np.ndarray, "rows columns"] = by_size[SIDE * SIDE].reshape(SIDE, SIDE)
    in_frame = cv2.warpAffine(logits.clip(-6, 6), to_frame, frame.shape[1::-1], borderValue=-6)
    # Two further landmarks mark the middle of the hips, and a circle from there around the body.
    hips, crown = by_size[5 * LANDMARKS].reshape(LANDMARKS, 5)[33:35, :2] * scale + corner
    fitted = Square(float(hips[0]), float(hips[1]), max(2.5 * float(np.hypot(*(crown - hips))), 16))
    return Sighting(by_size[1].item(), (in_frame > 0).view(np.uint8) * np.uint8(255), fitted)


def _combined(found: Sighting, moving: Picture) -> Picture:
    """The model's mask alone, if subtraction has missed the walker or taken in the scene."""
    width = 2 * max(round(RIM * found.square.side / ROOM), 1) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    inner, outer = cv2.erode(found.mask, disc), cv2.dilate(found.mask, disc)
    area, shared, near = map(cv2.countNonZero, (found.mask, moving & found.mask, moving & outer))
    if shared < 0.6 * area or near > 0.9 * cv2.countNonZero(outer):
        return found.mask
    return inner | (moving & outer)


def _others(found: Sighting, moving: Picture) -> Picture:
    """What moves apart from the walker, if subtraction has found the walker too."""
    is_moving, is_walker = moving > 0, found.mask > 0
    is_trusted = np.sum(is_walker & is_moving) > 4 * np.sum(is_walker & ~is_moving)
    return moving * (~joined(is_moving, is_walker) & is_trusted)
