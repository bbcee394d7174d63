"""What training changes, and the pure functions that change it."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array
from gerfjax.core.errors import require
from gerfjax.core.table import read_rows
from gerfjax.runtime import devices
from gerfjax.training import losses

if TYPE_CHECKING:
    from gerfjax.training.network import Network

POINTS, CHECKS = 100, 10  # of the loss curve, and on the held-out subjects
CENTRE_STEPS = 50  # about so many of the last steps give the mean code


class Progress(NamedTuple):
    """All that training changes, and so all that a checkpoint holds."""

    step: Int[Array, ""]
    weights: Any
    classes: Float[Array, "parts subjects size"]
    optimiser: optax.OptState
    centre: Float[Array, "parts size"]
    losses: Float[Array, " points"]  # summed over each stretch of steps
    errors: Float[Array, " checks"]


def in_floats(template: Any) -> Any:
    """Eight-bit values as floats in [0, 1]."""
    return jax.tree.map(
        lambda leaf: leaf / np.float32(255) if leaf.dtype == np.uint8 else leaf, template
    )


def code_of(
    network: "Network", weights: Any, template: Any, key: Array | None
) -> Float[Array, "parts size"]:
    """One walk's code. With a key it is training, and the template is augmented first."""
    template = in_floats(template)
    if key is not None:
        augment_key, key = jax.random.split(key)
        template = network.augment(template, augment_key)
    code = network.forward(weights, template, key)
    is_code = getattr(code, "ndim", 0) in (1, 2)
    require(is_code, "A network's `forward` must return a vector, or a row for each part.")
    return jnp.atleast_2d(code)


def _codes(
    network: "Network", weights: Any, templates: Any, keys: Array | None
) -> Float[Array, "walks parts size"]:
    def on_one_device(own: Any, weights: Any) -> Array:
        def of_walk(walk: Any) -> Array:
            return code_of(network, weights, *walk)

        is_whole = keys is None  # and so too large to take together
        is_looped = is_whole or (network.walk_by_walk and devices.on_cpu())
        return jax.lax.map(of_walk, own) if is_looped else jax.vmap(of_walk)(own)

    return devices.on_each_device(on_one_device, (templates, keys), weights)


@functools.partial(jax.jit, static_argnums=(0, 1))
def start(network: "Network", subjects: int, weights: Any, crops: Any, key: Array) -> Progress:
    """Before the first step, with a classifier for so many subjects."""
    code = jax.eval_shape(functools.partial(code_of, network), weights, read_rows(crops, 0), key)
    parts, size = code.shape
    classes = 0.1 * jax.random.normal(key, (parts, subjects if network.classifier else 1, size))
    optimiser = network.optimiser(network.rates()).init((weights, classes))
    curves = (jnp.zeros(min(count, network.steps)) for count in (POINTS, CHECKS))
    return Progress(jnp.zeros((), int), weights, classes, optimiser, jnp.zeros(code.shape), *curves)


def advance(
    network: "Network", progress: Progress, crops: Any, subjects: Int[Array, " walks"], key: Array
) -> Progress:
    """One step. Crops past the last subject only fill up the devices.

    On a CPU each core takes a share of the walks forward, and back once the loss has seen them all.
    """
    places = np.arange(len(jax.tree.leaves(crops)[0]))
    cores = math.gcd(len(places), devices.programs_at_once()) if devices.on_cpu() else 1

    def forward(share: np.ndarray) -> tuple[Array, Any]:
        own = devices.spread((read_rows(crops, share), share))
        return _forward(network, progress.weights, *own, progress.step, key)

    def on_cores(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        if not devices.on_cpu():  # the host runs ahead, and draws the next batch meanwhile
            return [*map(function, items)]
        return [*devices.map_programs(lambda item: jax.block_until_ready(function(item)), items)]

    codes, pullbacks = zip(*on_cores(forward, np.split(places, cores)), strict=True)
    summary, (code_slopes, class_slopes) = _objective(network, codes, progress.classes, subjects)
    slopes = on_cores(lambda pair: _backward(*pair), zip(pullbacks, code_slopes, strict=True))
    return _updated(network, progress, *summary, slopes, class_slopes)


@functools.partial(jax.jit, static_argnums=0)
def _forward(
    network: "Network", weights: Any, crops: Any, places: Array, step: Array, key: Array
) -> tuple[Array, Any]:
    """The codes, and the function that takes slopes in them back to the weights."""
    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.fold_in(key, step), places)
    return jax.vjp(lambda weights: _codes(network, weights, crops, keys), weights)


@functools.partial(jax.jit, static_argnums=0)
@functools.partial(jax.value_and_grad, argnums=(1, 2), has_aux=True)
def _objective(network: "Network", codes: Any, classes: Array, subjects: Array) -> Any:
    joined = jnp.concatenate(codes)[: len(subjects)]
    return network.objective(joined, classes, subjects), joined.mean(0)


@jax.jit
def _backward(pullback: Any, slopes: Array) -> Any:
    return pullback(slopes)[0]


@functools.partial(jax.jit, static_argnums=0)
def _updated(
    network: "Network", progress: Progress, loss: Array, mean: Array, shares: Any, by_class: Array
) -> Progress:
    learned, step = (progress.weights, progress.classes), progress.step + 1
    slopes = jax.tree.map(lambda *each: sum(each), *shares), by_class
    updates, state = network.optimiser(network.rates()).update(slopes, progress.optimiser, learned)
    weights, classes = optax.apply_updates(learned, updates)
    centre = progress.centre + (mean - progress.centre) / jnp.minimum(step, CENTRE_STEPS)
    point = jnp.sum(step > stretch_ends(network.steps, POINTS))
    curve = jnp.asarray(progress.losses).at[point].add(loss)
    return Progress(step, weights, classes, state, centre, curve, progress.errors)


@functools.partial(jax.jit, static_argnums=0)
def checked(
    network: "Network", progress: Progress, templates: Any, subjects: Int[Array, " walks"]
) -> Progress:
    """With its error on the held-out subjects' whole walks."""
    codes = _codes(network, progress.weights, templates, None)[: len(subjects)]
    check = jnp.sum(progress.step > stretch_ends(network.steps, CHECKS))
    error = losses.misordered(codes, subjects)
    return progress._replace(errors=jnp.asarray(progress.errors).at[check].set(error))


def stretch_ends(steps: int, most: int) -> Int[np.ndarray, " stretches"]:
    """The last step of each of up to `most` even stretches, counted from 1."""
    count = min(steps, most)
    return np.arange(1, count + 1) * steps // count
