"""The two fixed responses to gait energy that GERF generalises."""

import jax.numpy as jnp
from jaxtyping import Float

from gerfjax.core.arrays import Array
from gerfjax.core.registry import register_transform


@register_transform("geni", takes="energy")
def geni(energy: Float[Array, "*pixels"]) -> Float[Array, "*pixels"]:
    """Gait entropy image: −p log₂ p − (1 − p) log₂ (1 − p) of each pixel."""
    is_certain = (energy == 0) | (energy == 1)  # where the gradient would be infinite
    p = jnp.where(is_certain, 0.5, energy)
    return jnp.where(is_certain, 0, jnp.minimum(-p * jnp.log2(p) - (1 - p) * jnp.log2(1 - p), 1))


@register_transform("mask", takes="energy")
def mask(energy: Float[Array, "*pixels"], *, threshold: float = 0.75) -> Float[Array, "*pixels"]:
    """Masked GEI: zero wherever the entropy is under the threshold."""
    return jnp.where(geni(energy) < threshold, 0, energy)
