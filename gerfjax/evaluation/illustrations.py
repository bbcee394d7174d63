"""The pictures that a fitted model's steps offer, as arrays for the report to draw."""

import numpy as np
from jaxtyping import Float

from gerfjax.core.channel import Channel
from gerfjax.core.plugins import Curves, DrawsOutput, History, PlotsState, Trains
from gerfjax.core.table import Table
from gerfjax.pipeline.model import Model
from gerfjax.protocols.plan import Round
from gerfjax.runtime import devices
from gerfjax.runtime.computed import Computed

CHANNELS_SHOWN = 3
WALKS_SHOWN = 4


def curves(model: Model) -> list[Curves]:
    """What the first few channels have learned."""
    return [
        step.plugin.curves(devices.fetch(state))
        for _, channel in model.paths
        for step, state in zip(channel.steps, channel.states, strict=True)
        if step.meets(PlotsState)
    ][:CHANNELS_SHOWN]


def histories(model: Model) -> list[History]:
    """How each of its networks' training went."""
    found = (
        devices.fetch(step.plugin.training_history(state))
        for _, channel in model.paths
        for step, state in zip(channel.steps, channel.states, strict=True)
        if step.meets(Trains)
    )
    return [one for one in found if len(one.losses)]


def examples(
    model: Model, templates: Table, round_: Round
) -> list[Float[np.ndarray, "_walks _rows _columns"]]:
    """One test subject's walks after each transform of the first chain on an image."""
    for chain, channels in zip(model.method.chains, model.channels, strict=True):
        if chain.feature.entry.gives == "energy":
            store = templates.data[chain.feature]
            rows = _one_subject(templates, round_, store.filled)
            depths = range(1, len(chain.steps))
            later = (_pictures(channels, depth, store, rows) for depth in depths)
            return [store[rows], *(images for step in later for images in step)]
    return []


def _pictures(
    channels: tuple[Channel, ...], depth: int, store: object, rows: np.ndarray
) -> list[np.ndarray]:
    """After so many steps: images as they are, and one of anything that its step can draw."""
    parts = [channel.part(slice(depth)) for channel in channels[:CHANNELS_SHOWN]]
    step = parts[0].steps[-1]
    if step.meets(DrawsOutput):
        return [np.asarray(step.plugin.picture(Computed(parts[0], store)[rows[:1]][0]))[None]]
    is_image = len(getattr(Computed(parts[0], store).shapes(rows[0]), "shape", ())) == 2
    return [Computed(part, store)[rows] for part in parts if is_image]


def _one_subject(templates: Table, round_: Round, usable: np.ndarray) -> np.ndarray:
    """A gallery walk, and that subject's first walk in each probe set."""
    first = next(row for row in round_.galleries[0] if usable[row])
    own = usable & (templates.subjects == templates.subjects[first])
    probes = [trial.probes[own[trial.probes]][:1] for trial in round_.trials.values()]
    return np.array(list(dict.fromkeys([first, *np.concatenate(probes)]))[:WALKS_SHOWN])
