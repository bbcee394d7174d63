"""The two fixed responses to gait energy that GERF generalises."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import jax.numpy as jnp
from jax.scipy.special import entr

from gerfjax.registry import register_transform

if TYPE_CHECKING:
    from jaxtyping import Array, Float


@register_transform("geni", takes="energy")
def geni(energy: Float[Array, "rows columns"]) -> Float[Array, "rows columns"]:
    """Gait entropy image: −p log₂ p − (1 − p) log₂ (1 − p) of each pixel."""
    return jnp.minimum((entr(energy) + entr(1 - energy)) / math.log(2), 1)


@register_transform("mask", takes="energy")
def mask(
    energy: Float[Array, "rows columns"], *, threshold: float = 0.75
) -> Float[Array, "rows columns"]:
    """Masked GEI: zero wherever the entropy is under the threshold."""
    return jnp.where(geni(energy) < threshold, 0, energy)
