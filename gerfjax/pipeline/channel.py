"""One path through a chain, with a state for each step, compiled for batches of templates."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from gerfjax import devices
from gerfjax.contract import Batches, Channels, Rows
from gerfjax.devices import BY_WALK, EVERYWHERE
from gerfjax.errors import GerfjaxError, require
from gerfjax.pipeline.step import Step

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

CORE_CACHE_BYTES = 1 << 20
TILE_BYTES = 64 << 20  # of gallery embeddings in one comparison


def _through(steps: tuple[Step, ...], states: tuple[Any, ...], template: Array) -> Array:
    for step, state in zip(steps, states, strict=True):
        template = step.apply(state, template)
    return template


@functools.partial(jax.jit, static_argnums=0)
def _apply(steps: tuple[Step, ...], states: tuple[Any, ...], templates: Array) -> Array:
    # Templates go through one at a time up to the first step whose state would not fit a core's
    # cache: that is better read once for the whole batch.
    sizes = [sum(4 * leaf.size for leaf in jax.tree.leaves(state)) for state in states]
    light = [*(size < CORE_CACHE_BYTES for size in sizes), False].index(False)

    def local(states: tuple[Any, ...], templates: Array) -> Array:
        if light:
            templates = devices.each_walk(
                lambda one: _through(steps[:light], states[:light], one), templates
            )
        return jax.vmap(lambda one: _through(steps[light:], states[light:], one))(templates)

    return devices.on_each_device(local, EVERYWHERE, BY_WALK)(states, templates)


@functools.partial(jax.jit, static_argnums=0)
def _compare(metric: Step, state: Any, probes: Array, gallery: Array) -> Array:
    return devices.on_each_device(metric.compare, EVERYWHERE, BY_WALK, EVERYWHERE)(
        state, probes, gallery
    )


@functools.cache
def _shape_after(steps: tuple[Step, ...], layout: Any, leaves: Any, shape: tuple[int, ...]) -> Any:
    template = jax.ShapeDtypeStruct(shape, jnp.float32)
    states = jax.tree.unflatten(layout, leaves)
    return jax.eval_shape(functools.partial(_through, steps), states, template).shape


@dataclasses.dataclass(frozen=True)
class Channel:
    steps: tuple[Step, ...] = ()
    states: tuple[Any, ...] = ()  # NumPy pytrees; None for a step that learns nothing
    unit: float = 1.0  # its usual distance, by which it is weighed against other channels

    @functools.cached_property
    def _placed(self) -> tuple[Any, ...]:
        return devices.replicate(self.states)

    def then(self, step: Step, fitted: Any) -> list[Channel]:
        """This channel with one more step: several, if its `fit` returned `Channels`."""
        states = fitted.states if isinstance(fitted, Channels) else (fitted,)
        require(states, f"The {step.kind} '{step.name}' returned no channels.")
        return [Channel((*self.steps, step), (*self.states, _checked(step, s))) for s in states]

    def apply(self, templates: Float[Array, "walks ..."]) -> Float[Array, "walks ..."]:
        return _apply(self.steps, self._placed, templates)

    def shape_after(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        leaves, layout = jax.tree.flatten(self.states)
        shapes = tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves)
        return _shape_after(self.steps, layout, shapes, shape)

    def batches(self, source: Batches) -> Batches:
        """The training templates as the next step will see them."""
        return (
            source.map(self.apply, self.shape_after(source.shape), self.check_finite)
            if self.steps
            else source
        )

    def embed(
        self, templates: Rows, rows: Int[np.ndarray, " walks"]
    ) -> Float[np.ndarray, "walks ..."]:
        """Those rows after every step. All batches are padded to one size, so it compiles once."""
        size = devices.batch_size() if len(rows) > 4 else devices.mesh().size
        out = aligned_empty((len(rows), *self.shape_after(tuple(templates.shape[1:]))))

        is_identity = all(step.kind == "metric" and not step.has("embed") for step in self.steps)

        def fill(start: int) -> None:
            if is_identity:
                out[start : start + size] = templates[rows[start : start + size]]
                return
            batch = np.asarray(templates[np.resize(rows[start : start + size], size)], np.float32)
            embedded = devices.fetch(self.apply(devices.spread(batch)))
            out[start : start + size] = embedded[: len(rows) - start]

        for _ in devices.issue(fill, range(0, len(rows), size)):
            pass
        return out

    def distances(
        self,
        probes: Float[np.ndarray, "probes ..."],
        gallery: Iterator[Float[np.ndarray, "tile ..."]],
        subjects: Int[np.ndarray, " gallery"],
    ) -> Float[np.ndarray, "probes gallery"]:
        """From embedded probes to a gallery that is embedded tile by tile."""
        metric, state = self.steps[-1], self._placed[-1]
        if metric.has("adapt"):  # it learns from the labelled gallery, so it sees all at once
            whole = np.concatenate(list(gallery))
            state = devices.replicate(metric.plugin.adapt(self.states[-1], whole, subjects))
            gallery = iter([whole])
        out = np.empty((len(probes), len(subjects)), np.float32)
        if extra := -len(probes) % devices.mesh().size:
            probes = np.concatenate([probes, probes[[0] * extra]])
        spread, start = devices.spread(probes), 0
        for tile in gallery:
            scores = devices.fetch(_compare(metric, state, spread, devices.replicate(tile)))
            self.check_finite(scores)
            out[:, start : start + len(tile)] = scores[: len(out)]
            start += len(tile)
        return out

    def tile_size(self, shape: tuple[int, ...]) -> int:
        """How many gallery walks to embed and compare at a time."""
        walks = TILE_BYTES // (4 * int(np.prod(self.shape_after(shape))))
        return devices.round_up(min(walks, 4096) + 1, devices.batch_size())

    def check_finite(self, values: np.ndarray) -> None:
        require(
            np.isfinite(values).all(),
            f"{'/'.join(step.name for step in self.steps)} gave NaN or infinity. Look for a root "
            "or logarithm of a negative number, or a division by zero; templates hold zeros.",
        )


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """JAX takes a host array without copying it only if it starts on a 64-byte boundary."""
    buffer = np.empty(int(np.prod(shape)) + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][: len(buffer) - 16].reshape(shape)


def _checked(step: Step, state: Any) -> Any:
    state = devices.fetch(state)
    for leaf in jax.tree.leaves(state):
        if leaf.dtype.kind not in "buif" or not np.isfinite(leaf).all():
            raise GerfjaxError(
                f"The {step.kind} '{step.name}' fitted a state that is not all finite numbers. "
                "`fit` must return arrays, alone or in a dict, tuple or NamedTuple."
            )
    return jax.tree.map(
        lambda leaf: leaf.astype(jax.dtypes.canonicalize_dtype(leaf.dtype), copy=False), state
    )
