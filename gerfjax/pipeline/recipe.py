"""Methods as text.

method = chain[@weight][+chain[@weight]…]
chain  = feature/transform/…/metric[/sum or /min], or a named method[/sum or /min]
plugin = name[:option=value…]
"""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gerfjax.errors import GerfjaxError, require, unknown
from gerfjax.pipeline.step import Step
from gerfjax.registry import FEATURES, METHODS, METRICS, TRANSFORMS, Registry

RULES = ("sum", "min")
_KINDS = {
    "energy": "an image of gait energies in [0, 1]",
    "image": "one image",
    "bank": "a bank of Gabor responses",
    "stack": "a stack of images",
    "images": "one image or a stack of them",
    "energies": "gait energies in [0, 1]",
    "folded": "a folded Two-Point Gait",
    "motion": "a Two-Point Gait",
}


_ALSO = {
    "energy": ("energies", "image", "images"),
    "image": ("images",),
    "stack": ("energies", "images"),
}


@dataclasses.dataclass(frozen=True)
class Chain:
    feature: Step
    steps: tuple[Step, ...]  # the transforms, then the metric
    rule: str = "sum"  # fuses the channels
    weight: float = 1.0

    def __str__(self) -> str:
        text = "/".join([str(self.feature), *map(str, self.steps), self.rule])
        return text if self.weight == 1 else f"{text}@{self.weight}"

    @property
    def metric(self) -> Step:
        return self.steps[-1]

    def edit(self, change: Callable[[Step], Step]) -> Chain:
        steps = tuple(map(change, self.steps))
        return dataclasses.replace(self, feature=change(self.feature), steps=steps)


@dataclasses.dataclass(frozen=True)
class Method:
    """A weighted fusion of chains; most have one. Its text parses back to it."""

    chains: tuple[Chain, ...]

    def __str__(self) -> str:
        return "+".join(map(str, self.chains))

    @property
    def features(self) -> tuple[Step, ...]:
        return tuple(dict.fromkeys(chain.feature for chain in self.chains))

    @property
    def plugins(self) -> tuple[Step, ...]:
        return tuple(step for chain in self.chains for step in (chain.feature, *chain.steps))

    @property
    def learns(self) -> bool:
        return any(step.has("fit") for step in self.plugins)

    @property
    def votes(self) -> bool:
        """Votes rank the gallery, but no threshold on them means anything."""
        return any(getattr(chain.metric.plugin, "votes", False) for chain in self.chains)

    @property
    def adapts(self) -> bool:
        """Whether a metric learns from the gallery, so that a pair has no distance of its own."""
        return any(chain.metric.has("adapt") for chain in self.chains)

    def edit(self, change: Callable[[Step], Step]) -> Method:
        return Method(tuple(chain.edit(change) for chain in self.chains))


def parse_method(text: str, _within: tuple[str, ...] = ()) -> Method:
    """A named method, or a recipe such as ``gei/sd_gerf:responses=5/euclidean``."""
    require(len(text) <= 10_000, "The recipe is over 10,000 characters long.")
    chains = []
    for term in re.split(r"(?<![0-9]e)\+", text):
        body, _, weight = term.partition("@")
        scale = _weight(weight or "1", text)
        found = _parse_term([part.strip() for part in body.split("/")], _within)
        chains += [dataclasses.replace(chain, weight=chain.weight * scale) for chain in found]
    return Method(tuple(chains))


def parse_methods(texts: Sequence[str], options: Mapping[str, Any]) -> dict[str, Method]:
    """The methods by name, with each ``plugin.option`` set wherever that plugin is used."""
    require(texts, "Name at least one method. `gerfjax list` shows them.")
    methods = {text.strip(): parse_method(text) for text in texts}
    change = _setter([step for method in methods.values() for step in method.plugins], options)
    return {name: method.edit(change) for name, method in methods.items()}


def parse_feature(text: str, options: Mapping[str, Any]) -> Step:
    step = parse_step(FEATURES, text)
    return _setter([step], options)(step)


def _setter(steps: Sequence[Step], options: Mapping[str, Any]) -> Callable[[Step], Step]:
    changes: dict[str, dict[str, Any]] = {step.name: {} for step in steps}
    for key, value in options.items():
        name, dot, option = key.partition(".")
        require(dot, f"'{key}' names no plugin. Write it as plugin.option, like sd_gerf.responses.")
        if name not in changes:
            raise unknown("plugin of this run", name, changes)
        changes[name][option] = value
    return lambda step: step.with_options(changes[step.name])


def parse_step(registry: Registry, text: str) -> Step:
    name, options = _split_options(text)
    return Step.named(registry, name).with_options(options)


def _weight(text: str, recipe: str) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    require(0 < weight < math.inf, f"{recipe}: the weight after @ must be a number above zero.")
    return weight


def _split_options(text: str) -> tuple[str, dict[str, str]]:
    name, *settings = text.split(":")
    for setting in settings:
        require("=" in setting, f"{text}: write each option as :name=value.")
    return name, dict(setting.split("=", 1) for setting in settings)


def _parse_term(parts: list[str], within: tuple[str, ...]) -> tuple[Chain, ...]:
    rule = parts.pop() if len(parts) > 1 and parts[-1] in RULES else None
    if len(parts) == 1:
        chains = _parse_named(parts[0], within).chains
        return tuple(dataclasses.replace(chain, rule=rule or chain.rule) for chain in chains)
    last = parts[-1].split(":")[0]
    require(
        last in METRICS.entries() or last not in TRANSFORMS.entries(),
        f"{'/'.join(parts)} ends in a transform. End it in a metric, such as /euclidean.",
    )
    transforms = [parse_step(TRANSFORMS, part) for part in parts[1:-1]]
    steps = (*transforms, parse_step(METRICS, parts[-1]))
    chain = Chain(parse_step(FEATURES, parts[0]), steps, rule or "sum")
    _check_kinds(chain)
    return (chain,)


def _parse_named(text: str, within: tuple[str, ...]) -> Method:
    name, options = _split_options(text)
    require(name not in within, f"The method '{name}' is defined in terms of itself.")
    method = parse_method(METHODS[name].target, (*within, name))
    for option, value in options.items():
        owners = {step.name for step in method.plugins if option in dict(step.options)}
        if not owners:
            known = {key for step in method.plugins for key, _ in step.options}
            raise unknown(f"option of {name}", option, known)
        require(
            len(owners) == 1,
            f"{' and '.join(sorted(owners))} each have an option '{option}'. "
            f"Say which, with --set={min(owners)}.{option}={value}.",
        )
        method = method.edit(_setter(method.plugins, {f"{owners.pop()}.{option}": value}))
    return method


def _check_kinds(chain: Chain) -> None:
    maker, kind = chain.feature, chain.feature.entry.gives or "any"
    for step in chain.steps:
        takes = step.entry.takes
        if "any" not in (kind, takes) and takes not in (kind, *_ALSO.get(kind, ())):
            raise GerfjaxError(
                f"{step.name} cannot follow {maker.name}: it takes {_KINDS.get(takes, takes)}, and "
                f"{maker.name} gives {_KINDS.get(kind, kind)}. Change the order or leave one out."
            )
        if step.entry.gives:
            maker, kind = step, step.entry.gives
