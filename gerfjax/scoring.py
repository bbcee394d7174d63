"""The one scorer: from a model, probes and galleries to distances, in bounded memory.

Evaluation, tuning, calibration and recognition all come through here.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from jaxtyping import Float

from gerfjax.core.channel import Channel
from gerfjax.core.plugins import Adapts, Embeds
from gerfjax.core.progress import track
from gerfjax.core.step import full_precision
from gerfjax.core.table import Table, numbered_labels
from gerfjax.pipeline.fusion import z_normalise
from gerfjax.pipeline.model import Model
from gerfjax.runtime import devices, tiling
from gerfjax.runtime.computed import Computed

Crowd: TypeAlias = Table | Literal["gallery"] | None
GALLERY: Literal["gallery"] = "gallery"  # as a crowd: each gallery is its own


def embedded(model: Model, templates: Table) -> Table:
    """A table with a column for each of the model's paths, which is computed as it is read."""

    def column(channel: Channel, source: Any) -> Any:
        changes_nothing = len(channel.steps) == 1 and not channel.steps[0].meets(Embeds)
        return source if changes_nothing else Computed(channel, source)

    paths = model.paths
    return templates.with_data([column(c, templates.data[chain.feature]) for chain, c in paths])


def in_memory(table: Table) -> Table:
    """An embedded table with every column computed once and for all."""
    columns = devices.map_programs(lambda column: table.with_data(column).read(), table.data)
    return Table(table.labels, list(columns))


def score(
    model: Model, probes: Table, galleries: Sequence[Table], crowd: Crowd = None
) -> Iterator[list[Float[np.ndarray, "block gallery"]]]:
    """Distances to each embedded gallery, for one block of embedded probes after another.

    With a `crowd`, channels are z-normalised over it before they are fused, and the distances to
    a table of them come last. Every block reads the galleries again. That costs less than
    comparing with them, and keeps memory independent of the number of channels.
    """
    sides = [*galleries, crowd] if isinstance(crowd, Table) else galleries
    ends = np.cumsum([side.walk_count for side in sides]).tolist()

    def normalise(distances: np.ndarray) -> Any:
        if isinstance(crowd, Table):
            return z_normalise(distances, slice(ends[-2], None))
        return _side_by_side([*map(z_normalise, np.split(distances, ends[:-1], 1))])

    def map_channels(function: Any, channels: range) -> Iterator[np.ndarray]:
        return track(devices.map_programs(function, channels), "Scoring", len(channels))

    blocks = tiling.blocks(probes, ends[-1])
    for block in track(blocks, "Scoring", len(blocks)):
        of_path = functools.partial(_path_distances, model, block, sides)
        fused = model.fused(of_path, None if crowd is None else normalise, map_channels)
        yield np.split(fused, ends[:-1], 1)


def distances(
    model: Model, probes: Table, gallery: Table, crowd: Crowd = None
) -> Float[np.ndarray, "probes gallery"]:
    """`score` against one gallery, as one matrix."""
    blocks = [block for (block,) in score(model, probes, [gallery], crowd)]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _path_distances(model: Model, probes: Table, galleries: Sequence[Table], at: int) -> Any:
    channel = model.paths[at][1]
    placed = tiling.spread_probes(probes.with_data(probes.data[at]))

    def to(gallery: Table) -> np.ndarray:
        metric, gallery = channel.part(slice(-1, None)), gallery.with_data(gallery.data[at])
        if not metric.steps[0].meets(Adapts):
            return tiling.compare(metric, placed, probes.walk_count, tiling.tiles(gallery))
        whole = Table(gallery.labels, gallery.read())
        adapted = channel if channel.is_adapted else _adapted(metric, whole.data, whole.subjects)
        return tiling.compare(adapted.part(slice(-1, None)), placed, probes.walk_count, [whole])

    found = _side_by_side([*map(to, galleries)])
    channel.check_finite(found)
    return found


def adapted_to(model: Model, gallery: Table) -> Model:
    """The model for this one embedded gallery, so that many queries learn from it only once."""
    columns = iter(gallery.data)

    def adapted(channel: Channel) -> Channel:
        walks = gallery.with_data(next(columns))
        is_fixed = not channel.steps[-1].meets(Adapts)
        return channel if is_fixed else _adapted(channel, walks.read(), walks.subjects)

    return Model(model.method, tuple(tuple(map(adapted, own)) for own in model.channels))


def _adapted(channel: Channel, gallery: Any, subjects: np.ndarray) -> Channel:
    *earlier, state = channel.states
    with full_precision():
        state = channel.steps[-1].plugin.adapt(
            devices.fetch(state), gallery, numbered_labels(subjects)
        )
    return Channel(channel.steps, (*earlier, devices.replicate(state)), is_adapted=True)


def _side_by_side(matrices: list[Any]) -> np.ndarray:
    return matrices[0] if len(matrices) == 1 else np.hstack(matrices)
