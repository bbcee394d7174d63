"""Grid search on held-out training subjects (Li et al. 2018, section 4.2).

A plugin offers its grid through `sweep`, and so decides what its grid points share.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from gerfjax import devices
from gerfjax.contract import Batches
from gerfjax.errors import require
from gerfjax.pipeline.channel import Channel
from gerfjax.pipeline.fusion import fuse, z_normalise
from gerfjax.pipeline.model import Sample, check_training, grow, key_of, random_key
from gerfjax.pipeline.recipe import RULES, Chain, Method
from gerfjax.pipeline.step import Step
from gerfjax.progress import track

if TYPE_CHECKING:
    from jaxtyping import Array, Float

MOST_HELD_OUT = 400  # walks


def tune(method: Method, training: Sample, seed: int) -> Method:
    """The method with the options and fusion rule that best separate a third of the subjects."""
    if not any(step.has("sweep") for step in method.plugins):
        return method
    names, counts = np.unique(training.subjects, return_counts=True)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(counts > 1))
    require(len(order) >= 6, "Tuning needs six training subjects with two walks each. Drop --tune.")
    third = order[: len(order) // 3]
    third = third[: max(np.searchsorted(np.cumsum(counts[third]), MOST_HELD_OUT), 2)]
    is_held_out = np.isin(training.subjects, names[third])
    inner, held_out = training.take(~is_held_out), training.take(is_held_out)
    check_training(inner.subjects)
    return Method(
        tuple(
            _tune_chain(chain, inner, held_out, jax.random.fold_in(random_key(seed), at))
            for at, chain in enumerate(method.chains)
        )
    )


def separation(scores: Float[np.ndarray, "walks walks"], subjects: np.ndarray) -> float:
    """d′ between the same-subject and other pairs. Unlike an error rate, it does not saturate."""
    same = subjects[:, None] == subjects
    genuine, impostor = scores[same & ~np.eye(len(same), dtype=bool)], scores[~same]
    spread = np.sqrt((genuine.var() + impostor.var()) / 2)
    return float((impostor.mean() - genuine.mean()) / (spread + 1e-12))


def _tune_chain(chain: Chain, inner: Sample, held_out: Sample, key: Array) -> Chain:
    batches = inner.batches(chain.feature)
    points = list(_branches([Channel()], chain.steps[:-1], batches, key))
    best, best_value = chain, -np.inf
    for channels in track(points, "Tuning", len(points)):
        swept = list(
            devices.issue(
                lambda pair: _sweep_metric(
                    chain, pair[1], batches, held_out, key_of(key, pair[1], pair[0])
                ),
                enumerate(channels),
            )
        )
        for variants in zip(*swept, strict=True):
            for rule in RULES if len(channels) > 1 else (chain.rule,):
                scores = z_normalise(fuse((scores.copy() for _, scores in variants), rule))
                if (value := separation(scores, held_out.subjects)) > best_value:
                    steps = (*channels[0].steps, chain.metric.with_options(variants[0][0]))
                    best, best_value = dataclasses.replace(chain, steps=steps, rule=rule), value
    return best


def _branches(
    channels: list[Channel], steps: Sequence[Step], batches: Batches, key: Array
) -> Iterator[list[Channel]]:
    """The fitted channels at every grid point of the transforms."""
    if not steps:
        yield channels
        return
    step, *rest = steps
    if not step.has("sweep"):
        yield from _branches(grow(channels, step, lambda: batches, key), rest, batches, key)
        return
    for point in zip(
        *(
            step.plugin.sweep(c.batches(batches), key_of(key, c, at))
            for at, c in enumerate(channels)
        ),
        strict=True,
    ):
        grown = [
            longer
            for channel, (options, state) in zip(channels, point, strict=True)
            for longer in channel.then(step.with_options(options), state)
        ]
        yield from _branches(grown, rest, batches, key)


def _sweep_metric(
    chain: Chain, channel: Channel, batches: Batches, held_out: Sample, key: Array
) -> list[tuple[dict[str, Any], Float[np.ndarray, "walks walks"]]]:
    templates, metric = held_out.templates[chain.feature], chain.metric
    if metric.has("sweep"):
        transformed = channel.embed(templates, held_out.rows)
        found = list(metric.plugin.sweep(channel.batches(batches), key, transformed))
    else:
        fitted, *_ = grow([channel], metric, lambda: batches, key)
        embedded = fitted.embed(templates, held_out.rows)
        subjects = np.unique(held_out.subjects, return_inverse=True)[1]
        found = [({}, fitted.distances(embedded, iter([embedded]), subjects))]
    return [(options, z_normalise(_without_self(distances))) for options, distances in found]


def _without_self(distances: Float[np.ndarray, "walks walks"]) -> Float[np.ndarray, "walks walks"]:
    """A walk's zero distance to itself would distort its normalisation; its mean does not."""
    means = distances.sum(1) / (len(distances) - 1)
    return np.where(np.eye(len(distances), dtype=bool), means[:, None], distances)
