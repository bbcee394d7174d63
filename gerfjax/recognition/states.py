"""Pytrees as JSON and named arrays, and back, without importing or running anything."""

import collections
import dataclasses
import functools
import hashlib
import sys
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np


def pack(tree: Any, arrays: dict[str, np.ndarray]) -> Any:
    """An array's name, null, or [kind, keys, children, class, static fields]. Fills `arrays`."""
    if tree is None:
        return None
    if isinstance(tree, np.ndarray):
        array = np.asarray(tree, order="C")
        # By content, so that channels which share a state share its arrays.
        name = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()
        arrays[name[:16]] = array
        return name[:16]
    children = jax.tree.flatten_with_path(tree, is_leaf=lambda node: node is not tree)[0]
    keys = [getattr(key, "name", getattr(key, "key", None)) for (key,), _ in children]
    packed = [pack(child, arrays) for _, child in children]
    if type(tree) in (dict, tuple, list):
        return [type(tree).__name__, keys, packed]
    static = {name: getattr(tree, name) for name in _field_names(type(tree)) if name not in keys}
    return ["fields", keys, packed, type(tree).__qualname__, static]


def unpack(node: Any, arrays: dict[str, np.ndarray], module: str) -> Any:
    """The pytree again. Of several classes that fit a node, the one in `module` is meant."""
    if node is None or isinstance(node, str):
        return node and arrays[node]
    kind, keys, packed, *rest = node
    name, static = rest or (None, {})
    children = [unpack(child, arrays, module) for child in packed]
    if kind != "fields":
        return dict(zip(keys, children, strict=True)) if kind == "dict" else _LISTS[kind](children)
    fields = dict(zip(keys, children, strict=True)) | {k: _frozen(v) for k, v in static.items()}
    cls = _loaded_class(name, frozenset(fields), module) or _stand_in(tuple(fields))
    # Past the class's own constructor, so that a file cannot choose code to run.
    if issubclass(cls, tuple):
        return tuple.__new__(cls, map(fields.get, _field_names(cls)))
    state = object.__new__(cls)
    for field, value in fields.items():
        object.__setattr__(state, field, value)
    return state


_LISTS = {"tuple": tuple, "list": list}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _field_names(cls: type) -> tuple[str, ...]:
    if "__dataclass_fields__" in vars(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    return getattr(cls, "_fields", ()) if issubclass(cls, tuple) else ()


def _loaded_class(name: str | None, fields: frozenset[str], module: str) -> Any:
    """Among the classes that exist already. Format 1 stored no names, only fields."""
    own = [one for one in vars(sys.modules.get(module, sys)).values() if isinstance(one, type)]
    known = own if name in (None, *(cls.__qualname__ for cls in own)) else _classes_below(object)
    fitting = [
        cls
        for cls in known
        if name in (None, cls.__qualname__)
        and frozenset(_field_names(cls)) == fields
        and jax.tree_util.is_tree_node(cls)
    ]
    return max(reversed(fitting), key=lambda cls: cls.__module__ == module, default=None)


def _classes_below(base: type) -> Iterator[type]:
    below: list[type] = type.__subclasses__(base)
    for cls in below:
        yield cls
        yield from _classes_below(cls)


@functools.cache
def _stand_in(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("State", names)
