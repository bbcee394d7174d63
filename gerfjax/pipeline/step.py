"""One plugin with its options set, behind the same calls whether it is a function or a class."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp

from gerfjax.errors import GerfjaxError, require, unknown
from gerfjax.metrics.euclidean import distances
from gerfjax.registry import Entry, Registry

if TYPE_CHECKING:
    from jaxtyping import Array, Float

_TRUTH = {"true": True, "false": False}


@dataclasses.dataclass(frozen=True)
class Step:
    """Hashable, so that it can be a static argument of a jitted function."""

    kind: str
    name: str
    entry: Entry
    options: tuple[tuple[str, Any], ...]

    @classmethod
    def named(cls, registry: Registry, name: str) -> Step:
        entry = registry[name]
        options = tuple(
            (option, parameter.default)
            for option, parameter in inspect.signature(entry.target).parameters.items()
            if isinstance(parameter.default, bool | int | float | str)
        )
        return cls(registry.kind, name, entry, options)

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{option}={value}" for option, value in self.options)])

    def with_options(self, changes: Mapping[str, Any]) -> Step:
        """Values, which may be text, take the type of the option's default."""
        options = dict(self.options)
        for option, value in changes.items():
            if option not in options:
                raise unknown(f"option of {self.name}", option, options)
            options[option] = self._convert(option, str(value).strip(), type(options[option]))
        step = dataclasses.replace(self, options=tuple(options.items()))
        try:
            _ = step.plugin  # a class checks its options as it is made
        except GerfjaxError as error:
            raise GerfjaxError(f"{step}: {error}") from error
        return step

    def _convert(self, option: str, text: str, kind: type) -> Any:
        try:
            value = _TRUTH[text.lower()] if kind is bool else kind(text)
            if kind is float and not math.isfinite(value):
                raise ValueError(text)
        except (KeyError, ValueError):
            wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
            raise GerfjaxError(f"{self.name}.{option} must be {wanted}, not '{text}'.") from None
        return value

    @functools.cached_property
    def plugin(self) -> Any:
        target, options = self.entry.target, dict(self.options)
        if not inspect.isclass(target):
            return functools.partial(target, **options)
        needed = {"feature": "__call__", "transform": "transform"}.get(self.kind)
        plugin = target(**options)
        require(
            needed is None or hasattr(plugin, needed),
            f"The {self.kind} '{self.name}' is a class, so it needs a method named {needed}.",
        )
        return plugin

    def has(self, method: str) -> bool:
        return hasattr(self.plugin, method)

    @property
    def is_function(self) -> bool:
        return not inspect.isclass(self.entry.target)

    def apply(self, state: Any, template: Float[Array, "..."]) -> Float[Array, "..."]:
        """A transform's output, or a metric's embedding, of one template."""
        if self.kind == "metric":
            out = self.plugin.embed(state, template) if self.has("embed") else template
        else:
            out = (
                self.plugin(template)
                if self.is_function
                else self.plugin.transform(state, template)
            )
        require(hasattr(out, "shape"), f"The {self.kind} '{self.name}' must return one array.")
        return jnp.asarray(out, jnp.float32)

    def compare(
        self, state: Any, probes: Float[Array, "probes ..."], gallery: Float[Array, "gallery ..."]
    ) -> Float[Array, "probes gallery"]:
        if self.is_function:
            to_all = jax.vmap(self.plugin, (None, 0))
            out = jax.lax.map(lambda probe: to_all(probe, gallery), probes)
        elif self.has("compare"):
            out = self.plugin.compare(state, probes, gallery)
        else:
            out = distances(probes, gallery)
        require(
            out.shape == (len(probes), len(gallery)),
            f"The metric '{self.name}' must give one number for each probe and gallery walk.",
        )
        return out.astype(jnp.float32)
