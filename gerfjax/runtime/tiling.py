"""Comparing many probes with a large gallery, a block and a tile at a time."""

from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from gerfjax.core.channel import Channel
from gerfjax.core.table import Table, read_rows
from gerfjax.runtime import devices
from gerfjax.runtime.computed import row_shapes
from gerfjax.runtime.padding import round_up

BLOCK_BYTES = 256 << 20  # of scores, or of probe embeddings, in memory for one channel
TILE_BYTES = 64 << 20  # of gallery embeddings in one comparison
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


def tiles(gallery: Table) -> Iterator[Any]:
    """A gallery's embeddings, so many whole batches at a time."""
    walks = min(TILE_BYTES // _row_bytes(gallery, gallery.data), TILE_WALKS)
    size = round_up(walks + 1, devices.mesh().size * devices.walks_per_device())
    return (gallery.take(slice(at, at + size)).read() for at in range(0, gallery.walk_count, size))


def spread_probes(probes: Table) -> Any:
    """Their embeddings over the devices, with repeats to give each device as many."""
    embeddings, count = probes.read(), round_up(probes.walk_count, devices.mesh().size)
    if count > probes.walk_count:
        embeddings = read_rows(embeddings, np.arange(count) % probes.walk_count)
    return devices.spread(embeddings)


@jax.jit
def compare_tile(metric: Channel, probes: Any, tile: Any) -> jax.Array:
    """Each device's share of the probes against one tile."""
    return devices.on_each_device(
        lambda own, both: both[0].compare(own, both[1]), probes, (metric, tile)
    )


def compare(
    metric: Channel, probes: Any, count: int, tiles: Iterable[Any]
) -> Float[np.ndarray, "probes gallery"]:
    """From the first `count` of the spread probes to each tile in turn."""
    metric = devices.replicate(metric)
    parts = (compare_tile(metric, probes, devices.replicate(tile)) for tile in tiles)
    return np.concatenate([devices.fetch(part)[:count] for part in parts], 1)
