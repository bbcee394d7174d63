"""Magnitudes of a bank of Gabor filters, at every second pixel (Li et al. 2018, section 3.5).

A filter with wave vector k = |k| (cos θ, sin θ) is

    ψ(z) = |k|² / σ² · exp(−|k|² |z|² / 2σ²) · exp(i k·z),

a product of one filter down the columns and one along the rows. The angles θ and π − θ differ
only in the sign of the second's sine part, so four real products give both.
"""

import dataclasses
import math

import chex
import jax
import jax.numpy as jnp
import numpy as np
from einops import rearrange
from jaxtyping import Float

from gerfjax.core.arrays import Array, Image, root
from gerfjax.core.errors import require
from gerfjax.core.registry import register_transform


@register_transform("gabor", takes="images", gives="bank")
@dataclasses.dataclass(frozen=True)
class Gabor:
    """Gabor magnitudes: 5 scales by 8 orientations in a 23-pixel window, by default."""

    scales: int = 5
    orientations: int = 8
    window: int = 23
    frequency: float = 0.5  # of the finest scale, in units of π per pixel; each next is 1/√2 of it
    sigma: float = 2.0  # in units of π
    stride: int = 2

    def __post_init__(self) -> None:
        require(min(dataclasses.astuple(self)) > 0, "Every option of gabor must be above zero.")
        require(max(dataclasses.astuple(self)) <= 64, "No option of gabor can be over 64.")
        require(self.window % 2, "The window must be an odd number of pixels.")
        require(self.orientations % 2 == 0, "The number of orientations must be even.")

    def transform(
        self, state: None, image: Float[Array, "*images height width"]
    ) -> Float[Array, "scales rows orientations columns"]:
        """Scales down and orientations across, so that a reshape gives the paper's 320×352.

        The banks of a stack of images follow one another along the scales.
        """
        chex.assert_rank(image, {2, 3})
        if image.ndim == 3:
            return jax.lax.collapse(
                jax.lax.map(lambda one: self.transform(state, one), image), 0, 2
            )
        rows, columns = (-(-size // self.stride) for size in image.shape)
        angles = math.pi * np.arange(self.orientations // 2 + 1) / self.orientations
        # A cosine and a sine part for each angle up to upright, which has no sine along the rows.
        along = rearrange(self._taps(np.cos(angles)), "s angle part t -> s (angle part) t")[:, :-1]
        down = self._taps(np.sin(angles)).repeat(2, 1)[:, :-1]
        patches = self._patches(image)
        by_row = along.reshape(-1, self.window) @ patches.reshape(self.window, -1)
        per_phase = patches.shape[1] // self.stride

        # With each tap a plain slice, XLA makes this one pass at the processor's full width.
        def filter_down(taps: Float[Array, "filters window"]) -> Array:
            tops = (at % self.stride * per_phase + at // self.stride for at in range(self.window))
            shifted = (by_row[:, top * columns : (top + rows) * columns] for top in tops)
            return sum((taps[:, at, None] * one for at, one in enumerate(shifted)), jnp.zeros(()))

        both = jax.lax.map(filter_down, rearrange(down, "s f part t -> part (s f) t"))
        cos, sin = rearrange(both, "part (s f) (y x) -> part s y f x", s=self.scales, y=rows)
        cos_cos, cos_sin = cos[:, :, :-1:2], cos[:, :, 1::2]
        sin_cos, sin_sin = sin[:, :, :-1:2], sin[:, :, 1::2]
        rising = _magnitude(cos_cos - sin_sin, sin_cos + cos_sin)
        upright = _magnitude(cos[:, :, -1:], sin[:, :, -1:])
        falling = _magnitude(cos_cos + sin_sin, sin_cos - cos_sin)
        return jnp.concatenate([rising, upright, falling[:, :, :0:-1]], 2)

    def picture(self, bank: Float[Array, "scales rows orientations columns"]) -> Array:
        """The responses as a mosaic, with scales down and orientations across."""
        return rearrange(bank, "scale y angle x -> (scale y) (angle x)")

    def _patches(self, image: Image) -> Float[Array, "window padded_rows samples"]:
        """What each tap along a row sees. Rows that are a stride apart come together."""
        reach, stride = self.window // 2, self.stride
        rows, columns = (-(-size // stride) for size in image.shape)
        spare = -(-2 * reach // stride)
        sides = zip((rows, columns), image.shape, strict=True)
        padded = jnp.pad(image, [(reach, stride * (n + spare) - size - reach) for n, size in sides])
        phases = rearrange(
            padded, "(y down) (x across) -> across (down y) x", down=stride, across=stride
        )
        taps = range(self.window)
        return jnp.stack([phases[at % stride, :, at // stride :][:, :columns] for at in taps])

    def _taps(
        self, directions: Float[np.ndarray, " angles"]
    ) -> Float[np.ndarray, "scales angles 2 window"]:
        """The cosine and sine parts along one axis."""
        wave = self.frequency * math.pi / math.sqrt(2) ** np.arange(self.scales)[:, None, None]
        offsets = np.arange(self.window) - self.window // 2
        narrowness = wave / (self.sigma * math.pi)
        envelope = narrowness * np.exp(-((narrowness * offsets) ** 2) / 2)
        taps = envelope * np.exp(1j * wave * directions[:, None] * offsets)
        return np.stack([taps.real, taps.imag], 2).astype(np.float32)


def _magnitude(real: Array, imaginary: Array) -> Array:
    return root(real**2 + imaginary**2)
