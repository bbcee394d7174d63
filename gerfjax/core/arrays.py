"""Array functions whose gradients stay finite at zero, where templates and distances often lie."""

from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

Array: TypeAlias = jax.Array | np.ndarray
Template: TypeAlias = Float[Array, "..."]
Image: TypeAlias = Float[Array, "rows columns"]
Motion: TypeAlias = Float[Array, "bins pairs dy dx"]  # a Two-Point Gait
Probes: TypeAlias = Float[Array, "probes ..."]
Enrolled: TypeAlias = Float[Array, "gallery ..."]
Distances: TypeAlias = Float[Array, "probes gallery"]

# For programs that run one to a core. Only an outermost jit can take these.
ON_ONE_CORE: Any = {
    "xla_cpu_prefer_vector_width": 512,  # XLA would use half of each AVX-512 vector
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",  # the other cores are busy
}


@jax.custom_jvp
def root(squares: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """The square root, with a gradient of zero at zero."""
    return jnp.sqrt(squares)


@root.defjvp
def _root_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    value = root(*primals)
    return value, tangents[0] * jnp.where(value > 0, 0.5 / jnp.where(value > 0, value, 1), 0)


def power(values: Float[Array, "*shape"], exponent: float) -> Float[Array, "*shape"]:
    """A power of the positive values, and zero for the rest."""
    if exponent == 0.5:  # a general power costs several times as much
        return root(jnp.maximum(values, 0))
    return jnp.where(values > 0, jnp.where(values > 0, values, 1) ** exponent, 0)


def unit(vectors: Float[Array, "*vectors size"]) -> Float[Array, "*vectors size"]:
    """Each vector at length one. A vector of zeros stays so."""
    squares = (vectors**2).sum(-1, keepdims=True)
    return vectors * jax.lax.rsqrt(jnp.where(squares > 1e-24, squares, 1))


def squared_distances(probes: Probes, gallery: Enrolled) -> Distances:
    """By one matrix product, about a point among the probes so that little cancels.

    The probes, which meet many tiles of a gallery, are read as they are and never copied.
    """
    probes, gallery = probes.reshape(len(probes), -1), gallery.reshape(len(gallery), -1)
    centre = probes[:16].mean(0)
    gallery = gallery - centre
    cross = jnp.einsum("pd,gd->pg", probes, gallery) - jnp.einsum("d,gd->g", centre, gallery)
    # A few at a time, or XLA would make room for all their differences.
    probe_squares = jax.lax.map(lambda one: ((one - centre) ** 2).sum(), probes, batch_size=2)
    gallery_squares = jnp.einsum("gd,gd->g", gallery, gallery)
    return jnp.maximum(probe_squares[:, None] + gallery_squares - 2 * cross, 0)


def distances(probes: Probes, gallery: Enrolled) -> Distances:
    """Euclidean distances, which are every metric's default comparison."""
    return root(squared_distances(probes, gallery))
