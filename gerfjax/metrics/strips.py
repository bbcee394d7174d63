"""Strips of a template, each whitened and compared on its own.

A coat or a bag spoils some strips and leaves the rest. Whitening by the within-subject scatter
plays down whatever varies between one person's walks; the cosine then bounds what a spoilt strip
can cost; and the sum favours a few strips that agree well over many that agree a little.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gerfjax import linear
from gerfjax.contract import Batches, Block
from gerfjax.devices import einsum
from gerfjax.errors import require
from gerfjax.metrics.euclidean import distances, unit
from gerfjax.registry import register_metric

if TYPE_CHECKING:
    from jaxtyping import Array, Float


class Whitening(NamedTuple):
    """x ↦ x − Aᵀ A x about the mean, which shrinks x along each of the orthogonal rows of A."""

    mean: Float[np.ndarray, "strips size"]
    axes: Float[np.ndarray, "strips rank size"]
    weights: Float[np.ndarray, " strips"]


def cut(template: Float[Array, "..."], count: int) -> Float[Array, "strips size"]:
    """Along the rows of an image, or the second axis of anything else. The last may be padded."""
    rows = jnp.moveaxis(template, int(template.ndim > 2), 0)
    height = -(-len(rows) // count)
    rows = jnp.pad(rows.reshape(len(rows), -1), ((0, -len(rows) % height), (0, 0)))
    return rows.reshape(len(rows) // height, -1)


@jax.jit
def _deviations(block: Block, mean: Float[Array, "strips size"]) -> tuple[Array, Array, Array]:
    """Each walk less its subject's mean, and the squares within and between subjects."""
    strips = jax.vmap(lambda template: cut(template, len(mean)) - mean)(block.templates)
    deviations, means = linear.split_by_subject(block._replace(templates=strips))
    between = einsum("s,sk->k", block.members.sum(1), (means**2).sum(2))
    return deviations.transpose(1, 0, 2), (deviations**2).sum((0, 2)), between


@register_metric("strips")
@dataclasses.dataclass(frozen=True)
class Strips:
    """Cosines of whitened horizontal strips, weighted by how well each tells people apart."""

    strips: int = 16
    shrinkage: float = 0.03  # added to the within-subject scatter, in its mean non-zero eigenvalues
    rank: int = 256  # of that scatter; 0 turns whitening off
    weighting: float = 0.5  # the power of a strip's share of variance that lies between subjects
    sharpness: float = 1.5  # the power of each cosine

    def __post_init__(self) -> None:
        require(
            min(self.strips, self.shrinkage, self.sharpness) > 0,
            "strips, shrinkage and sharpness must be above zero.",
        )
        require(min(self.rank, self.weighting) >= 0, "rank and weighting cannot be negative.")

    def fit(self, batches: Batches, key: Array) -> Whitening:
        mean = np.asarray(
            jax.jit(cut, static_argnums=1)(linear.mean_template(batches), self.strips)
        )
        within, between = np.zeros((2, len(mean)))

        def deviations(parts: tuple[np.ndarray, ...], subjects: np.ndarray) -> np.ndarray:
            within[:] += parts[1]
            between[:] += parts[2]
            return parts[0][:, : len(subjects)]

        blocks = map(deviations, batches.each(_deviations, mean), batches.subjects)
        variances, axes = linear.principal_axes(blocks, max(self.rank, 1))
        freedom = batches.walk_count - batches.subject_count
        # Directions past the rank are given the variance of the last one kept.
        floor = self.shrinkage * within / min(freedom, max(self.rank, 1)) + variances[:, -1] * (
            freedom > self.rank
        )
        kept = np.sqrt((floor[:, None] + 1e-30) / (variances + floor[:, None] + 1e-30))
        axes *= np.sqrt(1 - kept)[..., None] * bool(self.rank)
        total = (within + between) / (batches.walk_count - 1)
        weights = np.maximum(1 - within / freedom / (total + 1e-30), 0.01) ** self.weighting
        return Whitening(mean, axes[:, :freedom], (weights / weights.sum()).astype(np.float32))

    def embed(self, state: Whitening, template: Float[Array, "..."]) -> Float[Array, "strips size"]:
        centred = cut(template, self.strips) - state.mean
        return unit(
            centred - einsum("kr,krd->kd", einsum("kd,krd->kr", centred, state.axes), state.axes)
        )

    def compare(
        self,
        state: Whitening,
        probes: Float[Array, "probes strips size"],
        gallery: Float[Array, "gallery strips size"],
    ) -> Float[Array, "probes gallery"]:
        def add(strip: int, total: Array) -> Array:
            cosine = einsum("pd,gd->pg", probes[:, strip], gallery[:, strip])
            size = jnp.abs(cosine)
            # A general power costs more than the product above; the default's is a square root.
            boost = (
                jnp.sqrt(size) if self.sharpness == 1.5 else (size + 1e-30) ** (self.sharpness - 1)
            )
            return total - state.weights[strip] * cosine * boost

        start = jnp.ones((len(probes), len(gallery)))
        return jnp.maximum(jax.lax.fori_loop(0, probes.shape[1], add, start), 0)


@register_metric("extremities")
class Extremities:
    """Mean distance between unit strips of the head and lower legs, which clothes seldom hide."""

    def embed(self, state: None, template: Float[Array, "..."]) -> Float[Array, "strips size"]:
        strips = unit(cut(template, 16))
        depth = (np.arange(len(strips)) + 0.5) / len(strips)
        return strips[(depth < 1 / 8) | (depth > 11 / 16)]

    def compare(
        self,
        state: None,
        probes: Float[Array, "probes strips size"],
        gallery: Float[Array, "gallery strips size"],
    ) -> Float[Array, "probes gallery"]:
        return jax.vmap(distances, 1)(probes, gallery).mean(0)
