"""Grid search on held-out training subjects (Li et al. 2018, section 4.2)."""

import dataclasses
import functools
from typing import Any

import numpy as np
from jaxtyping import Float

from gerfjax import scoring
from gerfjax.core.arrays import Array
from gerfjax.core.channel import Channel
from gerfjax.core.errors import require
from gerfjax.core.method import RULES, Chain, Method
from gerfjax.core.plugins import Sweeps
from gerfjax.core.progress import track
from gerfjax.core.step import full_precision
from gerfjax.core.table import Table
from gerfjax.pipeline.fitting import check_training, fit_arguments, fit_steps, with_keys
from gerfjax.pipeline.fusion import fuse, z_normalise
from gerfjax.pipeline.model import Model
from gerfjax.runtime import devices
from gerfjax.runtime.computed import Computed

MOST_HELD_OUT = 400  # walks


def tune(method: Method, training: Table, seed: int) -> Method:
    """The method with the options and fusion rule that best separate a third of the subjects."""
    if not any(step.meets(Sweeps) for step in method.plugins):
        return method
    names, counts = np.unique(training.subjects, return_counts=True)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(counts > 1))
    require(len(order) >= 6, "Tuning needs six training subjects with two walks each. Drop --tune.")
    third = order[: len(order) // 3]
    third = third[: max(np.searchsorted(np.cumsum(counts[third]), MOST_HELD_OUT), 2)]
    is_held_out = np.isin(training.subjects, names[third])
    inner, held_out = training.take(~is_held_out), training.take(is_held_out)
    check_training(inner.subjects)
    return Method(tuple(_tune_chain(*pair, inner, held_out) for pair in with_keys(method, seed)))


def separation(scores: Float[Array, "walks walks"], subjects: np.ndarray) -> float:
    """d′ between the same-subject and other pairs. Unlike an error rate, it does not saturate."""
    same = subjects[:, None] == subjects
    genuine, impostor = scores[same & ~np.eye(len(same), dtype=bool)], scores[~same]
    spread = np.sqrt((genuine.var() + impostor.var()) / 2)
    return float((impostor.mean() - genuine.mean()) / (spread + 1e-12))


def _tune_chain(chain: Chain, key: Any, inner: Table, held_out: Table) -> Chain:
    inner = inner.with_data(inner.data[chain.feature])
    points = list(fit_steps(chain.steps[:-1], inner, key, grid=True))
    best, best_value = chain, -np.inf
    for channels in track(points, "Tuning", len(points)):
        sweep = functools.partial(_sweep_metric, chain, channels, inner, held_out, key)
        for variants in zip(*devices.map_programs(sweep, range(len(channels))), strict=True):
            for rule in RULES if len(channels) > 1 else (chain.rule,):
                scores = z_normalise(fuse((scores.copy() for _, scores in variants), rule))
                if (value := separation(scores, held_out.subjects)) > best_value:
                    steps = (*channels[0].steps, chain.metric.with_options(variants[0][0]))
                    best, best_value = dataclasses.replace(chain, steps=steps, rule=rule), value
    return best


def _sweep_metric(
    chain: Chain, channels: list[Channel], inner: Table, held_out: Table, key: Any, at: int
) -> list[tuple[dict[str, Any], Float[Array, "walks walks"]]]:
    """One channel's z-scores among the held-out walks, at each of a metric's options."""
    if chain.metric.meets(Sweeps):
        templates = Computed(channels[at], held_out.data[chain.feature])[held_out.rows]
        arguments = fit_arguments(chain.metric, channels[at], at, inner, key)
        with full_precision():
            found = list(chain.metric.plugin.sweep(*arguments, templates))
    else:
        fitted = next(fit_steps([chain.metric], inner, key, channels[at : at + 1]))
        model = Model(Method((chain,)), (tuple(fitted),))
        embedded = scoring.in_memory(scoring.embedded(model, held_out))
        found = [({}, scoring.distances(model, embedded, embedded))]
    return [(options, z_normalise(_without_self(distances))) for options, distances in found]


def _without_self(distances: Float[np.ndarray, "walks walks"]) -> Float[np.ndarray, "walks walks"]:
    """A walk's zero distance to itself would distort its normalisation; its mean does not."""
    means = distances.sum(1) / (len(distances) - 1)
    return np.where(np.eye(len(distances), dtype=bool), means[:, None], distances)
