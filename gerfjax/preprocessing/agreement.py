"""Which frames of a walk are like others of it. Poses recur, and a segmenter's errors do not."""

import numpy as np
from jaxtyping import Float

from gerfjax.core.walk import Pictures

LIKEST = 8  # frames that each is compared with
WINDOW = 256  # frames among which they are sought


def agreement(frames: Pictures) -> Float[np.ndarray, " frames"]:
    """1 for a frame as near to its likest others as most are, and ½ for one twice as far."""
    stride = max(frames.shape[1] // 32, 1)
    windows = np.array_split(frames[:, ::stride, ::stride], -(-len(frames) // WINDOW))
    apart = np.concatenate([*map(_to_likest, windows)]) + 1e-3
    return np.minimum(np.median(apart) / apart, 1)


def _to_likest(frames: Pictures) -> Float[np.ndarray, " frames"]:
    pixels = frames.reshape(len(frames), -1) * np.float32(1 / 255)
    products = pixels @ pixels.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    return np.sort(squares, 1)[:, : LIKEST + 1].sum(1) / LIKEST  # the first is itself
