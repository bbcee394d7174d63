"""Sums over a walk's frames, in shapes that walks of every length share."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int, UInt8

from gerfjax.runtime.padding import padded, shared_length

CHUNK = 32  # pairs of frames


def padded_walk(
    frames: UInt8[np.ndarray, "frames rows columns"], weights: Float[np.ndarray, "sums frames"]
) -> tuple[UInt8[np.ndarray, "length rows columns"], Float[np.ndarray, "sums length"]]:
    """Frames and their weights, filled up with blank frames of no weight."""
    length = shared_length(len(frames))
    return padded(frames, length), padded(weights.astype(np.float32), length, axis=1)


def chunks_of_pairs(
    weights: Float[np.ndarray, "sums pairs"],
) -> Iterator[tuple[Int[np.ndarray, " frames"], Float[np.ndarray, "sums chunk"]]]:
    """The frames of each chunk of consecutive pairs, and the pairs' weights.

    The last frame is repeated, with no weight, to fill the last chunk.
    """
    pairs = weights.shape[1]
    filled = padded(weights.astype(np.float32), pairs + CHUNK, axis=1)
    for start in range(0, pairs, CHUNK):
        frames = np.minimum(np.arange(start, start + CHUNK + 1), pairs)
        yield frames, filled[:, start : start + CHUNK]
