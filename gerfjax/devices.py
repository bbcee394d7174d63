"""Walks are spread over every device of every host. One device is a mesh of one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from gerfjax import parallel
from gerfjax.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")

BY_WALK, EVERYWHERE = PartitionSpec("walks"), PartitionSpec()

# A GPU's default for float32 products is TF32, whose ten bits would spoil scatters and distances.
einsum = functools.partial(jnp.einsum, precision="highest")
matmul = functools.partial(jnp.matmul, precision="highest")


@functools.cache
def mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), ("walks",))


def join(coordinator: str, hosts: int, host: int) -> None:
    """Joins other processes that run the same command on the same data. Call it before any JAX."""
    require(0 <= host < hosts, "host must be from 0 to one less than hosts.")
    jax.distributed.initialize(coordinator, hosts, host, coordinator_bind_address=coordinator)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def batch_size() -> int:
    return (32 if on_cpu() else 256) * mesh().size


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _place(array: Any, spec: PartitionSpec) -> jax.Array:
    array = np.asarray(array)
    sharding = NamedSharding(mesh(), spec)
    return jax.make_array_from_callback(array.shape, sharding, lambda index: array[index])


def spread(array: np.ndarray) -> jax.Array:
    """Splits the first axis, which must be a multiple of the number of devices."""
    return _place(array, BY_WALK)


def replicate(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: _place(leaf, EVERYWHERE), tree)


def each_walk(function: Callable[[Any], Any], walks: Any) -> Any:
    """Maps over one device's walks. On a CPU, one at a time stays in the core's cache."""
    return jax.lax.map(function, walks) if on_cpu() else jax.vmap(function)(walks)


def on_each_device(function: Callable[..., Any], *specs: PartitionSpec) -> Callable[..., Any]:
    """Runs `function` on each device's share of its arguments, and joins the results."""
    return jax.shard_map(function, mesh=mesh(), in_specs=specs, out_specs=BY_WALK, check_vma=False)


def fetch(tree: Any) -> Any:
    """The whole of each array, as NumPy, on every host."""

    def whole(leaf: Any) -> np.ndarray:
        if not getattr(leaf, "is_fully_addressable", True):
            leaf = jax.jit(_same, out_shardings=NamedSharding(mesh(), EVERYWHERE))(leaf)
        return np.asarray(leaf)

    return jax.tree.map(whole, tree)


def _same(array: jax.Array) -> jax.Array:
    return array


def issue(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Maps `function`, from several threads where that is safe.

    One CPU device is twice as busy with a program per core as with one program split across
    cores. Several devices must all start their collectives in the same order, so one thread.
    """
    items = list(items)
    workers = min(parallel.cores(), 8, len(items)) if mesh().size == 1 else 1
    return parallel.ordered_map(function, items, workers)
