"""What a network lowers. Each part of a code has a loss of its own, and the mean counts."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from gerfjax.core.arrays import Array, root, unit

NAMES = ("contrastive", "triplet", "none")
CLASS_SCALE = 8.0  # of the classifier's cosines. A sharper one learns its people by heart.


def directions(codes: Float[Array, "walks parts size"]) -> Float[Array, "walks parts size"]:
    """About their mean and at length one, so that what all walks share counts for nothing."""
    return unit(codes - codes.mean(0))


def _cosines(codes: Float[Array, "walks parts size"]) -> Float[Array, "parts walks walks"]:
    units = directions(codes)
    return jnp.einsum("apd,bpd->pab", units, units)


def _true_pairs(subjects: Int[Array, " walks"]) -> Bool[Array, "walks walks"]:
    return (subjects[:, None] == subjects) & ~np.eye(len(subjects), dtype=bool)


def _triplets(subjects: Int[Array, " walks"]) -> Bool[Array, "walks walks walks"]:
    """A walk, a true match of it, and a stranger's walk."""
    return _true_pairs(subjects)[:, :, None] & (subjects[:, None, None] != subjects)


def contrastive(
    codes: Float[Array, "walks parts size"], subjects: Int[Array, " walks"], temperature: float
) -> Float[Array, ""]:
    """−log of a true match's share of Σ exp(cosine / temperature) over the other walks."""
    is_other = ~np.eye(len(subjects), dtype=bool)
    shares = jax.nn.log_softmax(_cosines(codes) / temperature, where=is_other)
    return -shares.mean(where=_true_pairs(subjects))


def triplet(
    codes: Float[Array, "walks parts size"], subjects: Int[Array, " walks"], margin: float
) -> Float[Array, ""]:
    """true distance − stranger's distance + margin, over the triplets in which that is positive."""
    distances = root(jnp.maximum(2 - 2 * _cosines(codes), 0))
    excess = jax.nn.relu(distances[..., None] - distances[:, :, None] + margin)
    excess *= _triplets(subjects)
    excess = excess.reshape(len(excess), -1)
    return jnp.mean(excess.sum(1) / jnp.maximum(jnp.count_nonzero(excess, 1), 1))


def cosine_logits(
    codes: Float[Array, "walks parts size"], classes: Float[Array, "parts subjects size"]
) -> Float[Array, "walks parts subjects"]:
    """The scaled cosine between each part and each subject's direction for it."""
    return CLASS_SCALE * jnp.einsum("wpd,psd->wps", directions(codes), unit(classes))


def cross_entropy(
    logits: Float[Array, "walks parts subjects"], subjects: Int[Array, " walks"]
) -> Float[Array, ""]:
    """−log of the chance that the classifier gives the true subject."""
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), subjects[:, None, None], 2).mean()


def misordered(
    codes: Float[Array, "walks parts size"], subjects: Int[Array, " walks"]
) -> Float[Array, ""]:
    """How often a stranger is at least as near as a true match. Chance is a half.

    Each part counts alone, since whole codes may make no errors among a few people.
    """
    cosines = _cosines(codes)
    return jnp.mean(cosines[:, :, None] >= cosines[..., None], where=_triplets(subjects))
