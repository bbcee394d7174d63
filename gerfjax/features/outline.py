"""A silhouette's outline, point by point: its direction, motion and curvature."""

import math
from collections.abc import Callable

import jax
import numpy as np
from jaxtyping import Float

from gerfjax.core.arrays import Array

ROWS = 32  # at which a frame is sampled. Lengths are in those rows.
BLUR = 0.55
CURVATURE_GAIN = 1.5  # which brings its maps to the size of the others
IS_MOTION = (False,) * 4 + (True,) * 2 + (False,) * 2  # of the signed maps
FPS = 25.0  # faster recordings are thinned to about this


def filters(pixels: int, samples: int, blur: float) -> Float[np.ndarray, "3 samples pixels"]:
    """A Gaussian and its first two derivatives at evenly spaced points, a unit of length apart."""
    apart = (np.arange(pixels) + 0.5) * samples / pixels - np.arange(samples)[:, None] - 0.5
    bell = np.exp(-((apart / blur) ** 2) / 2) * samples / pixels / (blur * math.sqrt(2 * math.pi))
    bell[bell < 1e-6] = 0  # denormal numbers would slow the products down
    slope, bend = apart / blur**2, (apart**2 - blur**2) / blur**4
    return np.stack([bell, bell * slope, bell * bend]).astype(np.float32)


def signed_maps(
    derivative: Callable[[int, int], Float[Array, "*points"]], change: Float[Array, "*points"]
) -> list[Float[Array, "*points"]]:
    """Four maps of direction, two of motion and two of curvature. The sign tells opposite sides.

    `derivative(i, j)` is the blurred body's, i times across and j times down. `change` is what the
    blurred body gains by a later frame.
    """
    orders = (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
    dx, dy, dxx, dxy, dyy = (derivative(*order) for order in orders)
    squared = dx**2 + dy**2 + 1e-8
    inverse = jax.lax.rsqrt(squared)
    strength, right, below = squared * inverse, dx * inverse, dy * inverse  # the outline's normal
    normals = right, (right + below) / math.sqrt(2), below, (below - right) / math.sqrt(2)
    curvature = CURVATURE_GAIN * (dxx * below**2 - 2 * dxy * right * below + dyy * right**2)
    directions = [strength * normal**3 for normal in normals]
    return [*directions, change * right, change * below, curvature * right**2, curvature * below**2]
