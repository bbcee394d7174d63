"""Walkers as a fixed camera would see them: masks, and textured grey frames."""

import dataclasses

import cv2
import numpy as np
from jaxtyping import Int

from gerfjax.core.walk import Clip, Pictures
from gerfjax.synthetic.figure import Body, Outfit, Part, parts
from gerfjax.synthetic.motion import Motion

SUBPIXEL_BITS = 4


@dataclasses.dataclass(frozen=True)
class Camera:
    """How a walker is framed, and how rough the masks are."""

    height: int = 100  # of the body, in pixels
    margin: float = 0.12  # around the whole walk, in body heights
    treadmill: bool = False
    noise: float = 0.0  # holes, lumps and specks in the masks; 1 is a rough segmentation
    texture: int | None = None  # seeds the clothes' pattern; None makes no grey frames
    seed: int = 0  # of the noise
    view: float = 90  # degrees: 0 from the front, 90 from the side and 180 from behind


def render(
    motion: Motion,
    body: Body | None = None,
    outfit: Outfit | None = None,
    camera: Camera | None = None,
) -> Clip:
    """One pass, which from the side is from right to left."""
    camera = camera or Camera()
    shapes = parts(body or Body(), outfit or Outfit(), motion, camera.view)
    outlines = np.concatenate([part.outline for part in shapes], 1)
    follow = shapes[5].origin.real * camera.treadmill  # a thigh starts at the hips
    x = outlines.real - follow[:, None]
    corner = x.max() + camera.margin + 1j * (outlines.imag.max() + camera.margin)
    extent = np.array([outlines.imag.max(), np.ptp(x)]) + 2 * camera.margin
    rows, columns = (2 * np.ceil(extent * camera.height / 2)).astype(int)
    origin = corner + follow
    shapes = [
        Part((origin[:, None] - outline) * camera.height, (origin - at) * camera.height, -axis)
        for outline, at, axis in shapes
    ]
    masks = np.zeros((len(outlines), rows, columns), np.uint8)
    for part in shapes:
        for mask, polygon in zip(masks, _fixed_point(part.outline), strict=True):
            cv2.fillConvexPoly(mask, polygon, 255, cv2.LINE_8, SUBPIXEL_BITS)
    grey = None if camera.texture is None else list(_paint(shapes, masks.shape, camera))
    if camera.noise:
        _spoil(masks, np.concatenate([part.outline for part in shapes], 1), camera)
    return Clip(masks, motion.fps, grey=grey)


def _fixed_point(points: np.ndarray) -> Int[np.ndarray, "... 2"]:
    return np.rint(np.stack([points.real, points.imag], -1) * 2**SUBPIXEL_BITS).astype(np.int32)


def _pattern(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> np.ndarray:
    """Smooth noise between −1 and 1, with blotches about `grain` pixels wide."""
    noise = cv2.GaussianBlur(rng.standard_normal(shape).astype(np.float32), None, grain / 2)
    return np.tanh(noise / noise.std())


def _paint(shapes: list[Part], shape: tuple[int, ...], camera: Camera) -> Pictures:
    wall = 185 + 12 * _pattern(np.random.default_rng(0), shape[1:], camera.height / 25)
    frames = np.repeat(wall.astype(np.uint8)[None], shape[0], 0)
    rng = np.random.default_rng(camera.texture)
    grain, contrast = camera.height * rng.uniform(0.02, 0.05), rng.uniform(20, 35)
    for part in shapes:
        side = camera.height
        shade = rng.uniform(40, 100)
        cloth = (shade + contrast * _pattern(rng, (side, side), grain)).astype(np.uint8)
        shifts = (part.origin - part.axis * side * (0.5 + 0.5j))[:, None].view(float)
        polygons = _fixed_point(part.outline)
        for frame, polygon, axis, (x, y) in zip(frames, polygons, part.axis, shifts, strict=True):
            matrix = np.array([[axis.real, -axis.imag, x], [axis.imag, axis.real, y]])
            inside = cv2.fillConvexPoly(np.zeros_like(frame), polygon, 1, cv2.LINE_8, SUBPIXEL_BITS)
            cv2.copyTo(cv2.warpAffine(cloth, matrix, frame.shape[::-1]), inside, frame)
    return frames


def _spoil(masks: Pictures, outlines: np.ndarray, camera: Camera) -> None:
    """Faults cling to a few places on the body for a whole walk, as real ones do, and flicker."""
    rng = np.random.default_rng(camera.seed)
    count = rng.poisson(8 * camera.noise)
    jitter = rng.standard_normal((len(masks), count, 2)) @ [1, 1j] * 0.008 * camera.height
    spots = rng.integers(outlines.shape[1], size=count)
    places = _fixed_point(outlines[:, spots] + jitter).tolist()
    radii = (rng.uniform(-0.01, 0.028, jitter.shape) * camera.height * 2**SUBPIXEL_BITS).astype(int)
    colours = rng.choice([0, 255], count).tolist()
    for mask, centres, sizes in zip(masks, places, radii.tolist(), strict=True):
        for centre, radius, colour in zip(centres, sizes, colours, strict=True):
            if radius > 0:
                cv2.circle(mask, centre, radius, colour, -1, cv2.LINE_8, SUBPIXEL_BITS)
    masks.ravel()[rng.integers(masks.size, size=round(0.3 * camera.noise * len(masks)))] = 255
