"""Optical flow between consecutive frames, in pixels, with x to the right and y down."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, UInt8

from gerfjax.core.arrays import Array

WINDOW = 1.0


def _gaussian(size: int, sigma: float) -> Float[np.ndarray, "size size"]:
    weights = np.exp(-(((np.arange(size)[:, None] - np.arange(size)) / sigma) ** 2) / 2)
    weights[weights < 1e-6] = 0  # denormal numbers would slow the products down
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def lucas_kanade(
    frames: Float[Array, "frames rows columns"], blur: float, damping: float
) -> Float[Array, "pairs 2 rows columns"]:
    """Least squares over a Gaussian window, on frames in [0, 1].

    The frames are blurred first, which gives a silhouette's edge a slope to follow. The damping is
    added to the squared slopes: it keeps the flow finite, and shrinks it where they are faint.
    Lengths are in pixels of a frame 64 rows high.
    """
    _, rows, columns = frames.shape

    def smooth(images: Array, sigma: float) -> Array:
        down, across = _gaussian(rows, sigma * rows / 64), _gaussian(columns, sigma * rows / 64)
        return jnp.einsum("yr,r...x->y...x", down, jnp.einsum("r...c,xc->r...x", images, across))

    # With rows first and columns last, each smoothing is two plain matrix products.
    blurred = smooth(frames.transpose(1, 0, 2), blur)

    def pair(first: Array, second: Array) -> Array:
        dy, dx = jnp.gradient((first + second) / 2)
        dt = second - first
        products = jnp.stack([dx * dx, dx * dy, dy * dy, dx * dt, dy * dt], 1)
        xx, xy, yy, xt, yt = smooth(products, WINDOW).transpose(1, 0, 2)
        xx, yy = xx + damping * (64 / rows) ** 2, yy + damping * (64 / rows) ** 2
        return jnp.stack([xy * yt - yy * xt, xy * xt - xx * yt]) / (xx * yy - xy**2)

    blurred = blurred.transpose(1, 0, 2)
    return jax.lax.map(lambda both: pair(*both), (blurred[:-1], blurred[1:]))


def opencv_flow(
    method: str, frames: UInt8[np.ndarray, "frames rows columns"]
) -> Float[np.ndarray, "pairs 2 rows columns"]:
    """DIS, Farnebäck or SimpleFlow. Where one gives no finite answer, the flow is zero."""
    import cv2

    between: Callable[[np.ndarray, np.ndarray], np.ndarray]
    if method == "dis":
        solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        solver.setFinestScale(0)
        between = lambda a, b: solver.calc(a, b, None)  # noqa: E731
    elif method == "farneback":
        between = lambda a, b: cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 2, 7, 3, 5, 1.1, 0)  # noqa: E731
    else:
        frames = np.repeat(frames[..., None], 3, -1)
        between = lambda a, b: cv2.optflow.calcOpticalFlowSF(a, b, 2, 2, 4)  # noqa: E731
    frames = np.ascontiguousarray(frames)
    flow = np.stack([*map(between, frames[:-1], frames[1:])])
    return np.nan_to_num(flow, posinf=0, neginf=0).transpose(0, 3, 1, 2)
