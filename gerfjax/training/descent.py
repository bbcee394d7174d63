"""The one training loop. Its result depends on neither the number of devices nor interruptions."""

from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from gerfjax.core.arrays import Array
from gerfjax.core.errors import require
from gerfjax.core.plugins import History
from gerfjax.core.progress import track
from gerfjax.core.table import read_rows
from gerfjax.runtime import devices
from gerfjax.training import sampling
from gerfjax.training.batches import Batches
from gerfjax.training.checkpoints import Checkpoints
from gerfjax.training.progress import (
    CHECKS,
    POINTS,
    Progress,
    advance,
    checked,
    start,
    stretch_ends,
)

if TYPE_CHECKING:
    from gerfjax.training.network import Network


class Trained(NamedTuple):
    """A network's state."""

    weights: Any
    centre: Float[Array, "parts size"]  # the mean code
    history: History


def train(network: "Network", weights: Any, batches: Batches, key: Array) -> Trained:
    """Trains from these weights, or goes on from a checkpoint."""
    sampler = sampling.Sampler.of(batches.subjects, network.held_out, int(jax.random.bits(key)))
    key = np.asarray(jax.random.key_data(key))  # as numbers, which every host can place

    def minibatch(step: int) -> tuple[Any, Array]:
        walks, subjects, starts = sampler.draw(step, network.people, network.walks)
        return sampling.crops(batches, walks, network.crop, network.stride, starts), subjects

    checkpoints, held_out = Checkpoints(batches.checkpoints), _held_out(batches, sampler)
    progress = start(network, len(sampler.trained), weights, minibatch(0)[0], key)
    progress = devices.replicate(checkpoints.resumed(progress))
    checks = stretch_ends(network.steps, CHECKS)
    remaining = range(int(progress.step), network.steps)
    for step in track(remaining, "Training", len(remaining)):
        crops, subjects = minibatch(step)  # while the devices are still on the step before
        diverged = "Training gave NaN or infinity. Lower the rate, or look for a root of zero."
        require(np.isfinite(np.asarray(progress.losses)).all(), diverged)
        progress = advance(network, progress, crops, subjects, key)
        if held_out and step + 1 in checks:
            progress = checked(network, progress, *held_out)
        progress = devices.replicate(progress)
        checkpoints.offer(step + 1, progress, step + 1 == network.steps)
    progress = devices.fetch(progress)
    return Trained(progress.weights, progress.centre, _history(network, progress, bool(held_out)))


def _held_out(batches: Batches, sampler: sampling.Sampler) -> tuple[Any, Array] | None:
    if not len(sampler.held_out):
        return None
    rows = batches.rows[devices.filled_up(sampler.held_out)]
    return devices.spread(read_rows(batches.data, rows)), batches.subjects[sampler.held_out]


def _history(network: "Network", progress: Progress, is_checked: bool) -> History:
    points, checks = (stretch_ends(network.steps, count) for count in (POINTS, CHECKS))
    curve = np.column_stack([points, progress.losses / np.diff(points, prepend=0)])
    errors = np.column_stack([checks, 100 * progress.errors])[: len(checks) * is_checked]
    return History(curve.astype(np.float32), errors.astype(np.float32))
