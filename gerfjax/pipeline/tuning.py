"""Sweeps: choosing options on held-out training subjects (Li et al. 2018, section 4.2)."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from gerfjax import scoring
from gerfjax.core.arrays import Array
from gerfjax.core.channel import Channel
from gerfjax.core.errors import require
from gerfjax.core.grid import Grid
from gerfjax.core.method import RULES, Chain, Method
from gerfjax.core.plugins import Learns
from gerfjax.core.progress import track
from gerfjax.core.step import Step, full_precision
from gerfjax.core.table import Table
from gerfjax.pipeline.fitting import check_training, fit_arguments, fit_steps, split, with_keys
from gerfjax.pipeline.fusion import fuse, z_normalise
from gerfjax.pipeline.model import Model
from gerfjax.runtime import devices
from gerfjax.runtime.computed import Computed

MOST_HELD_OUT = 400  # walks


class Point(NamedTuple):
    """One setting of a chain, and how well it does on the held-out training subjects."""

    chain: int
    options: dict[str, Any]  # each ``plugin.option`` that the sweep varies
    separation: float
    rank1: float  # in percent, with each walk searched for among all the others
    is_chosen: bool = False


def tune(
    method: Method, training: Table, seed: int, grid: Grid, checkpoints: Path | None = None
) -> tuple[Method, list[Point]]:
    """The method with the settings that best separate a third of the subjects, and all it tried."""
    if not grid.varies(method.plugins):
        return method, []
    names, counts = np.unique(training.subjects, return_counts=True)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(counts > 1))
    remedy = "Add some, or drop --sweep and --tune."
    require(len(order) >= 6, f"A sweep needs six training subjects with two walks each. {remedy}")
    third = order[: len(order) // 3]
    third = third[: max(np.searchsorted(np.cumsum(counts[third]), MOST_HELD_OUT), 2)]
    is_held_out = np.isin(training.subjects, names[third])
    inner, held_out = training.take(~is_held_out), training.take(is_held_out)
    check_training(inner.subjects)
    chains, points = [], []
    for at, (chain, key) in enumerate(with_keys(method, seed)):
        if grid.varies((chain.feature, *chain.steps)):
            tried = list(_tried(chain, key, inner, held_out, grid, checkpoints))
            best = max(tried, key=lambda one: one[1])
            settings = _differing([one[0] for one in tried], grid)
            pairs = zip(settings, tried, strict=True)
            points += [Point(at, options, *one[1:], one is best) for options, one in pairs]
            chain = best[0]
        chains.append(chain)
    return Method(tuple(chains)), points


def _differing(chains: list[Chain], grid: Grid) -> list[dict[str, Any]]:
    """The options of each that the user named, or that are not the same in all."""
    each = [
        {f"{s.name}.{name}": value for s in (one.feature, *one.steps) for name, value in s.options}
        | {"rule": one.rule}
        for one in chains
    ]
    named = {f"{plugin}.{name}" for plugin, names in grid.values.items() for name in names}
    keys = [key for key in each[0] if key in named or len({one[key] for one in each}) > 1]
    return [{key: one[key] for key in keys} for one in each]


def separation(scores: Float[Array, "walks walks"], subjects: np.ndarray) -> float:
    """d′ between the same-subject and other pairs. Unlike an error rate, it does not saturate."""
    same = subjects[:, None] == subjects
    genuine, impostor = scores[same & ~np.eye(len(same), dtype=bool)], scores[~same]
    spread = np.sqrt((genuine.var() + impostor.var()) / 2)
    return float((impostor.mean() - genuine.mean()) / (spread + 1e-12))


def _tried(
    chain: Chain, key: Any, inner: Table, held_out: Table, grid: Grid, checkpoints: Path | None
) -> Iterator[tuple[Chain, float, float]]:
    """The chain at each point of the grid, with its separation and rank-1."""
    for feature in grid.variants(chain.feature):
        fitting, tested = (side.with_data(side.data[feature]) for side in (inner, held_out))
        points = list(fit_steps(chain.steps[:-1], fitting, key, grid=grid, checkpoints=checkpoints))
        for channels in track(points, "Sweeping", len(points)):
            sweep = functools.partial(_sweep_metric, chain, grid, channels, fitting, tested, key)
            for variants in zip(*devices.map_programs(sweep, range(len(channels))), strict=True):
                steps = (*channels[0].steps, variants[0][0])
                for rule in RULES if grid.offered and len(channels) > 1 else (chain.rule,):
                    scores = z_normalise(fuse((scores.copy() for _, scores in variants), rule))
                    hits = held_out.subjects[scores.argmin(1)] == held_out.subjects
                    point = Chain(feature, steps, rule, chain.weight)
                    yield point, separation(scores, held_out.subjects), 100 * float(hits.mean())


def _sweep_metric(
    chain: Chain,
    grid: Grid,
    channels: list[Channel],
    inner: Table,
    held_out: Table,
    key: Any,
    at: int,
) -> list[tuple[Step, Float[Array, "walks walks"]]]:
    """One channel's z-scores among the held-out walks, at each setting of the metric."""
    metric, channel = chain.metric, channels[at]
    templates = Computed(channel, held_out.data)[held_out.rows]
    learns = metric.meets(Learns)
    arguments = fit_arguments(metric, channel, at, inner, key) if learns else ()
    wanted, found = grid.variants(metric), []
    offered = getattr(metric.plugin, "grid", {})  # which its own sweep fits all at once
    names = grid.values.get(metric.name, ())
    own = {name: {dict(one.options)[name] for one in wanted} for name in names}
    is_within = own and all(values <= {*offered.get(name, ())} for name, values in own.items())
    with full_precision():
        if grid.asks(metric) or is_within:
            swept = metric.plugin.sweep(*arguments, templates)
            found = [(metric.with_options(options), distances) for options, distances in swept]
            found = [pair for pair in found if not is_within or pair[0] in wanted]
        else:
            walks = Table({"subject": held_out.subjects}, {chain.feature: templates})
            for variant in wanted:
                fitted = split(
                    Channel(), variant, variant.plugin.fit(*arguments) if learns else None
                )
                model = Model(Method((Chain(chain.feature, (variant,)),)), (tuple(fitted),))
                embedded = scoring.in_memory(scoring.embedded(model, walks))
                found.append((variant, scoring.distances(model, embedded, embedded)))
    return [(step, z_normalise(_without_self(distances))) for step, distances in found]


def _without_self(distances: Float[np.ndarray, "walks walks"]) -> Float[np.ndarray, "walks walks"]:
    """A walk's zero distance to itself would distort its normalisation; its mean does not."""
    means = distances.sum(1) / (len(distances) - 1)
    return np.where(np.eye(len(distances), dtype=bool), means[:, None], distances)
