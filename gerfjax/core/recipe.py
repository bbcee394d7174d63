"""Methods as text.

method = chain[@weight][+chain[@weight]…]
chain  = feature/transform/…/metric[/sum or /min], or a named method[/sum or /min]
plugin = name[:option=value…], with quotes around a value that holds any of these signs
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gerfjax.core.errors import GerfjaxError, require, unknown
from gerfjax.core.method import RULES, Method, chain, fuse
from gerfjax.core.options import split
from gerfjax.core.registry import FEATURES, METHODS, METRICS, TRANSFORMS
from gerfjax.core.step import Step, split_options


def parse_method(recipe: str | Method, _within: tuple[str, ...] = ()) -> Method:
    """The method that a name or a recipe stands for.

    Args:
        recipe: Such as ``best``, ``gei/sd_gerf:responses=5/euclidean`` or ``tpg@2+gei``. A `Method`
            is returned as it is.

    Examples:
        >>> gerfjax.parse_method("gabor_gei:scales=2").brief
        'gei/gabor:scales=2/2dlda'
    """
    if isinstance(recipe, Method):
        return recipe
    require(len(recipe) <= 10_000, "The recipe is over 10,000 characters long.")
    terms = [split(term, "@") for term in split(recipe, r"(?<![0-9]e)\+")]
    try:
        weights = [float("@".join(weight) or 1) for _, *weight in terms]
    except ValueError:
        raise GerfjaxError(f"{recipe}: the weight after @ must be a number above zero.") from None
    return fuse(*(_parse_term(body, _within) for body, *_ in terms), weights=weights)


def parse_methods(recipes: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Method]:
    """The methods by name, with each ``plugin.option`` set wherever that plugin is used."""
    methods = {name: parse_method(recipe) for name, recipe in recipes.items()}
    change = _setter([step for method in methods.values() for step in method.plugins], options)
    return {name: method.edit(change) for name, method in methods.items()}


def parse_feature(feature: Any, options: Mapping[str, Any]) -> Step:
    """A feature on its own, with each ``plugin.option`` set."""
    step = Step.of(FEATURES, feature)
    return _setter([step], options)(step)


def by_plugin(steps: Sequence[Step], options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """From ``plugin.option`` to the options under each of these steps' names."""
    changes: dict[str, dict[str, Any]] = {step.name: {} for step in steps}
    for key, value in options.items():
        name, dot, option = key.partition(".")
        require(dot, f"'{key}' names no plugin. Write it as plugin.option, like sd_gerf.responses.")
        if name not in changes:
            raise unknown("plugin of this run", name, changes)
        changes[name][option] = value
    return changes


def _setter(steps: Sequence[Step], options: Mapping[str, Any]) -> Callable[[Step], Step]:
    changes = by_plugin(steps, options)
    return lambda step: step.with_options(changes[step.name]) if changes[step.name] else step


def _parse_term(text: str, within: tuple[str, ...]) -> Method:
    parts = [part.strip() for part in split(text, "/")]
    rule = parts.pop() if len(parts) > 1 and parts[-1] in RULES else None
    if len(parts) == 1:
        chains = _parse_named(parts[0], within).chains
        return Method(tuple(dataclasses.replace(one, rule=rule or one.rule) for one in chains))
    last = parts[-1].split(":")[0]
    is_transform = last in TRANSFORMS.entries() and last not in METRICS.entries()
    require(
        not is_transform, f"{text} ends in a transform. End it in a metric, such as /euclidean."
    )
    return chain(*parts, rule=rule or "sum")


def _parse_named(text: str, within: tuple[str, ...]) -> Method:
    name, options = split_options(text)
    require(name not in within, f"The method '{name}' is defined in terms of itself.")
    method = parse_method(METHODS[name].target, (*within, name))
    for option, value in options.items():
        owners = {step.name for step in method.plugins if option in dict(step.options)}
        if not owners:
            known = {key for step in method.plugins for key, _ in step.options}
            raise unknown(f"option of {name}", option, known)
        cause = f"{' and '.join(sorted(owners))} each have an option '{option}'"
        require(len(owners) == 1, f"{cause}. Say which, with --set={min(owners)}.{option}={value}.")
        method = method.edit(_setter(method.plugins, {f"{owners.pop()}.{option}": value}))
    return method
