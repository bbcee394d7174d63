"""A small convolutional network after GEINet (Shiraga et al. 2016), alone or behind SD-GERF."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from einops import rearrange

from gerfjax import devices
from gerfjax.contract import Batches
from gerfjax.devices import einsum, matmul
from gerfjax.errors import require
from gerfjax.metrics.euclidean import unit
from gerfjax.progress import track
from gerfjax.registry import register_metric
from gerfjax.transforms.gerf import LEVELS, SdGerf, hats

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

Weights = dict[str, Any]
INPUT = (64, 44)
BATCH, SHUFFLE = 32, 1024  # walks in a step, and walks that steps are drawn from at a time
MAX_SHIFT = 2  # pixels


def _convolve(
    images: Float[Array, "height width inputs"], kernel: Float[Array, "side side inputs outputs"]
) -> Array:
    """A valid convolution, rectified and max-pooled by two."""
    layout = ("NHWC", "HWIO", "NHWC")
    (out,) = jax.lax.conv_general_dilated(
        images[None], kernel, (1, 1), "VALID", dimension_numbers=layout, precision="highest"
    )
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
        require(
            min(self.steps, self.rate, self.units) > 0, "steps, rate and units must be above zero."
        )

    def front_weights(self, batches: Batches) -> Weights:
        return {}

    def front(
        self, weights: Weights, energy: Float[Array, "rows columns"]
    ) -> Float[Array, "rows columns inputs"]:
        return energy[..., None]

    def features(
        self, weights: Weights, energy: Float[Array, "rows columns"]
    ) -> Float[Array, " features"]:
        images = self.front(weights, jax.image.resize(energy, INPUT, "linear"))
        return _convolve(_convolve(images, weights["first"]), weights["second"]).ravel()

    def embed(self, state: Weights, energy: Float[Array, "rows columns"]) -> Float[Array, " units"]:
        return unit(matmul(self.features(state, energy), state["dense"]))

    def fit(self, batches: Batches, key: Array) -> Weights:
        rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))

        def random(*shape: int) -> np.ndarray:
            return rng.standard_normal(shape, np.float32) * np.float32(
                np.sqrt(2 / np.prod(shape[:-1]))
            )

        weights, image = self.front_weights(batches), np.zeros(INPUT, np.float32)
        inputs = jax.eval_shape(self.front, weights, image).shape[-1]
        weights |= {"first": random(7, 7, inputs, 18), "second": random(5, 5, 18, 45)}
        weights["dense"] = random(jax.eval_shape(self.features, weights, image).size, self.units)
        weights["classes"] = random(self.units, batches.subject_count)
        state = self.optimiser().init(weights)
        for templates, subjects in track(
            itertools.islice(_minibatches(batches, rng), self.steps), "Training", self.steps
        ):
            keep = (rng.random((len(subjects), len(weights["dense"]))) < 0.5) * np.float32(2)
            weights, state = jax.block_until_ready(
                _train(self, weights, state, *map(devices.spread, (templates, subjects, keep)))
            )
        return {name: value for name, value in weights.items() if name != "classes"}

    def optimiser(self) -> optax.GradientTransformation:
        return optax.adamw(optax.cosine_decay_schedule(self.rate, self.steps))


@functools.partial(jax.jit, static_argnums=0)
def _train(
    network: GeiNet,
    weights: Weights,
    state: optax.OptState,
    templates: Array,
    subjects: Array,
    keep: Array,
) -> tuple[Weights, optax.OptState]:
    def loss(weights: Weights) -> Array:
        features = jax.vmap(network.features, (None, 0))(weights, templates) * keep
        logits = matmul(jax.nn.relu(matmul(features, weights["dense"])), weights["classes"])
        return optax.softmax_cross_entropy_with_integer_labels(logits, subjects).mean()

    updates, state = network.optimiser().update(jax.grad(loss)(weights), state, weights)
    return optax.apply_updates(weights, updates), state


def _minibatches(
    batches: Batches, rng: np.random.Generator
) -> Iterator[tuple[Float[np.ndarray, "batch rows columns"], Int[np.ndarray, " batch"]]]:
    """Endless shuffled walks, each shifted a little. Only `SHUFFLE` of them are held at a time."""
    size = devices.round_up(BATCH, devices.mesh().size)
    while True:
        for group in np.array_split(
            rng.permutation(len(batches)), -(-batches.walk_count // SHUFFLE)
        ):
            templates, subjects = (
                np.concatenate(part)
                for part in zip(*map(batches.__getitem__, group.tolist()), strict=True)
            )
            for chosen in np.resize(
                rng.permutation(len(subjects)), (-(-len(subjects) // size), size)
            ):
                shifts = rng.integers(-MAX_SHIFT, MAX_SHIFT + 1, size)
                moved = [
                    np.roll(templates[row], shift, 1)
                    for row, shift in zip(chosen, shifts, strict=True)
                ]
                yield np.stack(moved), subjects[chosen].astype(np.int32)


@register_metric("deep_gerf", takes="energy")
@dataclasses.dataclass(frozen=True)
class DeepGerf(GeiNet):
    """SD-GERF as the network's first layer, started from the closed form and trained with it."""

    responses: int = 10
    train_responses: bool = True

    def front_weights(self, batches: Batches) -> Weights:
        gerf = SdGerf(self.responses)
        controls = gerf.controls(gerf.scatter(batches), batches.shape[0])
        # Any scale is an eigenvector. This one gives each channel the range of a GEI.
        return {
            "controls": (controls / np.ptp(controls, axis=(1, 2), keepdims=True)).astype(np.float32)
        }

    def front(
        self, weights: Weights, energy: Float[Array, "rows columns"]
    ) -> Float[Array, "rows columns inputs"]:
        """Eq. 7 as a product with its interpolation weights, so that it has a gradient."""
        controls = (
            weights["controls"]
            if self.train_responses
            else jax.lax.stop_gradient(weights["controls"])
        )
        by_row = hats(len(energy), len(energy) / (controls.shape[1] - 1))[:, : controls.shape[1]]
        levels = energy[..., None] * ((LEVELS - 1) / SdGerf.level_step)
        by_level = jnp.maximum(0, 1 - jnp.abs(levels - np.arange(controls.shape[2])))
        return einsum("yxi,yin->yxn", by_level, einsum("ya,nai->yin", by_row, controls))
