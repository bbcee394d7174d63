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

from gerfjax.core.arrays import Array, root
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
            return jnp.concatenate(jax.vmap(self.transform, (None, 0))(state, image))
        height, width = image.shape
        padded = jnp.pad(image, ((self.window // 2,) * 2, (0, 0)))
        tops = range(self.window)
        patches = jnp.stack([padded[top : top + height : self.stride] for top in tops])

        def products(angles: np.ndarray, down_parts: int, across_parts: int) -> Array:
            """Cosine and sine parts, first down the columns and then along the rows."""
            down = self._taps(np.sin(angles))[:, :down_parts].reshape(-1, self.window)
            across = self._bands(np.cos(angles), width)[:, :, :across_parts]
            columns = jnp.matmul(down, patches.reshape(self.window, -1))
            by_filter = columns.reshape(len(across), -1, width)
            both = by_filter @ across.reshape(len(across), width, -1)
            pattern = "(scale angle) (down y) (across x) -> down across scale y angle x"
            return rearrange(both, pattern, scale=self.scales, down=down_parts, across=across_parts)

        def magnitude(real: Array, imaginary: Array) -> Array:
            return root(real**2 + imaginary**2)

        # Along and across the rows, one factor has no sine part.
        level = magnitude(*products(np.zeros(1), 1, 2)[0])
        upright = magnitude(*products(np.full(1, math.pi / 2), 2, 1)[:, 0])
        if self.orientations == 2:
            return jnp.concatenate([level, upright], 2)
        oblique = math.pi * np.arange(1, self.orientations // 2) / self.orientations
        (cos_cos, cos_sin), (sin_cos, sin_sin) = products(oblique, 2, 2)
        rising = magnitude(cos_cos - sin_sin, sin_cos + cos_sin)
        falling = magnitude(cos_cos + sin_sin, sin_cos - cos_sin)
        return jnp.concatenate([level, rising, upright, falling[:, :, ::-1]], 2)

    def picture(self, bank: Float[Array, "scales rows orientations columns"]) -> Array:
        """The responses as a mosaic, with scales down and orientations across."""
        return rearrange(bank, "scale y angle x -> (scale y) (angle x)")

    def _taps(
        self, directions: Float[np.ndarray, " angles"]
    ) -> Float[np.ndarray, "filters 2 window"]:
        """The cosine and sine parts along one axis, for each scale and then each angle."""
        wave = self.frequency * math.pi / math.sqrt(2) ** np.arange(self.scales)[:, None, None]
        offsets = np.arange(self.window) - self.window // 2
        narrowness = wave / (self.sigma * math.pi)
        envelope = narrowness * np.exp(-((narrowness * offsets) ** 2) / 2)
        taps = envelope * np.exp(1j * wave * directions[:, None] * offsets)
        taps = rearrange(taps, "scale angle tap -> (scale angle) tap")
        return np.stack([taps.real, taps.imag], 1).astype(np.float32)

    def _bands(
        self, directions: Float[np.ndarray, " angles"], width: int
    ) -> Float[np.ndarray, "filters width 2 columns"]:
        """The same taps as banded matrices that filter and subsample a row."""
        tap = np.arange(width)[:, None] - np.arange(0, width, self.stride) + self.window // 2
        bands = self._taps(directions)[..., np.clip(tap, 0, self.window - 1)]
        return (bands * ((tap >= 0) & (tap < self.window))).transpose(0, 2, 1, 3)
