"""The metrics that learn nothing: for plain templates, and for embeddings from elsewhere."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from gerfjax.core.arrays import Array, Distances, Template, distances, squared_distances, unit
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric


@register_metric("euclidean")
class Euclidean:
    """Euclidean distance between templates."""


@register_metric("cosine")
class Cosine:
    """One less the cosine between templates."""

    def embed(self, state: None, template: Template) -> Float[Array, " size"]:
        """At length one."""
        return unit(template.ravel())

    def compare(
        self,
        state: None,
        probes: Float[Array, "probes size"],
        gallery: Float[Array, "gallery size"],
    ) -> Distances:
        """By way of the distance, which keeps its digits where the cosine is nearly 1."""
        return squared_distances(probes, gallery) / 2


@register_metric("parts")
@dataclasses.dataclass(frozen=True)
class Parts:
    """The mean of each part's Euclidean distance, as OpenGait compares; or of their cosines."""

    axis: int | None = None  # that counts the parts of one template; by default its shortest
    cosine: bool = False

    def embed(self, state: None, template: Template) -> Float[Array, "parts size"]:
        """The parts in rows."""
        axis = int(np.argmin(template.shape)) if self.axis is None else self.axis
        require(
            template.ndim > 1 and -template.ndim <= axis < template.ndim,
            f"parts needs an axis of parts in each template, and their shape is {template.shape}.",
        )
        parts = jnp.moveaxis(template, axis, 0).reshape(template.shape[axis], -1)
        return unit(parts) if self.cosine else parts

    def compare(
        self,
        state: None,
        probes: Float[Array, "probes parts size"],
        gallery: Float[Array, "gallery parts size"],
    ) -> Distances:
        """A part at a time, so that memory does not grow with their number."""

        def add(part: Array, total: Array) -> Array:
            sides = probes[:, part], gallery[:, part]
            return total + (squared_distances(*sides) / 2 if self.cosine else distances(*sides))

        count = probes.shape[1]
        return jax.lax.fori_loop(0, count, add, jnp.zeros((len(probes), len(gallery)))) / count
