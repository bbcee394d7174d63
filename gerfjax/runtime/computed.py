"""A column of a table that is worked out on the devices, batch by batch, as it is read."""

import functools
from typing import Any

import jax
import numpy as np

from gerfjax.core.arrays import ON_ONE_CORE
from gerfjax.core.channel import Channel
from gerfjax.core.errors import require
from gerfjax.core.table import Frames, read_rows
from gerfjax.runtime import devices
from gerfjax.runtime.padding import aligned_empty

CACHE_BYTES = 160 << 20  # of transformed training templates, for each channel in progress
FEW = 4  # walks, which go one to a device and are not padded to a batch


@functools.partial(jax.jit, compiler_options=ON_ONE_CORE)
def apply_to_batch(channel: Channel, templates: Any) -> Any:
    """A batch of templates after every step of a channel."""

    def on_one_device(templates: Any, channel: Channel) -> Any:
        # The leading steps with small states share one loop, so that a walk stays in the cache.
        is_small = [devices.stays_in_cache(state) for state in channel.states]
        if isinstance(templates, Frames):  # a batch of whole walks would take too much memory
            is_small[0] = True
        cut = is_small.index(False) if False in is_small else len(is_small)
        head, tail = channel.part(slice(cut)), channel.part(slice(cut, None))
        if head.steps:
            templates = jax.lax.map(head.apply, templates)
        return jax.vmap(tail.apply)(templates)

    return devices.on_each_device(on_one_device, templates, channel)


_apply_to_one = jax.jit(Channel.apply)  # for its cache of traces


class Computed:
    """The rows of `source` after a channel's steps. All batches have one size, so it compiles once.

    With `keep`, the reader pads its own batches, which stay on the devices while they fit.
    """

    def __init__(self, channel: Channel, source: Any, keep: bool = False) -> None:
        self._channel, self._source, self._keep = devices.replicate(channel), source, keep
        self._kept: dict[bytes, Any] = {}

    def __getitem__(self, rows: Any) -> Any:
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        if not self._keep:
            return self._in_batches(rows)
        if (key := rows.tobytes()) in self._kept:
            return self._kept[key]
        out = self._run(rows)
        if devices.size_in_bytes(out) * (len(self._kept) + 1) <= CACHE_BYTES:
            self._kept[key] = out
        return out

    def _run(self, rows: np.ndarray | slice) -> Any:
        return apply_to_batch(self._channel, devices.spread(read_rows(self._source, rows)))

    def _in_batches(self, rows: np.ndarray) -> Any:
        size = devices.mesh().size * (devices.walks_per_device() if len(rows) > FEW else 1)
        shapes = self.shapes(rows[0])
        out = jax.tree.map(lambda one: aligned_empty((len(rows), *one.shape), one.dtype), shapes)

        def fill(start: int) -> None:
            batch = devices.fetch(self._run(_as_slice(np.resize(rows[start : start + size], size))))
            for whole, part in zip(jax.tree.leaves(out), jax.tree.leaves(batch), strict=True):
                is_alike = part.shape[1:] == whole.shape[1:]
                require(is_alike, f"{self._channel} must give every walk one shape in the end.")
                whole[start : start + size] = part[: len(rows) - start]

        list(devices.map_programs(fill, range(0, len(rows), size)))
        return out

    def shapes(self, row: int) -> Any:
        """The shape and type of each array of one row, without computing it."""
        return _apply_to_one.eval_shape(self._channel, row_shapes(self._source, row))


def _as_slice(rows: np.ndarray) -> np.ndarray | slice:
    """If they are consecutive, since an array then gives them without a copy."""
    return slice(int(rows[0]), int(rows[-1]) + 1) if (np.diff(rows) == 1).all() else rows


def row_shapes(data: Any, row: int) -> Any:
    """The shape and type of each array in one row of a table's data."""

    def of_column(column: Any) -> Any:
        if isinstance(column, Computed):
            return column.shapes(row)
        one = column[np.array([row])]
        return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[1:], leaf.dtype), one)

    return jax.tree.map(of_column, data)
