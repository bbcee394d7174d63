"""Models of earlier formats, brought to today's."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from gerfjax import scoring
from gerfjax.core.channel import Channel
from gerfjax.core.plugins import History
from gerfjax.core.step import Step
from gerfjax.core.table import Table
from gerfjax.metrics.networks import GeiNet
from gerfjax.metrics.random_subspaces import RandomSubspaces, Subspaces
from gerfjax.pipeline.model import Model
from gerfjax.runtime.computed import row_shapes
from gerfjax.runtime.devices import size_in_bytes
from gerfjax.training.descent import Trained
from gerfjax.transforms.gerf import LEVELS, GlobalGerf, Response, SdGerf, hats

MOST_EMBEDDING_BYTES = 256 << 20


def with_control_points(model: Model) -> Model:
    """Format 1 kept a response as its value at every row and level, which its controls give."""

    def migrated(step: Step, state: Any) -> Any:
        if isinstance(step.plugin, GlobalGerf):
            return Response(state.table)
        if not isinstance(step.plugin, SdGerf):
            return state
        by_row = hats(len(state.table), step.plugin.row_step)
        by_level = hats(LEVELS, step.plugin.level_step)
        controls = np.linalg.pinv(by_row) @ state.table @ np.linalg.pinv(by_level).T
        return Response(controls.astype(np.float32))

    return _with_states(model, migrated)


def in_format_3(model: Model) -> Model:
    """Before it, a network's state was its weights alone, and `rsm` kept no training walks."""

    def migrated(step: Step, state: Any) -> Any:
        if isinstance(step.plugin, RandomSubspaces):
            return Subspaces(state.right, state.chosen, np.zeros((0, 0, 0), np.float32))
        if not isinstance(step.plugin, GeiNet):
            return state
        nothing = np.zeros((0, 2), np.float32)
        centre = np.zeros((1, step.plugin.units), np.float32)
        return Trained(state, centre, History(nothing, nothing))

    return _with_states(model, migrated)


def _with_states(model: Model, migrated: Callable[[Step, Any], Any]) -> Model:
    def of_channel(channel: Channel) -> Channel:
        states = tuple(map(migrated, channel.steps, channel.states))
        return dataclasses.replace(channel, states=states)

    channels = tuple(tuple(map(of_channel, own)) for own in model.channels)
    return dataclasses.replace(model, channels=channels)


def cohort_of(model: Model, templates: dict[Step, Any]) -> Table:
    """The training templates that format 1 holds. It does not say whose they are."""
    cohort = Table({"subject": np.arange(len(templates[model.method.features[0]]))}, templates)
    if size_in_bytes(row_shapes(scoring.embedded(model, cohort).data, 0)) > MOST_EMBEDDING_BYTES:
        raise ValueError("an embedding of absurd size")
    return cohort
