"""Which way a walker goes, and when they stand or turn.

One rule faces every walk, whatever data it came with: it is mirrored if it clearly heads right.
"""

import dataclasses

import numpy as np
from jaxtyping import Float, Int, Real

from gerfjax.core.walk import Numbers, Pictures, Walk, runs_of

TRAVEL = 0.4  # body heights. Less is a treadmill, a frontal view, or frames that follow the walker.
STANDING = 0.3  # of the walker's own pace
CLEAR_SLIP = 0.012  # from the side the slip is about 0.1; from the front, within 0.01 of zero


def headings(
    columns: Real[np.ndarray, " frames"],
    heights: Real[np.ndarray, " frames"],
    numbers: Numbers,
    fps: float,
) -> Int[np.ndarray, " frames"] | None:
    """1 to the right, −1 to the left and 0 while standing or turning; None without travel."""
    if np.ptp(columns) < TRAVEL * heights.mean():
        return None
    reach = max(fps / 3, 1)
    first = np.searchsorted(numbers, numbers - reach)
    last = np.searchsorted(numbers, numbers + reach, "right") - 1
    elapsed = np.maximum(numbers[last] - numbers[first], 1)
    # In each frame's own height, so that someone far from the camera does not seem to stand.
    velocity = (columns[last] - columns[first]) / heights / elapsed
    speed = np.abs(velocity)
    pace = np.sum(speed**2) / (np.sum(speed) + 1e-9)  # by distance, so that standing does not count
    return np.sign(velocity).astype(int) * (speed > STANDING * pace)


def feet_head_right(frames: Pictures, numbers: Numbers) -> bool:
    """Whether the foot on the ground clearly slides left under the body, which so heads right."""
    rows = frames.shape[1]
    feet: Float[np.ndarray, "frames columns"] = frames[:, -max(rows // 8, 1) :].sum(1, np.float32)
    # Of each column now with each column a frame later.
    overlaps = sum(feet[run][:-1].T @ feet[run][1:] for run in runs_of(numbers))
    shifts = range(1, rows // 16 + 1)
    leftward = sum(np.trace(overlaps, -shift) for shift in shifts)
    rightward = sum(np.trace(overlaps, shift) for shift in shifts)
    return bool(leftward - rightward > CLEAR_SLIP * (leftward + rightward))


def faced_left(walk: Walk) -> Walk:
    """The rule applied to a stored walk: release 0.1 did not mirror data with several views."""
    if not feet_head_right(walk.frames, walk.numbers):
        return walk
    grey = None if walk.grey is None else walk.grey[:, :, ::-1].copy()
    return dataclasses.replace(walk, frames=walk.frames[:, :, ::-1].copy(), grey=grey)
