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
    """By one matrix product, about the probes' mean so that little cancels."""
    centre = probes.mean(0)
    probes, gallery = ((rows - centre).reshape(len(rows), -1) for rows in (probes, gallery))
    squares = (probes**2).sum(1)[:, None] + (gallery**2).sum(1)
    return jnp.maximum(squares - 2 * einsum("pd,gd->pg", probes, gallery), 0)


def distances(
    probes: Float[Array, "probes ..."], gallery: Float[Array, "gallery ..."]
) -> Float[Array, "probes gallery"]:
    return jnp.sqrt(squared_distances(probes, gallery))


def unit(vectors: Float[Array, "... size"]) -> Float[Array, "... size"]:
    return vectors / jnp.sqrt((vectors**2).sum(-1, keepdims=True) + 1e-30)


@register_metric("euclidean")
class Euclidean:
    """Euclidean distance between templates."""
