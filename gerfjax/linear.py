"""Scatter matrices and eigenproblems that the closed-form learners share.

Sums over walks run on the devices in float32; the small eigenproblems on the host in float64.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

from gerfjax import devices
from gerfjax.contract import Batches, Block
from gerfjax.devices import einsum, matmul

if TYPE_CHECKING:
    from jaxtyping import Array, Float

NEGLIGIBLE = 1e-6  # of the largest variance: float32 cannot tell less from none


class ClassScatter(NamedTuple):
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
    values, vectors = values[::-1][:count], vectors.T[::-1][:count]
    return values, vectors * np.sign(
        np.take_along_axis(vectors, np.abs(vectors).argmax(1)[:, None], 1)
    )


def discriminants(
    scatter: ClassScatter, count: int, ridge: float
) -> Float[np.ndarray, "count size"]:
    """Fisher's directions, scaled to whiten the within-subject scatter plus a ridge."""
    spread = scatter.within.diagonal().mean() + 1e-6 * scatter.between.diagonal().mean() or 1.0
    within = scatter.within + ridge * spread * np.eye(len(scatter.within))
    return leading_eigenvectors(scatter.between, count, within)[1]


def enough(variances: Float[np.ndarray, " axes"], share: float) -> int:
    """How many of the leading variances make up `share` of their total."""
    total = np.cumsum(np.maximum(variances, 0))
    return min(int(np.searchsorted(total, share * total[-1])) + 1, len(variances))


def split_by_subject(
    block: Block,
) -> tuple[Float[Array, "walks ..."], Float[Array, "subjects ..."]]:
    """Each walk less its subject's mean, and those means. Padding comes out as zeros."""
    flat = block.templates.reshape(len(block.templates), -1)
    means = matmul(block.members / jnp.maximum(block.members.sum(1, keepdims=True), 1), flat)
    deviations = block.members.sum(0)[:, None] * flat - matmul(block.members.T, means)
    shape = (-1, *block.templates.shape[1:])
    return deviations.reshape(shape), means.reshape(shape)


@jax.jit
def _total(block: Block) -> Float[Array, "..."]:
    return einsum("w,w...->...", block.members.sum(0), block.templates)


def mean_template(batches: Batches) -> Float[np.ndarray, "..."]:
    return (batches.sum(_total) / batches.walk_count).astype(np.float32)


def gram(
    matrix_of: Callable[..., Float[Array, "rows size"]], walks: tuple[Array, ...], shared: Any = ()
) -> Float[Array, "size size"]:
    """Σ Mᵀ M over the walks, where M = matrix_of(a walk's entry of each array, *shared)."""

    def local(walks: tuple[Array, ...], shared: Any) -> Array:
        size = jax.eval_shape(matrix_of, *(array[0] for array in walks), *shared).shape[1]
        if not devices.on_cpu() or size < 128:
            matrices = jax.vmap(lambda *walk: matrix_of(*walk, *shared))(*walks)
            return einsum("wri,wrj->ij", matrices, matrices)[None]
        half = size // 2

        # Walk by walk stays in the cache, and the lower left quarter follows by symmetry.
        def add(
            sums: tuple[Array, Array], walk: tuple[Array, ...]
        ) -> tuple[tuple[Array, Array], None]:
            matrix = matrix_of(*walk, *shared)
            left, right = matrix[:, :half], matrix[:, half:]
            return (sums[0] + matmul(left.T, matrix), sums[1] + matmul(right.T, right)), None

        (top, corner), _ = jax.lax.scan(
            add, (jnp.zeros((half, size)), jnp.zeros((size - half,) * 2)), walks
        )
        return jnp.block([[top], [top[:, half:].T, corner]])[None]

    return devices.on_each_device(local, devices.BY_WALK, devices.EVERYWHERE)(walks, shared).sum(0)


@functools.partial(jax.jit, static_argnums=1)
def _class_sums(block: Block, project: Callable[..., Array], arguments: Any) -> tuple[Array, Array]:
    specs = devices.BY_WALK, devices.EVERYWHERE
    projected = devices.on_each_device(project, *specs)(block.templates, arguments)
    counts = block.members.sum(1)
    means = einsum("sw,wki->ski", block.members / jnp.maximum(counts, 1)[:, None], projected)
    walks = projected, block.members.argmax(0), block.members.sum(0)
    within = gram(
        lambda one, subject, is_real, means: is_real * (one - means[subject]), walks, (means,)
    )
    return within, einsum("ski,skj->ij", counts[:, None, None] * means, means)


def class_scatter(
    batches: Batches, project: Callable[..., Float[Array, "walks vectors size"]], arguments: Any
) -> ClassScatter:
    """The scatter, per walk, of the vectors `project(templates, arguments)`, which have mean 0."""
    sums = batches.sum(_class_sums, project, devices.replicate(arguments))
    return ClassScatter(*(part / batches.walk_count for part in sums))


def principal_axes(
    blocks: Iterable[Float[np.ndarray, "groups rows size"]], rank: int
) -> tuple[Float[np.ndarray, "groups rank"], Float[np.ndarray, "groups rank size"]]:
    """Leading eigenvalues and vectors of Σ x xᵀ over the rows x of each group, never forming it.

    Exact for up to 2 × `rank` rows. Past that the rows so far are replaced by their `rank`
    leading axes as they come, so memory is fixed and time linear. Axes without variance are zero.
    """
    held: list[np.ndarray] = []
    for block in blocks:
        if sum(rows.shape[1] for rows in (*held, block)) > 2 * rank and held:
            held = [_compress(np.concatenate(held, 1), rank)]
        held.append(block)
    axes = _compress(np.concatenate(held, 1), rank)
    variances = np.einsum("grd,grd->gr", axes, axes)
    variances *= variances > NEGLIGIBLE * variances.max(1, keepdims=True)
    axes *= np.divide(1, np.sqrt(variances), np.zeros_like(variances), where=variances > 0)[
        ..., None
    ]
    return variances, axes


def _compress(rows: Float[np.ndarray, "groups rows size"], rank: int) -> np.ndarray:
    """Orthogonal rows with the same leading scatter, through the small Gram matrix."""

    def compress(group: np.ndarray) -> np.ndarray:
        _, mixes = leading_eigenvectors((group @ group.T).astype(np.float64), rank)
        return mixes.astype(np.float32) @ group

    return np.stack(list(devices.issue(compress, rows)))
