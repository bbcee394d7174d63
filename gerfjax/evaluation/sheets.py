"""Walks as pictures to check by eye: a contact sheet, and a video of one walk's masks."""

from pathlib import Path

import cv2
import numpy as np

from gerfjax.core.walk import Frame, Walk

FRAMES, HEIGHT = 8, 96  # of a strip
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def tinted(walk: Walk, at: int) -> Frame:
    """One mask, over its video frame if it has one, in OpenCV's order of colours."""
    mask = walk.frames[at][..., None]
    if walk.grey is None:
        return mask.repeat(3, 2)
    return np.clip(0.75 * walk.grey[at][..., None] + mask * [0, 0.1, 0.5], 0, 255).astype(np.uint8)


def strip(title: str, walk: Walk) -> Frame:
    """The mean frame, then frames from across the walk."""
    size = (round(HEIGHT * walk.size[1] / walk.size[0]), HEIGHT)
    tiles = [np.dstack([walk.portrait().astype(np.uint8)] * 3)]
    for at in np.linspace(0, len(walk.frames) - 1, FRAMES).round().astype(int).tolist():
        tiles.append(tinted(walk, at) * np.uint8(not walk.averaged))
    row = np.hstack([cv2.resize(tile, size, interpolation=cv2.INTER_AREA) for tile in tiles])
    title += f"  quality {walk.quality.score:.2f}" if walk.quality else ""
    return _titled(np.pad(row, ((0, 4), (0, 8), (0, 0)), constant_values=255), title)


def _titled(picture: Frame, title: str) -> Frame:
    picture = np.pad(picture, ((18, 0), (0, 0), (0, 0)), constant_values=255)
    return cv2.putText(picture, title, (2, 13), _FONT, 0.45, (0, 0, 0), 1, cv2.LINE_AA)


def sheet(strips: list[np.ndarray]) -> Frame:
    """In three columns, if they are many."""
    if len(strips) < 9:
        return np.vstack(strips or [np.full((1, 1, 3), 255, np.uint8)])
    strips = strips + [np.full_like(strips[0], 255)] * (-len(strips) % 3)
    return np.vstack([np.hstack(strips[start : start + 3]) for start in range(0, len(strips), 3)])


def write_masks(path: Path, walk: Walk) -> None:
    """Each frame that is used, under its number in the recording and its quality."""
    from gerfjax.synthetic.film import encode  # FFmpeg is slow to load

    def shown(at: int) -> Frame:
        size = 2 * round(128 * walk.size[1] / walk.size[0]), 256
        score = f"  quality {walk.quality.frames[at]:.2f}" if walk.quality else ""
        return _titled(cv2.resize(tinted(walk, at), size), f"{walk.numbers[at]}{score}")

    encode(path, map(shown, range(len(walk.frames))), round(walk.fps))
