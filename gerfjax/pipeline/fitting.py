"""Fitting a method's steps on a table of training templates, at one setting or over a grid."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gerfjax import scoring
from gerfjax.core.arrays import Array
from gerfjax.core.channel import Channel
from gerfjax.core.errors import first_few, require
from gerfjax.core.grid import Grid
from gerfjax.core.method import Chain, Method
from gerfjax.core.plugins import Adapts, Channels, Learns
from gerfjax.core.progress import track
from gerfjax.core.recipe import parse_method
from gerfjax.core.step import Step, full_precision
from gerfjax.core.table import Table
from gerfjax.pipeline.model import Model, table_of
from gerfjax.pipeline.resuming import folder_for
from gerfjax.runtime import devices
from gerfjax.training.batches import Batches

NO_GRID = Grid()
UNIT_WALKS = 32  # among which a usual distance is measured


def fit_model(
    method: Method | str, templates: Any, subjects: Iterable[Any], seed: int = 0, **labels: Any
) -> Model:
    """A method fitted on templates that are already in memory.

    Args:
        method: A name, a recipe, or what `chain` or `fuse` returns.
        templates: Those of the method's feature, such as GEIs of shape (walks, 128, 88). A fusion
            of several features takes a dict from each feature's name to its templates.
        subjects: Whose each is.
        seed: For the steps that draw random numbers.
        **labels: Other columns, such as `view`, for the plugins that ask for them.

    Examples:
        >>> model = gerfjax.fit_model("gei_lda", geis[:9], subjects[:9])
        >>> model.distances(geis[9:], geis[:9]).shape
        (3, 9)
    """
    method = parse_method(method)
    return fit_method(method, table_of(method, templates, subjects, **labels), seed)


def fit_method(
    method: Method, training: Table, seed: int, checkpoints: Path | None = None
) -> Model:
    """A method fitted on a table with a column for each of its features."""
    if method.learns:
        check_training(training.subjects)

    def fit_chain(chain: Chain, key: Array | None) -> tuple[Channel, ...]:
        own = training.with_data(training.data[chain.feature])
        return tuple(next(fit_steps(chain.steps, own, key, checkpoints=checkpoints)))

    fitted = itertools.starmap(fit_chain, with_keys(method, seed))
    return with_units(Model(method, tuple(fitted)), training)


def with_keys(method: Method, seed: int) -> Iterator[tuple[Chain, Array | None]]:
    """Each chain with a random key of its own, if anything in the method learns."""
    for at, chain in enumerate(method.chains):
        yield chain, jax.random.fold_in(jax.random.key(seed), at) if method.learns else None


def check_training(subjects: np.ndarray) -> None:
    """Stops if there is too little to learn from."""
    counts = np.unique(subjects, return_counts=True)[1]
    require(
        np.sum(counts > 1) >= 2,
        f"Too few training walks: {counts.sum()} usable, of {len(counts)} subjects. Learning needs "
        "at least two subjects with two walks each. Add walks, or use a method that learns "
        "nothing, such as untrained.",
    )


def fit_steps(
    steps: Sequence[Step],
    training: Table,
    key: Any,
    channels: Sequence[Channel] = (Channel(),),
    grid: Grid = NO_GRID,
    checkpoints: Path | None = None,
) -> Iterator[list[Channel]]:
    """The one routine that fits a chain: `channels` with each step added and fitted in turn.

    It yields once; with a `grid`, once for each of its points, which share all that they can.
    """
    if not steps:
        yield list(channels)
        return
    step, *rest = steps

    def settings_of(at: int) -> list[list[Channel]]:
        variants = grid.variants(step)
        if not step.meets(Learns):
            return [[channels[at].then(variant, None)] for variant in variants]
        batches, own_key = fit_arguments(step, channels[at], at, training, key)

        def fitted(variant: Step) -> Any:
            folder = folder_for(checkpoints, variant, channels[at], training, own_key)
            return variant.plugin.fit(dataclasses.replace(batches, checkpoints=folder), own_key)

        with full_precision():
            if grid.asks(step):
                offered = step.plugin.sweep(batches, own_key)
                found = [(step.with_options(chosen), state) for chosen, state in offered]
            else:
                found = [(variant, fitted(variant)) for variant in variants]
        return [split(channels[at], *pair) for pair in found]

    by_channel = devices.map_programs(settings_of, range(len(channels)))
    for point in zip(*track(by_channel, f"Fitting {step.name}", len(channels)), strict=True):
        grown = [one for part in point for one in part]
        yield from fit_steps(rest, training, key, grown, grid, checkpoints)


def fit_arguments(
    step: Step, channel: Channel, at: int, training: Table, key: Array
) -> tuple[Batches, Array]:
    """What a step learns from on one channel: the labels that it declares, and its own key."""
    needed = tuple(getattr(step.plugin, "labels", ()))
    wanted = {"subject", *needed, *getattr(step.plugin, "optional_labels", ())}
    given = {name for name in wanted & training.labels.keys() if "" not in training.labels[name]}
    require(
        given.issuperset(needed),
        f"The {step.kind} '{step.name}' needs each walk's {first_few(needed)}. Give that as a "
        "column of a manifest or a group of --pattern.",
    )
    names = given | {"subject"}
    table = dataclasses.replace(training, labels={name: training.labels[name] for name in names})
    own_key = jax.random.fold_in(jax.random.fold_in(key, len(channel.steps)), at)
    return Batches.after(channel, table), own_key


def split(channel: Channel, step: Step, fitted: Any) -> list[Channel]:
    """The channel with one more step: several, if its `fit` returned `Channels`."""
    states = devices.fetch(fitted.states if isinstance(fitted, Channels) else (fitted,))
    require(states, f"The {step.kind} '{step.name}' returned no channels.")
    require(
        all(a.dtype.kind in "buif" and np.isfinite(a).all() for a in jax.tree.leaves(states)),
        f"The {step.kind} '{step.name}' fitted a state that is not all finite numbers. `fit` must "
        "return arrays, alone or in a dict, tuple, NamedTuple or registered dataclass.",
    )
    return [channel.then(step, devices.replicate(state)) for state in states]


def usual_distance(model: Model, walks: Table) -> float:
    """The mean distance among a few of these walks, spread over their subjects."""
    few = scoring.in_memory(scoring.embedded(model, walks.take(walks.spread(UNIT_WALKS))))
    distances = scoring.distances(model, few, few)
    return abs(float(distances[~np.eye(len(distances), dtype=bool)].mean())) or 1.0


def with_units(model: Model, walks: Table) -> Model:
    """Gives each of several channels its usual distance among these walks as its unit."""
    if len(model.paths) == 1 or walks.walk_count < 2:
        return model

    def measured(path: tuple[Chain, Channel]) -> Channel:
        chain, channel = path
        if chain.metric.meets(Adapts):
            return channel
        unit = usual_distance(Model(Method((chain,)), ((channel,),)), walks)
        return dataclasses.replace(channel, unit=devices.replicate(np.float32(unit)))

    channels = iter(list(devices.map_programs(measured, model.paths)))
    return Model(model.method, tuple(tuple(next(channels) for _ in own) for own in model.channels))
