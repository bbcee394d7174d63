"""A column of a table, in memory while it is small and in an unnamed temporary file if not."""

import dataclasses
import math
import os
import tempfile
import threading
import weakref
from typing import Any, NamedTuple

import jax
import numpy as np

from gerfjax.core.errors import require
from gerfjax.core.table import Frames
from gerfjax.runtime.devices import size_in_bytes
from gerfjax.runtime.padding import aligned_empty, shared_length

MEMORY_BYTES = 256 << 20


@dataclasses.dataclass(frozen=True)
class _Layout:
    shape: tuple[int | None, ...]

    def __repr__(self) -> str:
        return str(self.shape)


class _Spilled(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype


class Store:
    """A pytree for each of a fixed number of rows, which are read back stacked.

    The file is not mapped, since its pages would count as memory.
    """

    def __init__(self, count: int, checksum: Any = None) -> None:
        self.checksum = checksum  # a hashlib object, which takes in all that is written
        self._rows: list[Any] = [None] * count
        self._layout: Any = None
        self._file: Any = None
        self._lock = threading.Lock()

    @property
    def filled(self) -> np.ndarray:
        """Which rows have been written."""
        return np.array([row is not None for row in self._rows])

    def __setitem__(self, row: int, tree: Any) -> None:
        layout = jax.tree.map(_layout_of, tree, is_leaf=lambda node: isinstance(node, Frames))
        if self._layout is None:
            self._layout = layout
            if size_in_bytes(tree) * len(self._rows) > MEMORY_BYTES:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the store)
                weakref.finalize(self, self._file.close)
        require(
            layout == self._layout,
            f"the shape {layout} came after {self._layout}. Give every walk one shape, or keep "
            "its length with gerfjax.Frames.of(…).",
        )
        self._rows[row] = [*map(self._kept, jax.tree.leaves(tree))]

    def _kept(self, array: np.ndarray) -> np.ndarray | _Spilled:
        if self.checksum:
            self.checksum.update(np.ascontiguousarray(array).data)
        if self._file is None:
            return array
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(array).data)
        return _Spilled(offset, array.shape, array.dtype)

    def __getitem__(self, rows: Any) -> Any:
        chosen = self._rows[rows] if isinstance(rows, slice) else [self._rows[at] for at in rows]
        layouts, structure = jax.tree.flatten(self._layout)
        return jax.tree.unflatten(structure, map(self._stacked, layouts, zip(*chosen, strict=True)))

    def _stacked(self, layout: _Layout, leaves: tuple[Any, ...]) -> np.ndarray:
        shape = leaves[0].shape
        if has_frames := None in layout.shape:
            shape = (shared_length(max(leaf.shape[0] for leaf in leaves)), *shape[1:])
        out = aligned_empty((len(leaves), math.prod(shape)), leaves[0].dtype)
        if has_frames:
            out.fill(0)
        for target, leaf in zip(out, leaves, strict=True):
            if self._file is None:
                target[: leaf.size] = leaf.ravel()
                continue
            with self._lock:
                self._file.seek(leaf.offset)
                self._file.readinto(target[: math.prod(leaf.shape)].data)
        return out.reshape(len(leaves), *shape)


def _layout_of(node: Any) -> Any:
    """Each array's shape, with None for a length that is the walk's own."""
    if isinstance(node, Frames):
        return jax.tree.map(lambda leaf: _Layout((None, *leaf.shape[1:])), node)
    return _Layout(node.shape)
