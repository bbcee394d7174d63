"""Distances that learn nothing. The Euclidean one is every metric's default comparison."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jax.numpy as jnp

from gerfjax.devices import einsum
from gerfjax.registry import register_metric

if TYPE_CHECKING:
    from jaxtyping import Array, Float


def squared_distances(
    probes: Float[Array, "probes ..."], gallery: Float[Array, "gallery ..."]
) -> Float[Array, "probes gallery"]:
    """By one matrix product, about a point among the probes so that little cancels.

    The probes, which meet many tiles of a gallery, are read as they are and never copied.
    """
    probes, gallery = probes.reshape(len(probes), -1), gallery.reshape(len(gallery), -1)
    centre = probes[:16].mean(0)
    gallery = gallery - centre
    cross = einsum("pd,gd->pg", probes, gallery) - einsum("d,gd->g", centre, gallery)
    squares = ((probes - centre) ** 2).sum(1)
    return jnp.maximum(squares[:, None] + einsum("gd,gd->g", gallery, gallery) - 2 * cross, 0)


def distances(
    probes: Float[Array, "probes ..."], gallery: Float[Array, "gallery ..."]
) -> Float[Array, "probes gallery"]:
    return jnp.sqrt(squared_distances(probes, gallery))


def unit(vectors: Float[Array, "... size"]) -> Float[Array, "... size"]:
    return vectors / jnp.sqrt((vectors**2).sum(-1, keepdims=True) + 1e-30)


@register_metric("euclidean")
class Euclidean:
    """Euclidean distance between templates."""
