"""A small convolutional network after GEINet (Shiraga et al. 2016), alone or behind SD-GERF."""

import dataclasses
import functools
import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from einops import rearrange
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array, Image, unit
from gerfjax.core.errors import require
from gerfjax.core.progress import track
from gerfjax.core.registry import register_metric
from gerfjax.training.batches import Batches
from gerfjax.training.sampling import minibatches
from gerfjax.transforms.gerf import SdGerf, respond

Weights = dict[str, Any]
INPUT = (64, 44)
BATCH = 32  # walks in a step
MAX_SHIFT = 2  # pixels


def _convolve(images: Float[jax.Array, "height width inputs"], kernel: jax.Array) -> jax.Array:
    """A valid convolution, rectified and max-pooled by two."""
    layout = ("NHWC", "HWIO", "NHWC")
    (out,) = jax.lax.conv_general_dilated(images[None], kernel, (1, 1), "VALID", None, None, layout)
    out = out[: out.shape[0] // 2 * 2, : out.shape[1] // 2 * 2]
    return jax.nn.relu(rearrange(out, "(y a) (x b) c -> y x (a b) c", a=2, b=2).max(2))


@register_metric("geinet", takes="energy")
@dataclasses.dataclass(frozen=True)
class GeiNet:
    """Two convolutions and a dense layer, trained to name the training subjects."""

    steps: int = 300
    rate: float = 1e-3
    units: int = 256

    def __post_init__(self) -> None:
        require(min(self.steps, self.rate, self.units) > 0, "steps, rate and units must be over 0.")

    def front_weights(self, batches: Batches) -> Weights:
        """The starting weights of whatever comes before the convolutions."""
        return {}

    def front(self, weights: Weights, energy: Image) -> Float[Array, "rows columns inputs"]:
        """The image as the convolutions' input channels."""
        return energy[..., None]

    def features(self, weights: Weights, energy: Image) -> Float[Array, " features"]:
        """The output of both convolutions."""
        images = jnp.asarray(self.front(weights, jax.image.resize(energy, INPUT, "linear")))
        return _convolve(_convolve(images, weights["first"]), weights["second"]).ravel()

    def embed(self, state: Weights, energy: Image) -> Float[Array, " units"]:
        """The dense layer's output, at length one."""
        return unit(jnp.matmul(self.features(state, energy), state["dense"]))

    def fit(self, batches: Batches, key: Array) -> Weights:
        """The trained weights, without the classifier that trained them."""
        start_key, order_key, step_key = jax.random.split(key, 3)
        progress = _start(self, self.front_weights(batches), batches.subject_count, start_key)
        chosen = itertools.islice(minibatches(batches, BATCH, order_key), self.steps)
        for minibatch in track(chosen, "Training", self.steps):
            progress = jax.block_until_ready(_train(self, progress, *minibatch, step_key))
        return {name: value for name, value in progress.weights.items() if name != "classes"}

    def optimiser(self) -> optax.GradientTransformation:
        """AdamW, with a rate that falls to zero."""
        return optax.adamw(optax.cosine_decay_schedule(self.rate, self.steps))


class Progress(NamedTuple):
    """All that training changes."""

    weights: Weights
    optimiser: optax.OptState
    step: Int[Array, ""]


@functools.partial(jax.jit, static_argnums=(0, 2))
def _start(network: GeiNet, front: Weights, subjects: int, key: Array) -> Progress:
    draw, keys, image = jax.nn.initializers.he_normal(), jax.random.split(key, 4), jnp.zeros(INPUT)
    inputs = network.front(front, image).shape[-1]
    weights = front | {"first": draw(keys[0], (7, 7, inputs, 18))}
    weights["second"] = draw(keys[1], (5, 5, 18, 45))
    weights["dense"] = draw(keys[2], (network.features(weights, image).size, network.units))
    weights["classes"] = draw(keys[3], (network.units, subjects))
    return Progress(weights, network.optimiser().init(weights), jnp.zeros((), int))


@functools.partial(jax.jit, static_argnums=0)
def _train(
    network: GeiNet,
    progress: Progress,
    templates: Float[Array, "batch rows columns"],
    subjects: Int[Array, " batch"],
    key: Array,
) -> Progress:
    """One step, with each template shifted a little and half of the features dropped."""
    shift_key, dropout_key = jax.random.split(jax.random.fold_in(key, progress.step))
    shifts = jax.random.randint(shift_key, subjects.shape, -MAX_SHIFT, MAX_SHIFT + 1)
    shifted = jax.vmap(functools.partial(jnp.roll, axis=1))(templates, shifts)

    def loss(weights: Weights) -> Array:
        features = jax.vmap(network.features, (None, 0))(weights, shifted)
        features *= 2 * jax.random.bernoulli(dropout_key, shape=features.shape)
        logits = jnp.matmul(jax.nn.relu(jnp.matmul(features, weights["dense"])), weights["classes"])
        return optax.softmax_cross_entropy_with_integer_labels(logits, subjects).mean()

    gradient = jax.grad(loss)(progress.weights)
    updates, state = network.optimiser().update(gradient, progress.optimiser, progress.weights)
    return Progress(optax.apply_updates(progress.weights, updates), state, progress.step + 1)


@register_metric("deep_gerf", takes="energy")
@dataclasses.dataclass(frozen=True)
class DeepGerf(GeiNet):
    """SD-GERF as the network's first layer, started from the closed form and trained with it."""

    responses: int = 10
    train_responses: bool = True

    def front_weights(self, batches: Batches) -> Weights:
        """SD-GERF's control points, from the closed form."""
        gerf = SdGerf(self.responses)
        controls = gerf.controls(gerf.scatter(batches), batches.shape[0])
        # Any scale is an eigenvector. This one gives each channel the range of a GEI.
        ranges = np.ptp(controls, axis=(1, 2), keepdims=True)
        return {"controls": (controls / ranges).astype(np.float32)}

    def front(self, weights: Weights, energy: Image) -> Float[Array, "rows columns inputs"]:
        """Eq. 7 for every response, with the rows of control points spread over this height."""
        controls = weights["controls"]
        if not self.train_responses:
            controls = jax.lax.stop_gradient(controls)
        return respond(controls, energy, row_step=len(energy) / (controls.shape[1] - 1))
