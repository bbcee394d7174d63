"""Random minibatches, for plugins that learn by gradient descent."""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from gerfjax.core.arrays import Array
from gerfjax.runtime import devices
from gerfjax.runtime.padding import round_up
from gerfjax.training.batches import Batches

WINDOW = 1024  # walks that are held, and shuffled, at a time


def minibatches(batches: Batches, size: int, key: Array) -> Iterator[tuple[Any, Any]]:
    """Endless shuffled templates and their subjects, spread over the devices."""
    size, windows = round_up(size, devices.mesh().size), -(-batches.walk_count // WINDOW)
    keys = (jax.random.fold_in(key, count) for count in itertools.count())
    while True:
        order = np.asarray(jax.random.permutation(next(keys), len(batches)))
        for window in np.array_split(order, windows):
            parts = zip(*(batches[index] for index in window.tolist()), strict=True)
            templates, subjects = map(np.concatenate, parts)
            walks = np.asarray(jax.random.permutation(next(keys), len(subjects)))
            for chosen in np.resize(walks, (-(-len(walks) // size), size)):
                yield devices.spread((templates[chosen], subjects[chosen].astype(np.int32)))
