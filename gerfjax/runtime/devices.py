"""Walks are spread over every device of every host. One device is a mesh of one."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from gerfjax.core import parallel
from gerfjax.core.errors import require
from gerfjax.runtime.padding import aligned, round_up

Item = TypeVar("Item")
Result = TypeVar("Result")

BY_WALK, EVERYWHERE = PartitionSpec("walks"), PartitionSpec()
CORE_CACHE_BYTES = 1 << 20


@functools.cache
def mesh() -> Mesh:
    """All the devices, along one axis."""
    return Mesh(np.array(jax.devices()), ("walks",))


def join(coordinator: str, hosts: int, host: int) -> None:
    """Joins other processes that run the same command on the same data. Call it before any JAX."""
    require(0 <= host < hosts, "host must be from 0 to one less than hosts.")
    jax.config.update("jax_enable_preemption_service", False)  # which would swallow SIGTERM
    jax.distributed.initialize(
        coordinator,
        hosts,
        host,
        coordinator_bind_address=coordinator,
        cluster_detection_method="deactivate",  # under SLURM, JAX would take one device a process
    )


def on_cpu() -> bool:
    """Whether the devices are the processor's own cores."""
    return jax.default_backend() == "cpu"


def walks_per_device() -> int:
    """How many go through a step together."""
    return 32 if on_cpu() else 256


def filled_up(values: Sequence[Any] | np.ndarray) -> np.ndarray:
    """With repeats at the end, so that each device gets as many."""
    return np.resize(values, round_up(len(values), mesh().size))


def _place(tree: Any, spec: PartitionSpec) -> Any:
    sharding = NamedSharding(mesh(), spec)

    def place(leaf: Any) -> jax.Array:
        if getattr(leaf, "sharding", None) == sharding:
            return leaf
        array = aligned(fetch(leaf))
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    return jax.tree.map(place, tree)


def spread(tree: Any) -> Any:
    """Splits each array's first axis, which must be a multiple of the number of devices."""
    return _place(tree, BY_WALK)


def replicate(tree: Any) -> Any:
    """Puts the whole of each array on every device."""
    return _place(tree, EVERYWHERE)


def fetch(tree: Any) -> Any:
    """The whole of each array, as NumPy, on every host."""

    def whole(leaf: Any) -> np.ndarray:
        if not getattr(leaf, "is_fully_addressable", True):
            leaf = jax.jit(_same, out_shardings=NamedSharding(mesh(), EVERYWHERE))(leaf)
        return np.asarray(leaf)

    return jax.tree.map(whole, tree)


def _same(array: jax.Array) -> jax.Array:
    return array


def size_in_bytes(tree: Any) -> int:
    """Of all the arrays, or shapes, in a pytree."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def stays_in_cache(state: Any) -> bool:
    """Whether walks are best taken one at a time. A large state is better read once for all."""
    return on_cpu() and size_in_bytes(state) < CORE_CACHE_BYTES


def each_walk(function: Callable[[Any, Any], Any], state: Any, walks: Any) -> Any:
    """`function(state, walk)` for each of one device's walks."""
    of_one = functools.partial(function, state)
    return jax.lax.map(of_one, walks) if stays_in_cache(state) else jax.vmap(of_one)(walks)


def on_each_device(function: Callable[[Any, Any], Any], walks: Any, shared: Any) -> Any:
    """`function(share of the walks, shared)` on each device, with the results joined."""
    specs: Any = {"in_specs": (BY_WALK, EVERYWHERE), "out_specs": BY_WALK}
    return jax.shard_map(function, mesh=mesh(), check_vma=False, **specs)(walks, shared)


def map_programs(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Maps a function that runs compiled programs, from several threads where that is safe.

    One CPU device is twice as busy with a program per core as with one program split across
    cores. Several devices must all start their collectives in the same order, so one thread.
    """
    items = list(items)
    return parallel.ordered_map(function, items, min(programs_at_once(), len(items)))


def programs_at_once() -> int:
    """How many `map_programs` runs side by side."""
    return min(parallel.cores(), 8) if mesh().size == 1 else 1
