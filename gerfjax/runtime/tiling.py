"""Comparing many probes with a large gallery, a block and a tile at a time."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from gerfjax.core.channel import Channel
from gerfjax.core.table import Table, read_rows
from gerfjax.runtime import devices
from gerfjax.runtime.computed import row_shapes

BLOCK_BYTES = 256 << 20  # of scores, or of probe embeddings, in memory for one channel
TILE_BYTES = 24 << 20  # of gallery embeddings at a time. Past 32 MB, malloc reuses no memory.
TILE_WALKS = 4096


def _row_bytes(table: Table, column: Any) -> int:
    return devices.size_in_bytes(row_shapes(column, 0 if table.rows is None else table.rows[0]))


def blocks(probes: Table, gallery_walks: int) -> list[Table]:
    """Embedded probes in even blocks, whose scores and whose embeddings in any one column fit."""
    if probes.walk_count == 1:
        return [probes]
    row_bytes = max(4 * gallery_walks, *(_row_bytes(probes, column) for column in probes.data))
    count = -(-probes.walk_count // max(BLOCK_BYTES // row_bytes, 1))
    size = -(-probes.walk_count // count)
    return [probes.take(slice(at, at + size)) for at in range(0, probes.walk_count, size)]


def tiles(gallery: Table) -> list[Table]:
    """An embedded gallery, so many whole batches at a time."""
    batch = devices.mesh().size * devices.walks_per_device()
    walks = min(TILE_BYTES // _row_bytes(gallery, gallery.data), TILE_WALKS)
    size = max(walks // batch, 1) * batch
    return [gallery.take(slice(at, at + size)) for at in range(0, gallery.walk_count, size)]


def spread_probes(probes: Table) -> Any:
    """Their embeddings over the devices, with repeats to give each device as many."""
    embeddings, rows = probes.read(), devices.filled_up(np.arange(probes.walk_count))
    return devices.spread(
        read_rows(embeddings, rows) if len(rows) > probes.walk_count else embeddings
    )


@jax.jit
def compare_tile(metric: Channel, probes: Any, tile: Any) -> jax.Array:
    """Each device's share of the probes against one tile."""
    return devices.on_each_device(
        lambda own, both: both[0].compare(own, both[1]), probes, (metric, tile)
    )


def compare(
    metric: Channel, probes: Any, count: int, tiles: Sequence[Table]
) -> Float[np.ndarray, "probes gallery"]:
    """From the first `count` of the spread probes to each tile in turn."""
    metric = devices.replicate(metric)

    def to(tile: Table) -> np.ndarray:
        return devices.fetch(compare_tile(metric, probes, devices.replicate(tile.read())))[:count]

    return np.concatenate([*devices.map_programs(to, tiles)], 1)
