"""A convolution that stays quick inside a loop on a CPU.

Inside a loop, XLA has a quick kernel only for the usual order of axes. The gradients that JAX
derives use other orders, and take about seventy times as long, so here they are written in it.
"""

from typing import Any

import jax
from jaxtyping import Float

from gerfjax.core.arrays import Array
from gerfjax.runtime import devices


def _plain(images: Any, kernel: Any, margin: int) -> Array:
    padding, layout = [(margin, margin)] * 2, ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(images, kernel, (1, 1), padding, None, None, layout)


def _backward(margin: int, inputs: tuple[Array, Array], slopes: Array) -> tuple[Array, Array]:
    images, kernel = inputs
    turned = kernel[::-1, ::-1].swapaxes(2, 3)
    # With channels and images in each other's place, the slopes are a kernel of the images' size.
    by_channel = _plain(images.transpose(3, 1, 2, 0), slopes.transpose(1, 2, 0, 3), margin)
    return _plain(slopes, turned, len(kernel) - 1 - margin), by_channel.transpose(1, 2, 0, 3)


_for_loops = jax.custom_vjp(_plain, nondiff_argnums=(2,))
_for_loops.defvjp(lambda *inputs: (_plain(*inputs), inputs[:2]), _backward)


def convolve(
    images: Float[Array, "images _rows _columns inputs"],
    kernel: Float[Array, "side side inputs outputs"],
    margin: int = 1,
) -> Float[Array, "images _rows _columns outputs"]:
    """With so many zeros beyond each edge. The default keeps the size under a 3×3 kernel."""
    return (_for_loops if devices.on_cpu() else _plain)(images, kernel, margin)
