"""A function of one template over many that are in memory, in one compiled shape."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from gerfjax.core.arrays import Array
from gerfjax.runtime.padding import round_up

AT_A_TIME = 64  # walks


@functools.partial(jax.jit, static_argnums=0)
def _map_some(function: Callable[[Any, Array], Array], state: Any, templates: Array) -> Array:
    return jax.vmap(function, (None, 0))(state, templates)


def map_all(function: Callable[[Any, Array], Array], state: Any, templates: Array) -> np.ndarray:
    """`function(state, template)` for each template."""
    count, state = len(templates), jax.device_put(state)
    groups = (np.arange(start, start + AT_A_TIME) % count for start in range(0, count, AT_A_TIME))
    return np.concatenate([_map_some(function, state, templates[at]) for at in groups])[:count]


def mappable_length(count: int) -> int:
    """A length to pad so many walks to, which other counts share so that few shapes compile."""
    return round_up(int(count), AT_A_TIME)
