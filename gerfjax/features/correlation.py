"""Two-point statistics of optical flow (Lombardi et al. 2013, Eq. 2 and 3).

    h_v(x) = max(0, o(x)·v)        t_ab(d) = Σₓ h_a(x) h_b(x + d)

The correlation is a product of spectra. Being linear in them, it is summed into the temporal bins
before the one inverse transform. The maps are so small that dense Fourier matrices beat an FFT.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from einops import rearrange
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array, Motion


def orientation_pairs(orientations: int) -> Int[np.ndarray, "2 pairs"]:
    """Those with a ≤ b, since t_ba(d) = t_ab(−d). Four orientations are right, down, left, up."""
    return np.array(np.triu_indices(orientations))


def orientation_maps(
    flow: Float[Array, "frames 2 rows columns"], orientations: int, block: int
) -> Float[Array, "frames orientations block_rows block_columns"]:
    """Eq. 2, half-wave rectified, averaged over blocks. A ragged edge is padded with zeros."""
    angles = 2 * np.pi * np.arange(orientations) / orientations
    directions = np.stack([np.cos(angles), np.sin(angles)]).round(12).astype(np.float32)
    cosines, sines = directions[:, :, None, None]
    rows, columns = flow.shape[2:]
    whole_blocks = jnp.pad(flow, ((0, 0), (0, 0), (0, -rows % block), (0, 0)))
    rightward, downward = rearrange(whole_blocks, "t part (y row) x -> part t 1 y row x", row=block)
    # Written as a sum of slices, rectifying and adding rows fuse into one loop.
    rectified = (
        jnp.maximum(rightward[..., row, :] * cosines + downward[..., row, :] * sines, 0)
        for row in range(block)
    )
    block_of_column = np.arange(columns) // block
    across = (block_of_column[:, None] == np.unique(block_of_column)) / np.float32(block**2)
    return jnp.einsum("toyc,cx->toyx", sum(rectified), across)


def _waves(size: int, reach: int, half: bool) -> tuple[np.ndarray, np.ndarray]:
    """Forward and inverse Fourier matrices, padded so that no displacement in reach wraps round."""
    length = (size + reach) // 2 * 2 + 1  # odd, so that no frequency is its own mirror image
    frequencies = np.arange(length // 2 + 1 if half else length)
    forward = np.exp(-2j * np.pi * np.outer(np.arange(size), frequencies) / length)
    shifts = np.arange(-reach, reach + 1)
    inverse = np.exp(2j * np.pi * np.outer(frequencies, shifts) / length) / length
    return forward, inverse * np.where(half & (frequencies > 0), 2, 1)[:, None]


def _as_real(matrix: np.ndarray) -> Float[np.ndarray, "2 inputs 2 outputs"]:
    """Multiplies by a complex matrix in real arithmetic, which XLA does far faster."""
    parts = [np.stack([matrix.real, matrix.imag], 1), np.stack([-matrix.imag, matrix.real], 1)]
    return np.stack(parts).astype(np.float32)


def binned_spectra(
    maps: Float[Array, "frames orientations rows columns"],
    deposit: Float[Array, "bins frames"],
    reach: tuple[int, int],
) -> Float[Array, "bins pairs x 2 y"]:
    """The spectra of Eq. 3 for every pair, real and imaginary, summed into temporal bins."""
    down = _as_real(_waves(maps.shape[2], reach[0], half=False)[0])
    across = _as_real(_waves(maps.shape[3], reach[1], half=True)[0])
    spectra = jnp.einsum("toxpr,prqy->toxqy", jnp.einsum("torc,cpx->toxpr", maps, across[0]), down)

    def correlate(a: Array, b: Array) -> Array:
        (a_real, a_imag), (b_real, b_imag) = jnp.unstack(a, axis=2), jnp.unstack(b, axis=2)
        return jnp.stack([a_real * b_real + a_imag * b_imag, a_real * b_imag - a_imag * b_real], 2)

    first, second = orientation_pairs(maps.shape[1])
    products = jax.vmap(correlate, 1, 1)(spectra[:, first], spectra[:, second])
    return jnp.einsum("bt,t...->b...", deposit, products)


@functools.partial(jax.jit, static_argnames=("shape", "reach"))
def displacements(
    spectra: Float[Array, "bins pairs x 2 y"], shape: tuple[int, int], reach: tuple[int, int]
) -> Motion:
    """Back from spectra, for maps of `shape`. Displacement zero is in the middle."""
    down = _as_real(_waves(shape[0], reach[0], False)[1])
    across = _as_real(_waves(shape[1], reach[1], True)[1])[:, :, 0]
    return jnp.einsum("bkxqd,qxe->bkde", jnp.einsum("bkxpy,pyqd->bkxqd", spectra, down), across)
