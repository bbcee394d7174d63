"""What a fitted model has learned, as arrays for the report to draw."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gerfjax.data.plan import Round
from gerfjax.pipeline.channel import Channel
from gerfjax.pipeline.extraction import Templates
from gerfjax.pipeline.model import Model
from gerfjax.transforms.gerf import Response

if TYPE_CHECKING:
    from jaxtyping import Float

CHANNELS_SHOWN = 3
WALKS_SHOWN = 4


def responses(model: Model) -> list[Float[np.ndarray, "rows 256"]]:
    states = (state for channels in model.channels for c in channels for state in c.states)
    return [np.asarray(state.table) for state in states if isinstance(state, Response)][
        :CHANNELS_SHOWN
    ]


def examples(
    model: Model, templates: Templates, round_: Round
) -> list[Float[np.ndarray, "walks rows columns"]]:
    """One test subject's walks after each transform of the first chain on an image."""
    for chain, channels in zip(model.method.chains, model.channels, strict=True):
        if chain.feature.entry.gives != "energy":
            continue
        store = templates.stores[chain.feature]
        rows = _one_subject(templates, round_, templates.usable[chain.feature])
        images = [store[rows]]
        for depth in range(1, len(chain.steps)):
            prefixes = {
                id(c.states[depth - 1]): Channel(c.steps[:depth], c.states[:depth])
                for c in channels
            }
            for prefix in list(prefixes.values())[:CHANNELS_SHOWN]:
                shape = prefix.shape_after(store.shape[1:])
                if len(shape) == 2:
                    images.append(prefix.embed(store, rows))
                elif len(shape) == 4 and not any(
                    image.shape[1:] != store.shape[1:] for image in images
                ):
                    images.append(prefix.embed(store, rows[:1]).reshape(1, shape[0] * shape[1], -1))
        return images
    return []


def _one_subject(templates: Templates, round_: Round, usable: np.ndarray) -> np.ndarray:
    """A gallery walk, and that subject's first walk in each probe set."""
    first = next(row for row in round_.galleries[0] if usable[row])
    subject = templates.labels[first].subject
    own = usable & [label.subject == subject for label in templates.labels]
    probes = [trial.probes[own[trial.probes]][:1] for trial in round_.trials.values()]
    return np.array(list(dict.fromkeys([first, *np.concatenate(probes)]))[:WALKS_SHOWN])
