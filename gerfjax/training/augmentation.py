"""Random changes to a walk's silhouettes that leave who it is, made on the device.

Lengths are in pixels of a body 64 high. Rows never move: heights are what cameras agree on.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from gerfjax.core.arrays import Array

COATS, BAGS = 0.3, 0.2  # the share of walks that get one
# The least and the most of each random quantity.
RANGES = {
    "shift": (-1.5, 1.5),
    "stretch": (0.97, 1.03),
    "has coat": (0, 1),
    "collar": (8, 11),
    "hem": (32, 46),
    "thickness": (1.5, 3.5),
    "lean": (-1, 1),
    "has bag": (0, 1),
    "bag row": (20, 40),
    "bag column": (-9, 9),
    "bag height": (4, 9),
    "bag width": (2.5, 5.5),
}


def redressed(
    frames: Float[Array, "frames rows columns"], key: Array
) -> Float[Array, "frames rows columns"]:
    """Silhouettes in [0, 1], all moved sideways alike, and perhaps with a coat or a bag."""
    least, most = np.array([*RANGES.values()], np.float32).T
    values = jax.random.uniform(key, least.shape, minval=least, maxval=most)
    drawn = dict(zip(RANGES, values, strict=True))
    _, rows, columns = frames.shape
    pixel = 64 / rows
    down = pixel * np.arange(rows, dtype=np.float32)[:, None]
    across = pixel * (np.arange(columns, dtype=np.float32) - (columns - 1) / 2)

    sources = drawn["stretch"] * across + drawn["shift"]
    moved = frames @ jnp.maximum(1 - jnp.abs(across[:, None] - sources) / pixel, 0)

    reach = jnp.clip(drawn["thickness"] - jnp.abs(across[:, None] - across + drawn["lean"]), 0, 1)
    trunk = jnp.clip((down - drawn["collar"]) / 3, 0, 1) * jnp.clip(drawn["hem"] - down, 0, 1)
    coat = (drawn["has coat"] < COATS) * trunk * jnp.minimum(moved @ reach, 1)

    from_bag = ((down - drawn["bag row"]) / drawn["bag height"]) ** 2
    from_bag += ((across - drawn["bag column"]) / drawn["bag width"]) ** 2
    bag = (drawn["has bag"] < BAGS) * jnp.clip(3 * (1 - from_bag), 0, 1)
    return jnp.maximum(jnp.maximum(moved, coat), bag)
