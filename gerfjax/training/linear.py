"""Scatter matrices and eigenproblems that the closed-form learners share.

Sums over walks run on the devices in float32; the small eigenproblems on the host in float64.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
from jaxtyping import Float

from gerfjax.core import parallel
from gerfjax.core.arrays import Array, Template
from gerfjax.runtime import devices
from gerfjax.runtime.padding import padded, round_up
from gerfjax.training.batches import Batch, Batches

NEGLIGIBLE = 1e-6  # of the largest variance: float32 cannot tell less from none


Axes: TypeAlias = tuple[
    Float[np.ndarray, "groups kept"], Float[np.ndarray, "groups kept size"], Any
]


class ClassScatter(NamedTuple):
    """How vectors vary about their own subject's mean, and how those means vary."""

    within: Float[np.ndarray, "size size"]
    between: Float[np.ndarray, "size size"]


def leading_eigenvectors(
    matrix: Float[np.ndarray, "size size"],
    count: int,
    metric: Float[np.ndarray, "size size"] | None = None,
) -> tuple[Float[np.ndarray, " count"], Float[np.ndarray, "count size"]]:
    """Solves A v = λ B v, largest λ first, with vᵀ B v = 1 and the largest entry of v positive."""
    if metric is None:
        values, vectors = np.linalg.eigh(matrix)
    else:  # NumPy's solvers let other threads run; SciPy's generalised one does not
        lower = np.linalg.cholesky(metric)
        whiten = scipy.linalg.solve_triangular(lower, np.eye(len(lower)), lower=True)
        values, vectors = np.linalg.eigh(whiten @ matrix @ whiten.T)
        vectors = whiten.T @ vectors[:, -count:]
    return values[::-1][:count], largest_entry_positive(vectors.T[::-1][:count])


def largest_entry_positive(
    vectors: Float[np.ndarray, "count size"],
) -> Float[np.ndarray, "count size"]:
    """Settles the sign of each eigenvector, which the solver leaves to chance."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(1)[:, None], 1)
    return vectors * np.sign(largest)


def discriminants(
    scatter: ClassScatter, count: int, ridge: float
) -> Float[np.ndarray, "count size"]:
    """Fisher's directions, scaled to whiten the within-subject scatter plus a ridge."""
    spread = scatter.within.diagonal().mean() + 1e-6 * scatter.between.diagonal().mean() or 1.0
    within = scatter.within + ridge * spread * np.eye(len(scatter.within))
    return leading_eigenvectors(scatter.between, count, within)[1]


def whitening(
    scatter: Float[np.ndarray, "size size"], shrinkage: float
) -> Float[np.ndarray, "size size"]:
    """W with Wᵀ (S + shrinkage · S's mean variance) W = I."""
    identity = np.eye(len(scatter))
    lower = np.linalg.cholesky(scatter + (shrinkage * scatter.diagonal().mean() + 1e-12) * identity)
    return scipy.linalg.solve_triangular(lower, identity, lower=True).T


def axes_to_keep(variances: Float[np.ndarray, " axes"], share: float) -> int:
    """The number of leading axes that hold `share` of the total variance."""
    total = np.cumsum(np.maximum(variances, 0))
    return min(int(np.searchsorted(total, share * total[-1])) + 1, len(variances))


def widened(axes: Float[np.ndarray, "size count"], multiple: int) -> Float[np.ndarray, "size more"]:
    """With columns of zeros, which change no distance and let channels share compiled shapes."""
    return padded(axes, round_up(axes.shape[1], multiple), axis=1)


def subject_means(
    batch: Batch, values: Float[Array, "walks *one"]
) -> Float[Array, "subjects *one"]:
    """The mean of each subject's values. A subject who is only padding gets zeros."""
    shares = batch.members / jnp.maximum(batch.members.sum(1, keepdims=True), 1)
    return jnp.tensordot(shares, values, 1)


def _total(batch: Batch) -> Template:
    return jnp.tensordot(batch.valid, batch.templates, 1)


def mean_template(batches: Batches) -> Float[np.ndarray, "..."]:
    """The mean over all the training walks."""
    return (batches.sum(_total) / batches.walk_count).astype(np.float32)


def gram(
    matrix_of: Callable[..., Float[Array, "rows size"]], *walks: Array
) -> Float[Array, "size size"]:
    """Σ Mᵀ M over the walks, where M = matrix_of(a walk's entry of each array)."""
    size = jax.eval_shape(matrix_of, *(array[0] for array in walks)).shape[1]
    if not devices.on_cpu() or size < 128:
        matrices = jax.vmap(matrix_of)(*walks)
        return jnp.einsum("wri,wrj->ij", matrices, matrices)
    half = size // 2

    # Walk by walk stays in the cache, and the lower left quarter follows by symmetry.
    def add(sums: Any, walk: tuple[Array, ...]) -> tuple[Any, None]:
        matrix = matrix_of(*walk)
        left, right = matrix[:, :half], matrix[:, half:]
        return (sums[0] + left.T @ matrix, sums[1] + right.T @ right), None

    zeros = jnp.zeros((half, size)), jnp.zeros((size - half, size - half))
    (top, corner), _ = jax.lax.scan(add, zeros, walks)
    return jnp.block([[top], [top[:, half:].T, corner]])


def _class_sums(
    batch: Batch, project: Callable[[Any, Any], Array], state: Any
) -> tuple[Array, Array]:
    projected = devices.each_walk(project, state, batch.templates)
    means = subject_means(batch, projected)

    def deviation(one: Array, subject: Array, is_valid: Array) -> Array:
        return is_valid * (one - means[subject])

    within = gram(deviation, projected, batch.members.argmax(0), batch.valid)
    counts = batch.members.sum(1)
    return within, jnp.einsum("ski,skj->ij", counts[:, None, None] * means, means)


def class_scatter(
    batches: Batches, project: Callable[[Any, Any], Float[Array, "vectors size"]], state: Any
) -> ClassScatter:
    """The scatter, per walk, of the vectors `project(state, template)`, which have mean 0."""
    sums = batches.sum(_class_sums, project, state)
    return ClassScatter(*(part / batches.walk_count for part in sums))


def principal_axes(blocks: Iterable[Float[np.ndarray, "groups _rows size"]], rank: int) -> Axes:
    """Leading eigenvalues and vectors of Σ x xᵀ over the rows x of each group, and its trace.

    Exact for up to 2 × `rank` rows. Past that the rows so far are replaced by their `rank`
    leading axes as they come, so memory is fixed and time linear. Axes without variance are zero.
    """
    held: list[np.ndarray] = []
    trace: Any = 0
    for block in blocks:
        if held and sum(rows.shape[1] for rows in (*held, block)) > 2 * rank:
            held = [_compress(np.concatenate(held, 1), rank)]
        held.append(block)
        trace += np.einsum("grd,grd->gr", block, block).sum(1, np.float64)
    axes = _compress(np.concatenate(held, 1), rank)
    variances = np.einsum("grd,grd->gr", axes, axes)
    variances *= variances > NEGLIGIBLE * variances.max(1, keepdims=True)
    lengths = np.sqrt(np.where(variances > 0, variances, np.inf))
    return variances, axes / lengths[..., None], trace


def _compress(rows: Float[np.ndarray, "groups rows size"], rank: int) -> np.ndarray:
    """Orthogonal rows with the same leading scatter, through the small Gram matrix."""

    def compress(group: np.ndarray) -> np.ndarray:
        _, mixes = leading_eigenvectors((group @ group.T).astype(np.float64), rank)
        return mixes.astype(np.float32) @ group

    return np.stack(list(parallel.ordered_map(compress, rows, min(parallel.cores(), len(rows)))))
