"""Names for plugins, methods and datasets, and the loading of other people's."""

from __future__ import annotations

import functools
import importlib
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from gerfjax.errors import GerfjaxError, require, unknown

Target = TypeVar("Target")
ENTRY_POINT_GROUP = "gerfjax.plugins"


class Entry(NamedTuple):
    target: Any
    summary: str
    takes: str = "any"
    gives: str | None = None  # None: the kind of template that it was given


class Registry:
    """The entries of one kind. Built-in and installed ones are loaded at the first look-up."""

    def __init__(self, kind: str, builtins: str | None = "gerfjax.methods") -> None:
        self.kind = kind
        self._builtins = builtins
        self._entries: dict[str, Entry] = {}

    def add(self, name: str, entry: Entry, *, replace: bool = False) -> None:
        require(
            isinstance(name, str) and re.fullmatch(r"\w+", name),
            f"A {self.kind} needs a name of letters, digits and underscores, not {name!r}. "
            f'Write register_{self.kind}("my_name").',
        )
        if not getattr(entry.target, "__module__", "").startswith("gerfjax."):
            self._load_builtins()  # so that a clash is reported in the newcomer's code
        require(
            replace or name not in self._entries,
            f"A {self.kind} named '{name}' is already registered. "
            "Choose another name, or pass replace=True.",
        )
        self._entries[name] = entry

    def entries(self) -> dict[str, Entry]:
        self._load_builtins()
        _load_entry_points()
        return self._entries

    def __getitem__(self, name: str) -> Entry:
        if name not in self.entries():
            raise unknown(self.kind, name, self._entries)
        return self._entries[name]

    def _load_builtins(self) -> None:
        if self._builtins:
            importlib.import_module(self._builtins)


FEATURES = Registry("feature")
TRANSFORMS = Registry("transform")
METRICS = Registry("metric")
METHODS = Registry("method")
DATASETS = Registry("dataset", builtins=None)


def _decorator(
    registry: Registry, name: str, takes: str, gives: str | None, replace: bool
) -> Callable[[Target], Target]:
    def register(target: Target) -> Target:
        summary = (target.__doc__ or "").strip().split("\n")[0]
        registry.add(name, Entry(target, summary, takes, gives), replace=replace)
        return target

    if callable(name):  # used without its name; add() words the remedy
        register(name)
    return register


def register_feature(
    name: str, *, gives: str = "any", replace: bool = False
) -> Callable[[Target], Target]:
    """Registers a function from a `Walk` to its template. Keyword defaults become options."""
    return _decorator(FEATURES, name, "any", gives, replace)


def register_transform(
    name: str, *, takes: str = "any", gives: str | None = None, replace: bool = False
) -> Callable[[Target], Target]:
    """Registers a function of one template, or a class with `fit` and `transform`."""
    return _decorator(TRANSFORMS, name, takes, gives, replace)


def register_metric(
    name: str, *, takes: str = "any", replace: bool = False
) -> Callable[[Target], Target]:
    """Registers a distance between two templates, or a class with `fit`, `embed`, `compare`."""
    return _decorator(METRICS, name, takes, None, replace)


def register_method(name: str, recipe: str, summary: str = "", *, replace: bool = False) -> None:
    """Names a recipe such as ``gei/root/euclidean``."""
    METHODS.add(name, Entry(recipe, summary or recipe), replace=replace)


def register_dataset(dataset: Any, *, replace: bool = False) -> None:
    """Registers a `Dataset` under its name."""
    DATASETS.add(dataset.name, Entry(dataset, dataset.summary), replace=replace)


@functools.cache
def _load_entry_points() -> None:
    for point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        try:
            point.load()
        except ImportError as error:
            raise GerfjaxError(
                f"The installed plugin package '{point.value}' does not import: {error}. "
                "Repair or uninstall it."
            ) from error


def load_plugins(source: str | Path) -> ModuleType:
    """Runs a Python file, or imports a module, once, so that its decorators take effect."""
    path = Path(source).expanduser()
    if path.suffix != ".py":
        require(
            re.fullmatch(r"\w+", package := str(source).split(".")[0])
            and importlib.util.find_spec(package),
            f"{source}: neither a .py file nor an installed module. Check the name.",
        )
        return importlib.import_module(str(source))
    require(path.is_file(), f"{path}: no such file. Check the path.")
    name = f"gerfjax_plugin:{path.resolve()}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)  # dataclasses look it up
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
