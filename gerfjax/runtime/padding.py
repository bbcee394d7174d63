"""Few shapes, so that little compiles; and host arrays that a device takes without a copy."""

import math
from typing import Any

import numpy as np

SHORTEST = 64  # frames
ALIGNMENT = 64  # bytes
LARGE = 4 << 20  # bytes, from which NumPy asks for huge pages


def round_up(count: int, multiple: int) -> int:
    """The first multiple that is at least `count`."""
    return -(-count // multiple) * multiple


def shared_length(frames: int) -> int:
    """A power of two that many walks' lengths are padded to. A lone image stays one."""
    return 1 if frames == 1 else max(1 << (frames - 1).bit_length(), SHORTEST)


def padded(array: np.ndarray, length: int, axis: int = 0) -> np.ndarray:
    """With zeros at the end of an axis, up to `length`."""
    out = aligned_empty((*array.shape[:axis], length, *array.shape[axis + 1 :]), array.dtype)
    along, filled = out.swapaxes(0, axis), array.shape[axis]
    along[:filled], along[filled:] = array.swapaxes(0, axis), 0
    return out


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """JAX takes a host array without copying it only if it starts on a 64-byte boundary."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + ALIGNMENT, np.uint8)
    start = -buffer.ctypes.data % ALIGNMENT
    return buffer[start : start + size].view(dtype).reshape(shape)


def aligned(array: np.ndarray) -> np.ndarray:
    """A large array as JAX takes it. Its own copy, to small pages, is four times as slow."""
    is_ready = array.flags.c_contiguous and array.ctypes.data % ALIGNMENT == 0
    return array if is_ready or array.nbytes < LARGE else padded(array, len(array))
