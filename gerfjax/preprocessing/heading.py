"""Which way a walker goes, and when they stand or turn. Places are columns in body heights."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Float, Int, UInt8

TRAVEL = 0.4  # body heights. Less than this is a treadmill, or frames that follow the walker.
STANDING = 0.3  # of the walker's own pace


def velocities(
    places: Float[np.ndarray, " frames"], numbers: Int[np.ndarray, " frames"], fps: float
) -> Float[np.ndarray, " frames"]:
    """Body heights a second, from the frames within a third of a second to either side."""
    reach = max(fps / 3, 1)
    first, last = (
        np.searchsorted(numbers, numbers - reach),
        np.searchsorted(numbers, numbers + reach, "right") - 1,
    )
    return (places[last] - places[first]) * fps / np.maximum(numbers[last] - numbers[first], 1)


def headings(
    places: Float[np.ndarray, " frames"], numbers: Int[np.ndarray, " frames"], fps: float
) -> Int[np.ndarray, " frames"] | None:
    """1 to the right, −1 to the left and 0 while standing or turning; None without travel."""
    if np.ptp(places) < TRAVEL:
        return None
    velocity = velocities(places, numbers, fps)
    speed = np.abs(velocity)
    pace = np.sum(speed**2) / (np.sum(speed) + 1e-9)  # by distance, so that standing does not count
    return np.sign(velocity).astype(int) * (speed > STANDING * pace)


def foot_slip(frames: UInt8[np.ndarray, "frames rows columns"]) -> float:
    """Positive if the foot on the ground slides left under the body, which so heads right."""
    soles = frames[:, -max(frames.shape[1] // 24, 1) :].sum(1, dtype=np.float32)
    overlaps = soles[:-1].T @ soles[1:]  # of each column now with each column a frame later
    return sum(
        float(overlaps.trace(-by) - overlaps.trace(by))
        for by in range(1, frames.shape[1] // 16 + 1)
    )
