"""Transforms that make a template indifferent to small moves."""

import dataclasses

import jax.numpy as jnp
import numpy as np
from einops import reduce
from jaxtyping import Float

from gerfjax.core import arrays
from gerfjax.core.arrays import Array, Motion
from gerfjax.core.errors import require
from gerfjax.core.registry import register_transform


@register_transform("straighten", takes="energies")
def straighten(
    energy: Float[Array, "*images rows columns"], *, reach: float = 0.25
) -> Float[Array, "*images rows columns"]:
    """Centres each row on the body around it, so that a stoop or a hood does not move the legs.

    `reach` is the standard deviation, in heights, of the rows that count as around it.
    """
    require(reach > 0, "The reach of straighten must be above zero.")
    rows, columns = energy.shape[-2:]
    mass = reduce(energy, "... y x -> y x", "sum")
    across = np.arange(columns, dtype=np.float32)
    near = np.exp(-(((np.arange(rows)[:, None] - np.arange(rows)) / (reach * rows)) ** 2) / 2)
    moment = near @ (mass @ (across - (columns - 1) / 2))
    offsets = moment / (near @ mass.sum(1) + 1e-6)
    source = across + offsets[:, None]
    weights = jnp.maximum(0, 1 - jnp.abs(source[:, None, :] - across[:, None]))
    return jnp.minimum(jnp.einsum("...yc,ycx->...yx", energy, weights), 1)


@register_transform("pool_bank", takes="bank")
@dataclasses.dataclass(frozen=True)
class PoolBank:
    """Averages each Gabor response over small squares. A ragged edge is padded with zeros."""

    side: int = 2

    def __post_init__(self) -> None:
        require(self.side > 0, "The side must be above zero.")

    def transform(
        self, state: None, bank: Float[Array, "scales rows orientations columns"]
    ) -> Float[Array, "scales pooled_rows orientations pooled_columns"]:
        """The bank at 1/side of its rows and columns."""
        side, (_, rows, _, columns) = self.side, bank.shape
        bank = jnp.pad(bank, [(0, 0), (0, -rows % side), (0, 0), (0, -columns % side)])
        # As a sum of slices it fuses with the magnitudes before it, which a reduction would not.
        squares = (bank[:, row::side, :, column::side] for row, column in np.ndindex(side, side))
        return sum(squares, jnp.zeros(())) / side**2


@register_transform("fold_steps", takes="motion", gives="folded")
def fold_steps(motion: Motion, *, power: float = 0.5) -> Float[Array, "bins//2 pairs dy dx"]:
    """Averages the two steps of a Two-Point Gait, which ends their ambiguity, and takes a root."""
    require(power > 0, "The power of fold_steps must be above zero.")
    first, second = jnp.split(motion, 2)
    # A root would blow up the rounding noise of the Fourier transforms, so that is cut off first.
    return arrays.power((first + second) / 2 - 1e-6 * motion.max(), power)
