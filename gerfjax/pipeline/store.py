"""Rows of float32, in memory while they are few and in an unnamed temporary file after that."""

from __future__ import annotations

import math
import tempfile
import threading
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Float

MEMORY_BYTES = 256 << 20


class Store:
    """A fixed number of rows. The file is not mapped, since its pages would count as memory."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._row_bytes = 4 * math.prod(shape[1:])
        self._array = None
        if shape[0] * self._row_bytes <= MEMORY_BYTES:
            self._array = np.zeros(shape, np.float32)
        else:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the store)
            self._file.truncate(shape[0] * self._row_bytes)
            self._lock = threading.Lock()
            weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def write(self, start: int, rows: Float[np.ndarray, "rows ..."]) -> None:
        if self._array is not None:
            self._array[start : start + len(rows)] = rows
            return
        with self._lock:
            self._file.seek(start * self._row_bytes)
            self._file.write(np.ascontiguousarray(rows, np.float32).data)

    def __getitem__(self, rows: Any) -> Float[np.ndarray, "rows ..."]:
        if self._array is not None:
            return self._array[rows]
        rows = np.arange(len(self))[rows]
        out = np.empty((len(rows), *self.shape[1:]), np.float32)
        with self._lock:
            for row, target in zip(rows.tolist(), out, strict=True):
                self._file.seek(row * self._row_bytes)
                self._file.readinto(target.data)
        return out
