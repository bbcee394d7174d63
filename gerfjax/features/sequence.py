"""The frames themselves, for networks."""

import numpy as np
from PIL import Image

from gerfjax.core.registry import register_feature
from gerfjax.core.table import Frames
from gerfjax.core.walk import Pictures, Walk
from gerfjax.features.outline import FPS

SIZE = (64, 44)


@register_feature("frames", gives="frames")
def frames(walk: Walk) -> Frames:
    """The silhouettes, 64 by 44 and eight-bit, centred on their mass, at about 25 a second."""
    pictures = walk.at_size(SIZE).frames[:: max(round(walk.fps / FPS), 1)]
    if pictures.shape[1:] != SIZE:
        resized = (
            Image.fromarray(one).resize(SIZE[::-1], Image.Resampling.BOX) for one in pictures
        )
        pictures = np.array([*resized])
    return Frames.of(_centred(pictures))


def _centred(pictures: Pictures) -> Pictures:
    """By whole pixels. The head, on which a walk is aligned, sways more than the mass."""
    width = pictures.shape[2]
    mass = pictures.sum(1, np.uint32)
    offsets = np.rint(mass @ (np.arange(width) - (width - 1) / 2) / (mass.sum(1) + 1)).astype(int)
    margin = np.abs(offsets).max()
    padded = np.pad(pictures, ((0, 0), (0, 0), (margin, margin)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, width, 2)
    return windows[np.arange(len(pictures)), :, margin + offsets]
