"""Ready GEIs: told from single frames, and all faced one way."""

import numpy as np
from jaxtyping import Float, Shaped

from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.walk import Clip, Picture
from gerfjax.reading.masks import local_range, one_channel

BLURRED = 0.07  # the least share of a GEI's lower body that is a gentle slope of grey
CLEARLY = 0.45  # the cosine between two GEIs' lopsided parts at which they face one way
ONE_FRAME = (
    "this is one frame's mask, and no GEI; give the folder of all the walk's frames, "
    "or --images=frames"
)


def energy_clip(image: Shaped[np.ndarray, "rows columns ..."], is_declared: bool = False) -> Clip:
    """A ready GEI: 8- or 16-bit, or floats that reach to 1 or to 255.

    One that `is_declared` a GEI is doubted only if it has just two levels.
    """
    if image.ndim not in (2, 3) or image.dtype.kind not in "buif" or not image.size:
        raise UnusableWalkError(f"expected a GEI of shape (rows, columns), not {image.shape}")
    grey = _grey(image)
    if not (np.isfinite(peak := float(grey.max())) and peak > 0 and grey.min() >= 0):
        raise UnusableWalkError("the GEI is blank, negative or not finite")
    full = 1 if peak <= 1 else 255 if peak <= 255 else 65535
    if peak > full:
        raise UnusableWalkError(f"the GEI reaches {peak:g}; scale it to [0, 1]")
    if np.mean(grey[:, [0, -1]] > full / 8) > 0.6:
        raise UnusableWalkError(
            "this is a photograph or inverted, where a GEI on black is expected"
        )
    is_doubted = not is_declared or np.all((grey == 0) | (grey == peak))
    if is_doubted and is_one_frame(grey):
        raise UnusableWalkError(ONE_FRAME)
    if grey.dtype != np.uint8 or full != 255:
        grey = np.rint(grey * (255 / full)).astype(np.uint8)
    return Clip([grey], averaged=True)


def _grey(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2:
        return image
    colours = image[..., :3]
    if image.shape[2] > 2 and np.mean(np.ptp(colours, axis=2) > colours.max() / 8) > 0.05:
        raise UnusableWalkError(
            "it is in colour: a photograph, or a GEI in a colour map; save GEIs in grey"
        )
    return one_channel(colours[..., :1] if image.shape[2] == 2 else colours)


def is_one_frame(image: Shaped[np.ndarray, "rows columns"]) -> bool:
    """Whether it shows a body in a wide scene, or the sharp legs that a mean would blur."""
    is_body = image > 0.12 * (peak := float(image.max()))
    if not len(rows := np.flatnonzero(is_body.any(1))):
        return True
    if image.shape[1] > 1.2 * len(image) and rows[-1] - rows[0] < 0.9 * len(image):
        return True
    if image[rows[-1] - len(rows) // 40 :].max() < 0.8 * peak:  # no foot stays down for a walk
        return False
    legs = slice((rows[0] + rows[-1]) // 2, rows[-1] + 1)
    low, high = local_range(image[legs])
    is_slope = (high - low < 0.7 * peak) & (high - low > 0.02 * peak) & (image[legs] < 0.8 * peak)
    return bool(np.mean(is_slope[is_body[legs]]) < BLURRED)


def lopsidedness(energy: Picture) -> Float[np.ndarray, " cells"]:
    """A unit vector of how a GEI differs from its mirror image, which mirroring negates."""
    import cv2  # here, so that describing a dataset does not need OpenCV

    columns = np.arange(energy.shape[1]) + 0.5
    centre = float(energy.sum(0) @ columns / max(energy.sum(), 1))
    size = len(energy) * 2 // 3 + 1, len(energy)
    body = cv2.getRectSubPix(np.float32(energy), size, (centre - 0.5, (len(energy) - 1) / 2))
    small = np.sqrt(cv2.resize(body, (16, 24), interpolation=cv2.INTER_AREA).clip(0))
    difference = (small - small[:, ::-1]).ravel()
    return difference / (np.linalg.norm(difference) + 1e-6)


def other_way(energies: list[Picture]) -> Float[np.ndarray, " cells"] | None:
    """A GEI faces unlike most of these if its `lopsidedness` times this is over 1.

    None if they face no way, as from the front.
    """
    each = np.array([*map(lopsidedness, energies)])
    axis = np.linalg.svd(each, full_matrices=False)[2][0]
    along = each @ axis
    if np.median(np.abs(along)) < CLEARLY:
        return None
    usual = np.sign(np.sign(along).sum() or along[0])
    # Where nearly all agree, one that leans a little the other way is only an odd shape.
    is_mixed = np.mean(usual * along < -CLEARLY) > 0.1
    return -usual * axis / (0.01 if is_mixed else CLEARLY)
