"""Names for plugins, methods and datasets, and the loading of other people's."""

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

from gerfjax.core.errors import GerfjaxError, require, unknown

Target = TypeVar("Target")
ENTRY_POINT_GROUP = "gerfjax.plugins"


class Entry(NamedTuple):
    """What a name stands for, with the kinds of template that a plugin takes and gives."""

    target: Any
    summary: str
    takes: str = "any"
    gives: str | None = None  # None: the kind of template that it was given

    @property
    def is_built_in(self) -> bool:
        """Whether gerfjax itself defines the plugin."""
        return (self.target.__module__ or "").startswith("gerfjax.")


class Registry:
    """The entries of one kind. Built-in and installed ones are loaded at the first look-up."""

    def __init__(self, kind: str, builtins: str | None = "gerfjax.methods") -> None:
        self.kind = kind
        self._builtins = builtins
        self._entries: dict[str, Entry] = {}

    def add(self, name: str, entry: Entry, *, replace: bool = False) -> None:
        """Registers an entry under a name that is still free."""
        require(
            isinstance(name, str) and re.fullmatch(r"\w+", name),
            f"A {self.kind} needs a name of letters, digits and underscores, not {name!r}. "
            f'Write register_{self.kind}("my_name").',
        )
        if self.kind == "method" or not entry.is_built_in:
            self._load_builtins()  # so that a clash is reported in the newcomer's code
        taken = f"A {self.kind} named '{name}' is already registered. Choose another name"
        require(replace or name not in self._entries, f"{taken}, or pass replace=True.")
        self._entries[name] = entry

    def entries(self) -> dict[str, Entry]:
        """Every entry by its name, built-in and installed ones included."""
        self._load_builtins()
        _load_entry_points()
        return self._entries

    def __getitem__(self, name: str) -> Entry:
        if name not in self.entries():
            raise unknown(self.kind, name, self._entries)
        return self._entries[name]

    def find(self, target: Any) -> tuple[str, Entry]:
        """The name and entry of a function or class; its own name, if it is not registered."""
        registered = (pair for pair in self._entries.items() if pair[1].target is target)
        return next(registered, (target.__name__, Entry(target, "")))

    def _load_builtins(self) -> None:
        if self._builtins:
            importlib.import_module(self._builtins)


FEATURES = Registry("feature")
TRANSFORMS = Registry("transform")
METRICS = Registry("metric")
SEGMENTERS = Registry("segmenter", builtins="gerfjax.preprocessing.segmentation")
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
    """A decorator that names a feature: a function, or a callable class, from a walk to a template.

    Args:
        name: For recipes. Keyword arguments with defaults become its options.
        gives: The kind of template, so that a senseless chain is refused.
        replace: Whether to replace a feature of that name, as in a notebook.

    Examples:
        >>> @gerfjax.register_feature("widths")
        ... def widths(walk):
        ...     return walk.frames.mean((0, 2)) / 255
        >>> gerfjax.parse_method("widths/lda").brief
        'widths/lda'
    """
    return _decorator(FEATURES, name, "any", gives, replace)


def register_transform(
    name: str, *, takes: str = "any", gives: str | None = None, replace: bool = False
) -> Callable[[Target], Target]:
    """A decorator that names a transform: a function of one template, or a `Transform` class.

    Args:
        name: For recipes. Keyword arguments with defaults become its options.
        takes: The kind of template that it needs, so that a senseless chain is refused.
        gives: The kind that it makes, if that is another.
        replace: Whether to replace a transform of that name, as in a notebook.

    Examples:
        >>> @gerfjax.register_transform("root")
        ... def root(template, *, power=0.5):
        ...     return template**power
        >>> print(gerfjax.parse_method("gei/root/euclidean").chains[0].steps[0])
        root:power=0.5
    """
    return _decorator(TRANSFORMS, name, takes, gives, replace)


def register_metric(
    name: str, *, takes: str = "any", replace: bool = False
) -> Callable[[Target], Target]:
    """A decorator that names a metric: a distance between two templates, or a `Metric` class.

    Args:
        name: For recipes. Keyword arguments with defaults become its options.
        takes: The kind of template that it needs, so that a senseless chain is refused.
        replace: Whether to replace a metric of that name, as in a notebook.

    Examples:
        >>> @gerfjax.register_metric("taxicab")
        ... def taxicab(first, second):
        ...     return jnp.abs(first - second).sum()
        >>> gerfjax.fit_model("gei/taxicab", geis, subjects).distances(geis[:1], geis[:1]).item()
        0.0
    """
    return _decorator(METRICS, name, takes, None, replace)


def register_segmenter(name: str, *, replace: bool = False) -> Callable[[Target], Target]:
    """A decorator that names a `Segmenter`: what finds the walker in a video's frames.

    Args:
        name: For `--segmenter`. Keyword arguments with defaults become its options.
        replace: Whether to replace a segmenter of that name, as in a notebook.

    Examples:
        >>> @gerfjax.register_segmenter("dark")
        ... def dark(frames, fps, *, level=100):
        ...     return (frame.max(2) < level for frame in frames)
        >>> gerfjax.write_video("ann.mp4", subject=101, seconds=3)
        >>> gerfjax.read_walk("ann.mp4", segmenter="dark:level=110").fps
        25.0
    """
    return _decorator(SEGMENTERS, name, "any", None, replace)


def register_method(name: str, recipe: Any, summary: str = "", *, replace: bool = False) -> None:
    """Gives a method a name that `--methods` and recipes can use.

    Args:
        name: Letters, digits and underscores.
        recipe: Text such as ``gei/root/euclidean``, or what `chain` or `fuse` returns.
        summary: For `gerfjax list`.
        replace: Whether to replace a method of that name, as in a notebook.

    Examples:
        >>> gerfjax.register_method("entropy_lda", gerfjax.chain("gei", "geni", "lda"))
        >>> gerfjax.parse_method("entropy_lda").brief
        'gei/geni/lda'
    """
    METHODS.add(name, Entry(recipe, summary or getattr(recipe, "brief", recipe)), replace=replace)


def register_dataset(dataset: Any, *, replace: bool = False) -> None:
    """Makes a `Dataset` known to every command, under its name.

    Args:
        dataset: Its layouts and protocols.
        replace: Whether to replace a dataset of that name, as in a notebook.

    Examples:
        >>> layout = gerfjax.Layout("person(?P<subject>[0-9]+)/(?P<walk>.+)")
        >>> gerfjax.register_dataset(gerfjax.Dataset("corridor", "Our corridor", {}, [layout]))
    """
    DATASETS.add(dataset.name, Entry(dataset, dataset.summary), replace=replace)


@functools.cache
def _load_entry_points() -> None:
    for point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        try:
            point.load()
        except ImportError as error:
            cause = f"The installed plugin package '{point.value}' does not import: {error}"
            raise GerfjaxError(f"{cause}. Repair or uninstall it.") from error


def load_plugins(source: str | Path) -> ModuleType:
    """Runs a Python file, or imports a module, once, so that its decorators take effect."""
    path = Path(source).expanduser()
    if path.suffix != ".py":
        package = str(source).split(".")[0]
        is_installed = re.fullmatch(r"\w+", package) and importlib.util.find_spec(package)
        require(
            is_installed, f"{source}: neither a .py file nor an installed module. Check the name."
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
