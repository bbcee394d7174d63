"""Strips of a template, each whitened and compared on its own.

A coat or a bag spoils some strips and leaves the rest. Whitening by the within-subject scatter
plays down whatever varies between one person's walks; the cosine then bounds what a spoilt strip
can cost; and the sum favours a few strips that agree well over many that agree a little.
"""

import dataclasses
import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from einops import rearrange
from jaxtyping import Float

from gerfjax.core.arrays import Array, Distances, Template, distances, power, unit
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.training import linear
from gerfjax.training.batches import Batch, Batches


class Whitening(NamedTuple):
    """x ↦ x − Aᵀ A x about the mean, which shrinks x along each of the orthogonal rows of A."""

    mean: Float[Array, "strips size"]
    axes: Float[Array, "strips rank size"]
    weights: Float[Array, " strips"]


def as_rows(template: Template) -> Float[Array, "rows width"]:
    """All that lies at each height: the rows of an image, or the second axis of anything else."""
    rows = jnp.moveaxis(template, int(template.ndim > 2), 0)
    return rows.reshape(len(rows), -1)


def sharpened_cosines(
    probes: Float[Array, "probes strips size"],
    gallery: Float[Array, "gallery strips size"],
    weights: Float[Array, " strips"],
    sharpness: float,
) -> Distances:
    """Σ weight · cosine^sharpness over the strips, each cosine keeping its sign."""
    if len(probes) == 1:
        return (_sharpened(_cosines_with(probes[0], gallery), sharpness) @ weights)[None]

    def add(strip: Array, total: Array) -> Array:
        cosine = jnp.einsum("pd,gd->pg", probes[:, strip], gallery[:, strip])
        return total + weights[strip] * _sharpened(cosine, sharpness)

    return jax.lax.fori_loop(0, probes.shape[1], add, jnp.zeros((len(probes), len(gallery))))


def _cosines_with(
    probe: Float[Array, "strips size"], gallery: Float[Array, "gallery strips size"]
) -> Float[Array, "gallery strips"]:
    """As a sum of slices, XLA reads the gallery once and copies none of it."""
    count = math.gcd(probe.shape[1], 8)
    pieces = zip(jnp.split(probe, count, 1), jnp.split(gallery, count, 2), strict=True)
    products = sum((ours * theirs for ours, theirs in pieces), jnp.zeros(()))
    return products @ jnp.ones(products.shape[2])


def _sharpened(cosine: Array, sharpness: float) -> Array:
    return cosine * power(jnp.abs(cosine), sharpness - 1)


def shortfalls(
    first: Float[Array, "strips size"], second: Float[Array, "strips size"], sharpness: float
) -> Float[Array, " strips"]:
    """How far each strip's sharpened cosine is below what it would be if the two agreed."""
    lengths = jnp.linalg.norm(first, axis=1) * jnp.linalg.norm(second, axis=1)
    return _sharpened(lengths, sharpness) - _sharpened((first * second).sum(1), sharpness)


def cut(template: Template, count: int) -> Float[Array, "strips size"]:
    """A template's rows in so many strips. The last may be padded."""
    rows = as_rows(template)
    height = -(-len(rows) // count)
    rows = jnp.pad(rows, ((0, -len(rows) % height), (0, 0)))
    return rows.reshape(len(rows) // height, -1)


def _moments(batch: Batch, count: int) -> tuple[Array, Array]:
    """The sum of the walks' strips, and each strip's sum of squares."""
    strips = jax.vmap(functools.partial(cut, count=count))(batch.templates)
    return jnp.tensordot(batch.valid, strips, 1), batch.valid @ (strips**2).sum(2)


def _deviations(batch: Batch, count: int) -> tuple[Float[Array, "strips walks size"], Array]:
    """Each walk's strips less its subject's mean, and the number of walks before the padding."""
    strips = jax.vmap(functools.partial(cut, count=count))(batch.templates)
    own_means = jnp.tensordot(batch.slots, linear.subject_means(batch, strips), 1)
    return rearrange(strips - own_means, "walk strip size -> strip walk size"), batch.valid.sum()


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
        positive = self.strips, self.shrinkage, self.sharpness
        require(min(positive) > 0, "strips, shrinkage and sharpness must be above zero.")
        require(min(self.rank, self.weighting) >= 0, "rank and weighting cannot be negative.")

    def fit(self, batches: Batches, key: Array) -> Whitening:
        """Each strip's mean, its directions of change within a subject, and its weight."""
        sums, squares = batches.sum(_moments, self.strips)
        mean, rank = sums / batches.walk_count, max(self.rank, 1)
        blocks = (rows[:, : int(walks)] for rows, walks in batches.each(_deviations, self.strips))
        variances, axes, within = linear.principal_axes(blocks, rank)
        freedom = batches.walk_count - batches.subject_count
        floor = self.shrinkage * within / min(freedom, rank) + 1e-30
        if freedom > self.rank:  # directions past the rank get the variance of the last one kept
            floor += variances[:, -1]
        kept = np.sqrt(floor[:, None] / (variances + floor[:, None]))
        axes *= np.sqrt(1 - kept)[..., None] if self.rank else 0
        total = (squares - (sums * mean).sum(1)) / (batches.walk_count - 1)
        between_share = 1 - within / freedom / np.maximum(total, 1e-30)
        weights = np.maximum(between_share, 0.01) ** self.weighting
        return Whitening(mean, axes[:, :freedom], weights / weights.sum())

    def embed(self, state: Whitening, template: Template) -> Float[Array, "strips size"]:
        """Each strip whitened, at length one."""

        def whitened(strip: tuple[Array, Array, Array]) -> Array:
            values, mean, axes = strip
            return unit(values - mean - (axes @ (values - mean)) @ axes)

        # Strip by strip, the second product finds the axes still in the cache.
        return jax.lax.map(whitened, (cut(template, self.strips), state.mean, state.axes))

    def compare(
        self,
        state: Whitening,
        probes: Float[Array, "probes strips size"],
        gallery: Float[Array, "gallery strips size"],
    ) -> Distances:
        """1 − Σ weight · cosine^sharpness over the strips."""
        return jnp.maximum(1 - sharpened_cosines(probes, gallery, state.weights, self.sharpness), 0)

    def by_height(self, state: Whitening, first: Array, second: Array) -> Float[Array, " strips"]:
        """Each strip's part of the distance."""
        return state.weights * shortfalls(first, second, self.sharpness)


@register_metric("extremities")
class Extremities:
    """Mean distance between unit strips of the head and lower legs, which clothes seldom hide."""

    def embed(self, state: None, template: Template) -> Float[Array, "strips size"]:
        """The top eighth and the lowest five sixteenths, each strip at length one."""
        strips = unit(cut(template, 16))
        depth = (np.arange(len(strips)) + 0.5) / len(strips)
        return strips[(depth < 1 / 8) | (depth > 11 / 16)]

    def compare(
        self,
        state: None,
        probes: Float[Array, "probes strips size"],
        gallery: Float[Array, "gallery strips size"],
    ) -> Distances:
        """The mean of the strips' Euclidean distances."""
        return jax.vmap(distances, 1)(probes, gallery).mean(0)
