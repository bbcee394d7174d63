"""One plugin with its options set, behind the same calls whether it is a function or a class."""

import dataclasses
import difflib
import functools
import inspect
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp

from gerfjax.core import options, plugins
from gerfjax.core.arrays import Distances, distances
from gerfjax.core.errors import GerfjaxError, require, unknown
from gerfjax.core.registry import Entry, Registry

# A GPU's default for float32 products is TF32, whose ten bits would spoil scatters and distances.
full_precision = functools.partial(jax.default_matmul_precision, "highest")

# For each kind of class: its protocol, the methods that meet it, and those that it may add.
_CONTRACTS: dict[str, tuple[Any, tuple[str, ...], tuple[str, ...]]] = {
    "segmenter": (plugins.Segmenter, ("__call__",), ()),
    "feature": (plugins.Feature, ("__call__",), ()),
    "transform": (plugins.Transform, ("transform",), ("fit", "sweep")),
    "metric": (plugins.Embeds | plugins.Compares, ("embed", "compare"), ("fit", "adapt", "sweep")),
}


@dataclasses.dataclass(frozen=True)
class Step:
    """A plugin in a method. It is hashable, so that it can be static in a jitted function."""

    kind: str
    name: str
    entry: Entry
    options: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, registry: Registry, plugin: Any) -> "Step":
        """From a function, a `functools.partial` of one, a class, an instance, or recipe text."""
        if isinstance(plugin, str):
            name, changes = split_options(plugin)
            return cls.with_defaults(registry.kind, name, registry[name]).with_options(changes)
        target, changes = plugin, {}
        if isinstance(plugin, functools.partial):
            require(not plugin.args, f"Give the options of {plugin.func.__name__} by keyword.")
            target, changes = plugin.func, plugin.keywords
        elif not hasattr(plugin, "__name__"):
            target = type(plugin)
            for name in inspect.signature(target).parameters:
                require(hasattr(plugin, name), f"{target.__name__} must keep its option {name}.")
                changes[name] = getattr(plugin, name)
        return cls.with_defaults(registry.kind, *registry.find(target)).with_options(changes)

    @classmethod
    def with_defaults(cls, kind: str, name: str, entry: Entry) -> "Step":
        """A plugin whose options are those of its arguments that have a fitting default."""
        parameters = inspect.signature(entry.target).parameters.values()
        defaults = ((one.name, one.default) for one in parameters)
        return cls(kind, name, entry, tuple(d for d in defaults if isinstance(d[1], options.KINDS)))

    def __str__(self) -> str:
        return self.text(self.options)

    def __lt__(self, other: "Step") -> bool:  # JAX sorts the keys of a dict
        return str(self) < str(other)

    def text(self, shown: Any) -> str:
        """Its name with those options, as a recipe writes them."""
        return ":".join([self.name, *(f"{key}={options.as_text(value)}" for key, value in shown)])

    @property
    def brief(self) -> str:
        """Its text without the options that have their defaults."""
        defaults = self.with_defaults(self.kind, self.name, self.entry).options
        return self.text(option for option in self.options if option not in defaults)

    def with_options(self, changes: Mapping[str, Any]) -> "Step":
        """Values, which may be text, take the type of the option's default."""
        values, parameters = dict(self.options), inspect.signature(self.entry.target).parameters
        for option, value in changes.items():
            if option not in values:
                raise unknown(f"option of {self.name}", option, values)
            values[option] = options.convert(value, parameters[option], f"{self.name}.{option}")
        step = dataclasses.replace(self, options=tuple(values.items()))
        try:
            _ = step.plugin  # a class checks its options as it is made
        except GerfjaxError as error:
            raise GerfjaxError(f"{step}: {error}") from error
        return step

    @functools.cached_property
    def plugin(self) -> Any:
        """The function with its options bound, or an instance of the class."""
        if self.is_function:
            return functools.partial(self.entry.target, **dict(self.options))
        plugin = self.entry.target(**dict(self.options))
        _check_contract(self.kind, plugin)
        return plugin

    @property
    def is_function(self) -> bool:
        """Whether the plugin is a plain function, with no state."""
        return not inspect.isclass(self.entry.target)

    def meets(self, protocol: Any) -> bool:
        """Whether the plugin is of one of the protocols in `core.plugins`."""
        return not self.is_function and _meets(self.entry.target, protocol)

    def apply(self, state: Any, template: Any) -> Any:
        """A transform's output, or a metric's embedding, of one template."""
        with full_precision():
            if self.meets(plugins.Embeds) and self.kind == "metric":
                out = self.plugin.embed(state, template)
            elif self.kind == "metric":
                out = template
            elif self.is_function:
                out = self.plugin(template)
            else:
                out = self.plugin.transform(state, template)
        leaves = jax.tree.leaves(out)
        is_arrays = leaves and all(hasattr(leaf, "shape") for leaf in leaves)
        require(is_arrays, f"The {self.kind} '{self.name}' must return an array, or a pytree.")
        return in_float32(out, jnp)

    def compare(self, state: Any, probes: Any, gallery: Any) -> Distances:
        """A metric's distances between two stacks of embeddings."""
        with full_precision():
            if self.is_function:
                to_all = jax.vmap(self.plugin, (None, 0))
                out = jax.lax.map(lambda probe: to_all(probe, gallery), probes)
            elif self.meets(plugins.Compares):
                out = self.plugin.compare(state, probes, gallery)
            else:
                is_array = hasattr(probes, "shape")
                require(is_array, f"The metric '{self.name}' needs a `compare` for its pytrees.")
                out = distances(probes, gallery)
        shape = tuple(len(jax.tree.leaves(side)[0]) for side in (probes, gallery))
        wanted = "must give one number for each probe and gallery walk"
        require(out.shape == shape, f"The metric '{self.name}' {wanted}.")
        return out.astype(jnp.float32)


def in_float32(template: Any, numpy: Any) -> Any:
    """A lone array as float32, by NumPy or jax.numpy. In a pytree, only the floats are."""
    if hasattr(template, "shape"):
        return numpy.asarray(template, numpy.float32)
    arrays = jax.tree.map(numpy.asarray, template)
    return jax.tree.map(lambda a: in_float32(a, numpy) if a.dtype.kind == "f" else a, arrays)


def split_options(text: str) -> tuple[str, dict[str, str]]:
    """The name and the options of ``name:option=value:…``."""
    name, *settings = options.split(text.strip(), ":")
    require(all("=" in one for one in settings), f"{text}: write each option as :name=value.")
    return name, dict(setting.split("=", 1) for setting in settings)


_meets = functools.cache(issubclass)


def _check_contract(kind: str, plugin: Any) -> None:
    """A method under a misspelt name would never be called, and nothing would show it."""
    protocol, needed, optional = _CONTRACTS[kind]
    known = needed + optional
    others = [n for n, _ in inspect.getmembers(type(plugin), callable) if not n.startswith("_")]
    for name in (name for name in known if not hasattr(plugin, name)):
        unknowns = {other.lower(): other for other in others if other not in known}
        for near in difflib.get_close_matches(name, unknowns, 1, cutoff=0.7):
            raise GerfjaxError(
                f"The {kind} has a method `{unknowns[near]}` but no `{name}`. Correct the name, "
                "or start it with an underscore if it is a helper."
            )
    is_plain_euclidean = kind == "metric" and not others
    lacking = f"The {kind} is a class, so it needs a method named {' or '.join(needed)}."
    require(isinstance(plugin, protocol) or is_plain_euclidean, lacking)
