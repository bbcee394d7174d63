"""Config files: Python with `get_config()`, or the JSON that a run leaves behind."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gerfjax.core.errors import require
from gerfjax.core.registry import FEATURES, METRICS, SEGMENTERS, TRANSFORMS, load_plugins
from gerfjax.reading.text import read_json
from gerfjax.settings import Settings

RECORD = "resolved"  # the part of a saved config that describes the run and sets nothing


def resolve(config: str | Path | None = None, **values: Any) -> Settings:
    """The settings of `config` with `values` on top, and with their plugins loaded."""
    base = _read(Path(config).expanduser()) if config else {}
    given = {name: value for name, value in values.items() if value is not None}
    below, above = Settings.of(**base), Settings.of(**given)
    merged = {"set": {**below.set, **above.set}, "plugins": (*below.plugins, *above.plugins)}
    settings = Settings.of(**base | given | merged)
    for plugin in settings.plugins:
        load_plugins(plugin)
    if isinstance(settings.segmenter, str):  # a wrong name fails now, even if no video follows
        SEGMENTERS[settings.segmenter.partition(":")[0].strip()]
    if "methods" in given and below.set:
        unused = _unused_options(below.set, settings.methods.values()) - above.set.keys()
        options = {key: value for key, value in settings.set.items() if key not in unused}
        settings = dataclasses.replace(settings, set=options)
    return settings


def _unused_options(options: Iterable[str], methods: Iterable[Any]) -> set[str]:
    """Those for plugins that exist, but that none of the methods uses."""
    from gerfjax.core.recipe import parse_method  # it brings JAX

    used = {step.name for text in methods for step in parse_method(text).plugins}
    known = {name for kind in (FEATURES, TRANSFORMS, METRICS) for name in kind.entries()}
    return {key for key in options if key.partition(".")[0] in known - used}


def _read(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".json":
        content = read_json(path)
        require(isinstance(content, dict), f"{path} must hold one JSON object of settings.")
        return {name: value for name, value in content.items() if name != RECORD}
    require(path.suffix == ".py", f"{path}: a config is a .py or a .json file.")
    module = load_plugins(path)
    require(hasattr(module, "get_config"), f"{path} needs a get_config() that returns a dict.")
    content = dict(module.get_config())
    plugins = Settings.of(plugins=content.get("plugins")).plugins
    files = {name: path.parent / name for name in plugins}
    beside = [str(file) if file.is_file() else name for name, file in files.items()]
    return content | {"plugins": [str(path), *beside]}
