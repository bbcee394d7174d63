"""Masks, however they are coded, as 0 for the background and up to 255 for the body."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Real

from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.walk import Picture, Pictures

SAMPLES = 4  # frames that the coding is told from
RIPPLE = 0.15  # of the contrast: what lossy compression leaves in the background
SHARP = 0.75  # an outline's pixel over its brightest neighbour: under that, the edge is soft
DIM_PARTS = 0.01  # of the body


class Coding(NamedTuple):
    """How one walk's values stand for the body."""

    floor: float  # the background
    peak: float
    threshold: float | None  # above which is body; None for a share of it, as at a soft edge

    def apply(self, image: Real[np.ndarray, "rows columns"]) -> Picture:
        """The mask in one frame."""
        if self.threshold is not None:
            return (image > self.threshold).view(np.uint8) * np.uint8(255)
        share = (np.nan_to_num(image, posinf=0) - np.float32(self.floor)) / (self.peak - self.floor)
        return np.rint(255 * share.clip(0, 1)).astype(np.uint8)


def as_masks(
    images: Sequence[np.ndarray] | np.ndarray, is_lossy: bool = False
) -> Sequence[Picture] | Pictures:
    """From two levels, soft edges, labels of body parts, shaded bodies or an alpha channel."""
    if not (isinstance(images, np.ndarray) and images.ndim == 3):
        images = [one_channel(image) for image in images]
    samples = images[len(images) // (2 * SAMPLES) :: max(len(images) // SAMPLES, 1)]
    if is_lossy or not all(sample.max() > sample.min() for sample in samples):
        # The walker may be in few frames, and the rest blank but for a JPEG's ripple.
        peaks = np.nan_to_num([float(image.max()) for image in images])
        shown = np.flatnonzero(peaks >= (peaks.min() + peaks.max()) / 2)
        samples = [images[at] for at in shown[:: -(-len(shown) // SAMPLES)]]
    coding = coding_of(samples, is_lossy)
    dtypes = {images.dtype} if isinstance(images, np.ndarray) else {one.dtype for one in images}
    if coding == (0, 255, None) and dtypes == {np.dtype(np.uint8)}:
        return images
    return [coding.apply(image) for image in images]


def one_channel(image: np.ndarray) -> Real[np.ndarray, "rows columns"]:
    """The alpha channel of a cut-out, and otherwise the brightest colour."""
    if image.ndim == 2:
        return image.view(np.uint8) if image.dtype == bool else image
    if image.shape[2] in (2, 4):
        alpha, image = image[..., -1], image[..., :-1]
        if alpha.min() <= alpha.max() / 2:
            return one_channel(alpha)
    return one_channel(np.maximum.reduce([*np.moveaxis(image, -1, 0)]))


def coding_of(samples: Sequence[np.ndarray] | np.ndarray, is_lossy: bool) -> Coding:
    """The coding of these frames, if they are masks at all."""
    if any(sample.dtype.kind == "f" for sample in samples):
        samples = [np.nan_to_num(sample, posinf=0, neginf=0) for sample in samples]
    sides = np.sort(np.concatenate([sample[:, side] for sample in samples for side in (0, -1)]))
    floor, upper = float(sides[len(sides) // 2]), float(sides[3 * len(sides) // 4])
    peak = max(float(sample.max()) for sample in samples)
    _check_silhouettes(samples, floor, peak)
    half = (floor + peak) / 2
    noise = max(6 * (upper - floor) * (upper < half), is_lossy * RIPPLE * (peak - floor))
    ceiling = min(floor + noise, half)
    if any(_has_dim_parts(sample, floor, ceiling, half) for sample in samples[:: SAMPLES // 2]):
        return Coding(floor, peak, ceiling)
    return Coding(floor, peak, half if ceiling > 0 or floor < 0 else None)


def _check_silhouettes(
    samples: Sequence[np.ndarray] | np.ndarray, floor: float, peak: float
) -> None:
    lowest = min(float(sample.min()) for sample in samples)
    if peak == lowest:
        raise UnusableWalkError("every frame is blank")
    if floor == lowest == 0 and 2 * sum(map(np.count_nonzero, samples)) < sum(
        map(np.size, samples)
    ):
        return  # mostly pure black, as is usual
    pixels = np.concatenate([sample[::5, ::5].ravel() for sample in samples]).astype(np.float32)
    shares = (pixels - min(lowest, 0)) / (peak - min(lowest, 0))
    is_plain = np.mean(np.abs(pixels - floor) <= 0.04 * abs(peak - floor)) > 0.4
    is_dark = floor - min(lowest, 0) < 0.4 * (peak - min(lowest, 0))
    if np.mean((shares > 0.12) & (shares < 0.88)) > 0.25 and not (is_plain and is_dark):
        raise UnusableWalkError(
            "these are photographs, where silhouettes are expected; give masks, or the video itself"
        )
    if floor > (lowest + peak) / 2:
        raise UnusableWalkError("the masks are inverted; make the body white on black")


def _has_dim_parts(image: np.ndarray, floor: float, ceiling: float, half: float) -> bool:
    """Whether dim pixels are parts of the body, with a sharp outline, and not a soft edge."""
    if not np.any((image > ceiling) & (image <= half)):
        return False
    low, high = local_range(image)
    inside = low > ceiling
    if np.count_nonzero(inside & (high <= half)) <= DIM_PARTS * np.count_nonzero(inside):
        return False
    outline: Bool[np.ndarray, "rows columns"] = (image > ceiling) & ~inside
    return bool(np.median((image[outline] - floor) / (high[outline] - floor)) > SHARP)


def local_range(image: Real[np.ndarray, "rows columns"]) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest value among each pixel and its eight neighbours."""
    import cv2  # here, so that describing a dataset does not need OpenCV

    image = image if image.dtype == np.uint8 else image.astype(np.float32)
    square = np.ones((3, 3), np.uint8)
    return cv2.erode(image, square), cv2.dilate(image, square)
