"""A small convolutional network after GEINet (Shiraga et al. 2016), alone or behind SD-GERF."""

import dataclasses
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from einops import rearrange
from jaxtyping import Float

from gerfjax.core.arrays import Array, Image, unit
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.training.batches import Batches
from gerfjax.training.convolution import convolve
from gerfjax.training.descent import Trained
from gerfjax.training.network import Network
from gerfjax.transforms.gerf import SdGerf, respond

Weights = dict[str, Any]
INPUT = (64, 44)
FEATURES = 12 * 7 * 45  # that the convolutions leave of it
MAX_SHIFT = 2  # pixels


def _convolve(images: Float[jax.Array, "height width inputs"], kernel: jax.Array) -> jax.Array:
    """A valid convolution, rectified and max-pooled by two."""
    (out,) = convolve(images[None], kernel, margin=0)
    out = out[: out.shape[0] // 2 * 2, : out.shape[1] // 2 * 2]
    return jax.nn.relu(rearrange(out, "(y a) (x b) c -> y x (a b) c", a=2, b=2).max(2))


@register_metric("geinet", takes="energy")
@dataclasses.dataclass(frozen=True)
class GeiNet(Network):
    """Two convolutions and a dense layer, trained to name the training subjects."""

    steps: int = 300
    units: int = 256
    _: dataclasses.KW_ONLY
    warmup: float = 0.0
    decay: float = 1e-4
    people: int = 16
    walks: int = 2
    loss: str = "none"
    held_out: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.units > 0, "units must be over 0.")

    @property
    def inputs(self) -> int:
        """How many channels `front` gives."""
        return 1

    def front(self, weights: Weights, energy: Image) -> Float[Array, "rows columns inputs"]:
        """The image as the convolutions' input channels."""
        return energy[..., None]

    def init(self, key: Array, template: Image) -> Weights:
        """He's random weights."""
        draw, keys = jax.nn.initializers.he_normal(), jax.random.split(key, 3)
        return {
            "first": draw(keys[0], (7, 7, self.inputs, 18)),
            "second": draw(keys[1], (5, 5, 18, 45)),
            "dense": draw(keys[2], (FEATURES, self.units)),
        }

    def augment(self, template: Image, key: Array) -> Image:
        """Shifted a little."""
        return jnp.roll(template, jax.random.randint(key, (), -MAX_SHIFT, MAX_SHIFT + 1), 1)

    def forward(
        self, weights: Weights, template: Image, key: Array | None
    ) -> Float[Array, " units"]:
        """The dense layer's output. In training, half of its inputs are dropped."""
        images = jnp.asarray(self.front(weights, jax.image.resize(template, INPUT, "linear")))
        features = _convolve(_convolve(images, weights["first"]), weights["second"]).ravel()
        if key is not None:
            features *= 2 * jax.random.bernoulli(key, shape=features.shape)
        return jnp.matmul(features, weights["dense"])

    def logits(
        self, codes: Float[Array, "walks 1 units"], classes: Float[Array, "1 subjects units"]
    ) -> Float[Array, "walks 1 subjects"]:
        """A plain layer after a rectifier, as in the original."""
        return jnp.einsum("wpu,psu->wps", jax.nn.relu(codes), classes)

    def embed(self, state: Trained, template: Image) -> Float[Array, " units"]:
        """The dense layer's output, at length one."""
        return unit(self.forward(state.weights, template, None))


@register_metric("deep_gerf", takes="energy")
@dataclasses.dataclass(frozen=True)
class DeepGerf(GeiNet):
    """SD-GERF as the network's first layer, started from the closed form and trained with it."""

    responses: int = 10
    train_responses: bool = True

    walk_by_walk: ClassVar[bool] = True  # with so many inputs, a batch leaves the cache

    @property
    def inputs(self) -> int:
        """One for each response."""
        return self.responses

    def first_weights(self, batches: Batches, key: Array) -> Weights:
        """With SD-GERF's control points from the closed form."""
        gerf = SdGerf(self.responses)
        controls = gerf.controls(gerf.scatter(batches), batches.shape[0])
        # Any scale is an eigenvector. This one gives each channel the range of a GEI.
        controls /= np.ptp(controls, axis=(1, 2), keepdims=True)
        return super().first_weights(batches, key) | {"controls": controls.astype(np.float32)}

    def front(self, weights: Weights, energy: Image) -> Float[Array, "rows columns inputs"]:
        """Eq. 7 for every response, with the rows of control points spread over this height."""
        controls = weights["controls"]
        if not self.train_responses:
            controls = jax.lax.stop_gradient(controls)
        return respond(controls, energy, row_step=len(energy) / (controls.shape[1] - 1))
