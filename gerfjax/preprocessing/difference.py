"""A frame against the empty scene, as logarithms of ratios, in which shade is one even step."""

from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from jaxtyping import Bool, Float

from gerfjax.core.walk import Frame
from gerfjax.preprocessing.camera_motion import grey_of

Plane: TypeAlias = Float[np.ndarray, "_rows _columns"]
Region: TypeAlias = Bool[np.ndarray, "_rows _columns"]

SQUARE = np.ones((3, 3), np.uint8)
TINT = 0.15  # the most that a shadow changes one colour against another
QUIET = 0.04  # noise, above which the least change that counts grows with it
_LOG = np.log(np.arange(256, dtype=np.float32) + 20)  # the offset keeps noise in the dark down
_OPPONENT = np.array([[0.299, 0.587, 0.114], [1, -1, 0], [0, -1, 1]], np.float32)  # light and hues


class Scene(NamedTuple):
    """The background in logarithms, with its extremes nearby, which allow a pixel of shake."""

    level: Float[np.ndarray, "_rows _columns 3"]
    grey: Plane
    low: Plane
    high: Plane

    @classmethod
    def of(cls, empty: Frame) -> "Scene":
        """From a picture of the empty scene."""
        grey = cv2.LUT(grey_of(empty), _LOG)
        return cls(cv2.LUT(empty, _LOG), grey, cv2.erode(grey, SQUARE), cv2.dilate(grey, SQUARE))

    def part(self, index: tuple[slice, slice]) -> "Scene":
        """Some of its pixels."""
        return Scene(*(np.ascontiguousarray(plane[index]) for plane in self))


class Light(NamedTuple):
    """How a whole frame differs from the empty scene."""

    gains: Float[np.ndarray, " 3"]  # the camera's exposure and white balance
    noise: float

    @classmethod
    def of(cls, frame: Frame, scene: Scene) -> "Light":
        """By medians, which the walker does not move."""
        few = np.s_[2 :: len(frame) // 20, 2 :: len(frame) // 20]
        ratios = (_LOG[frame[few]] - scene.level[few]).reshape(-1, 3).T
        gains = np.sort(ratios)[:, ratios.shape[1] // 2]
        return cls(gains, 1.48 * float(np.sort(np.abs(ratios[1] - gains[1]))[ratios.shape[1] // 2]))


class Difference(NamedTuple):
    """A frame against the empty scene, apart from the change of light."""

    ratio: Plane
    excess: Plane  # past the scene's extremes nearby
    tint: Plane  # in units of the most that a shadow has
    noise: float

    @classmethod
    def of(cls, frame: Frame, scene: Scene, light: Light) -> "Difference":
        """At each pixel."""
        to_opponent = np.column_stack([_OPPONENT, -_OPPONENT @ light.gains])
        ratio, *hues = cv2.split(cv2.transform(cv2.LUT(frame, _LOG) - scene.level, to_opponent))
        level = cv2.LUT(grey_of(frame), _LOG) + to_opponent[0, 3]
        excess = level - np.minimum(np.maximum(level, scene.low), scene.high)
        tint = np.maximum(*(np.abs(cv2.blur(hue, (3, 3))) for hue in hues))
        return cls(ratio, excess, tint / (TINT + light.noise), light.noise)

    def change(self, least: float) -> Plane:
        """Above zero where it has changed by more than `least`, or in hue."""
        least *= max(self.noise / QUIET, 1)
        return np.maximum(np.abs(self.excess) / least, self.tint) - 1


def slopes(plane: Plane) -> Float[np.ndarray, "2 rows columns"]:
    """Across and down, per pixel."""
    return np.stack([cv2.Sobel(plane, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)])
