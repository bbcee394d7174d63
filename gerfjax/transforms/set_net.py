"""A network over the set of a walk's frames.

Each frame, with how it changes by a later one, goes through a front and some convolutions. Their
mean over time goes through more, and each of sixteen heights then gets a code. One layer makes all
the codes, so that every height is more data for it.
"""

import dataclasses
import itertools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from einops import rearrange
from jaxtyping import Float

from gerfjax.core.arrays import Array
from gerfjax.core.errors import require, unknown
from gerfjax.core.registry import register_transform
from gerfjax.core.table import Frames
from gerfjax.features.outline import BLUR, ROWS, filters, signed_maps
from gerfjax.training.convolution import convolve
from gerfjax.training.network import Network
from gerfjax.transforms.gerf import respond

Weights = dict[str, Any]
FRONTS = ("edges", "pixels", "gerf")
PARTS, COLUMNS = 16, 8  # of what the front `edges` gives
RESPONSES, LEVEL_STEP = 4, 32  # of the front `gerf`
CHUNK = 8  # frames that go through the convolutions together


def _blurred(
    frames: Float[Array, "frames height width"], in_x: int = 0, in_y: int = 0
) -> Float[Array, "frames rows columns"]:
    """At half the size, or a derivative of that."""
    _, height, width = frames.shape
    down, across = filters(height, ROWS, BLUR), filters(width, ROWS * width // height, BLUR)
    return jnp.einsum("yr,trx->tyx", down[in_y], frames @ across[in_x].T)


def _edges(
    frames: Float[Array, "frames height width"], change: Float[Array, "frames height width"]
) -> Float[Array, "frames parts columns channels"]:
    """The outline's maps, with their positive and negative parts apart."""
    signed = jnp.stack(signed_maps(lambda *order: _blurred(frames, *order), _blurred(change)))
    pooling = filters(signed.shape[-1], COLUMNS, BLUR)[0].T
    net, gross = signed @ pooling, jnp.abs(signed) @ pooling
    maps = jnp.maximum(jnp.concatenate([gross + net, gross - net]), 0)
    return rearrange(maps, "map t (y k) x -> t y x (k map)", y=PARTS)


def _softened(values: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Much like a root, which evens out faint and strong values, but with a finite slope at 0."""
    return 2 * (jnp.sqrt(values + 0.01) - 0.1)


def _layer(
    weights: Weights, images: Float[Array, "images rows columns inputs"]
) -> Float[Array, "images rows columns outputs"]:
    """A rectified convolution, added to its input if they have the same size."""
    kernel = weights["kernel"].reshape(3, 3, images.shape[-1], -1)
    out = jax.nn.relu(convolve(images, kernel) + weights["bias"])
    return out + images if out.shape == images.shape else out


@register_transform("set_net", takes="frames", gives="parts")
@dataclasses.dataclass(frozen=True, kw_only=True)
class SetNet(Network):
    """A network over all of a walk's frames, which gives a code for each of sixteen heights."""

    steps: int = 3500
    rate: float = 3e-3
    decay: float = 0.5
    crop: int = 7
    stride: int = 2
    classifier: float = 2.0
    front: str = "edges"
    width: int = 128  # channels for each frame. The layers after the mean have twice as many.
    depth: int = 1  # convolutions before the mean, and as many after it

    walk_by_walk: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            min(self.width, self.depth, self.crop - 1) > 0, "Give a larger width, depth or crop."
        )
        if self.front not in FRONTS:
            raise unknown("front", self.front, FRONTS)

    def optimiser(self, rates: optax.Schedule) -> optax.GradientTransformation:
        """Muon for the matrices, and AdamW for the rest."""
        decays = {"weight_decay": self.decay, "adam_weight_decay": self.decay}
        return optax.contrib.muon(rates, beta=0.9, adam_b2=0.99, consistent_rms=0.2, **decays)

    def init(self, key: Array, template: Frames) -> Weights:
        """He's random weights. Responses start as bumps along the grey levels."""
        keys = (jax.random.fold_in(key, count) for count in itertools.count())

        def matrix(inputs: int, outputs: int) -> Array:
            return jax.nn.initializers.he_normal()(next(keys), (inputs, outputs))

        def layers(inputs: int, outputs: int) -> list[Weights]:
            sizes = [inputs] + [outputs] * (self.depth - 1)
            return [{"kernel": matrix(9 * n, outputs), "bias": jnp.zeros(outputs)} for n in sizes]

        weights: Weights = {}
        if self.front == "gerf":
            levels = np.linspace(0, RESPONSES + 1, 256 // LEVEL_STEP + 1)
            bumps = np.maximum(1 - np.abs(levels - np.arange(1, RESPONSES + 1)[:, None]), 0)
            weights["controls"] = jnp.tile(bumps[:, None].astype(np.float32), (1, PARTS + 1, 1))
        *_, columns, channels = self._front(weights, template.values, template.values).shape
        weights["each frame"] = layers(channels, self.width)
        weights["after the mean"] = layers(channels + self.width, 2 * self.width)
        return weights | {"codes": matrix(columns * 2 * self.width, 2 * self.width)}

    def _front(
        self,
        weights: Weights,
        frames: Float[Array, "frames height width"],
        later: Float[Array, "frames height width"],
    ) -> Float[Array, "frames parts columns channels"]:
        """What the convolutions start from. None of it is negative."""
        change = later - frames
        if self.front == "edges":
            return _edges(frames, change)
        if self.front == "pixels":
            images = jnp.stack([frames, jnp.abs(change)], -1)
        else:
            steps: Any = {"level_step": LEVEL_STEP, "row_step": ROWS / PARTS}
            responses = jax.vmap(lambda one: respond(weights["controls"], one, **steps))
            change = _blurred(change)[..., None]
            images = jax.nn.relu(
                jnp.concatenate([responses(_blurred(frames)), change, -change], -1)
            )
        side = images.shape[1] // PARTS
        return rearrange(images, "t (y a) (x b) c -> t y x (a b c)", a=side, b=side)

    def _frame_sums(self, weights: Weights, frames: Array, later: Array, shares: Array) -> Array:
        """The weighted sum, over some frames, of the front's channels and the learned ones."""
        front = self._front(weights, frames, later)
        learned = _softened(front)
        for layer in weights["each frame"]:
            learned = _layer(layer, learned)
        return jnp.concatenate([jnp.tensordot(shares, one, 1) for one in (front, learned)], -1)

    def _mean_of_walk(self, weights: Weights, walk: Frames) -> Float[Array, "parts columns size"]:
        """Over every frame, a few at a time. The last ones look back for their change."""
        count = walk.valid.sum()

        def sums_from(first: Array) -> Array:
            times = first + np.arange(CHUNK)
            later = jnp.where(times + self.stride < count, times + self.stride, times - self.stride)
            now, then = (jnp.take(walk.values, at, 0, mode="clip") for at in (times, later))
            return self._frame_sums(weights, now, then, (times < count) / count)

        def add(total: jax.Array, first: jax.Array) -> tuple[jax.Array, None]:
            return jax.lax.cond(
                first < count, lambda: total + sums_from(first), lambda: total
            ), None

        firsts = jnp.arange(0, len(walk.valid), CHUNK)
        zeros = jnp.zeros(jax.eval_shape(sums_from, firsts[0]).shape)
        return jax.lax.scan(add, zeros, firsts)[0]

    def forward(
        self, weights: Weights, template: Frames, key: Array | None
    ) -> Float[Array, "parts size"]:
        """In a crop, each frame is already `stride` before the next."""
        if key is None:
            mean = self._mean_of_walk(weights, template)
        else:
            frames, later = template.values[:-1], template.values[1:]
            mean = self._frame_sums(weights, frames, later, jnp.full(len(frames), 1 / len(frames)))
        images = _softened(mean)[None]
        for layer in weights["after the mean"]:
            images = _layer(layer, images * jax.lax.rsqrt(jnp.mean(images**2) + 1e-5))
        rows = images.reshape(PARTS, -1)
        return (rows - rows.mean(1, keepdims=True)) @ weights["codes"]
