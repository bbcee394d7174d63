"""Methods as objects: plugins in a chain, and chains fused."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from gerfjax.core.errors import GerfjaxError, require, unknown
from gerfjax.core.plugins import Adapts, Learns, Trains
from gerfjax.core.registry import FEATURES, METRICS, TRANSFORMS
from gerfjax.core.step import Step

RULES = ("sum", "min")
_KINDS = {
    "energy": "an image of gait energies in [0, 1]",
    "image": "one image",
    "bank": "a bank of Gabor responses",
    "stack": "a stack of images",
    "images": "one image or a stack of them",
    "energies": "gait energies in [0, 1]",
    "maps": "a stack of maps of the outline",
    "frames": "a walk's frames",
    "parts": "a code for each part of the body",
    "folded": "a folded Two-Point Gait",
    "motion": "a Two-Point Gait",
}
_COUNTS_AS = {
    "energy": ("energies", "image", "images"),
    "image": ("images",),
    "stack": ("energies", "images"),
}


@dataclasses.dataclass(frozen=True)
class Chain:
    """A feature, then transforms, then a metric."""

    feature: Step
    steps: tuple[Step, ...]  # the transforms, then the metric
    rule: str = "sum"  # fuses the channels
    weight: float = 1.0

    @property
    def metric(self) -> Step:
        """The last step."""
        return self.steps[-1]


@dataclasses.dataclass(frozen=True)
class Method:
    """A way to recognise walks, not yet fitted: a weighted fusion of chains, most often of one.

    `chain`, `fuse` and `parse_method` make one. Its text has every option, and parses back to it.

    Attributes:
        chains: Each with its feature, steps, rule and weight.

    Examples:
        >>> print(gerfjax.parse_method("geni"))
        gei:cycles=all/geni/euclidean/sum
    """

    chains: tuple[Chain, ...]

    def __str__(self) -> str:
        return self._text(str, "sum")

    @property
    def brief(self) -> str:
        """Its text without whatever has its default."""
        return self._text(lambda step: step.brief, "")

    def _text(self, text_of: Callable[[Step], str], sum_rule: str) -> str:
        def term(chain: Chain) -> str:
            rule = sum_rule if chain.rule == "sum" else chain.rule
            text = "/".join(filter(None, [*map(text_of, (chain.feature, *chain.steps)), rule]))
            return text if chain.weight == 1 else f"{text}@{chain.weight}"

        return "+".join(map(term, self.chains))

    @property
    def features(self) -> tuple[Step, ...]:
        """Those of its chains, each once."""
        return tuple(dict.fromkeys(chain.feature for chain in self.chains))

    @property
    def plugins(self) -> tuple[Step, ...]:
        """Every step of every chain, features included."""
        return tuple(step for chain in self.chains for step in (chain.feature, *chain.steps))

    @property
    def learns(self) -> bool:
        """Whether it needs training subjects."""
        return any(step.meets(Learns) for step in self.plugins)

    @property
    def trains(self) -> bool:
        """Whether it holds a network."""
        return any(step.meets(Trains) for step in self.plugins)

    @property
    def votes(self) -> bool:
        """Whether it counts votes, which rank the gallery but give a threshold no meaning."""
        return any(getattr(chain.metric.plugin, "votes", False) for chain in self.chains)

    @property
    def adapts(self) -> bool:
        """Whether a metric learns from the gallery, so that a pair has no distance of its own."""
        return any(chain.metric.meets(Adapts) for chain in self.chains)

    def edit(self, change: Callable[[Step], Step]) -> "Method":
        """This method with `change` applied to every step."""
        chains = (
            dataclasses.replace(one, feature=change(one.feature), steps=(*map(change, one.steps),))
            for one in self.chains
        )
        return Method(tuple(chains))


def chain(feature: Any, *steps: Any, rule: str = "sum") -> Method:
    """A method from plugins in order: a feature, any transforms, and a metric.

    Args:
        feature: Like each step, a function, a `functools.partial` of one with its options, an
            instance of a plugin class, or a registered name with any options.
        *steps: The transforms, then the metric.
        rule: How to fuse the channels that a step splits into: `sum` or `min`.

    Examples:
        >>> from gerfjax.transforms.gerf import SdGerf
        >>> method = gerfjax.chain("gei", SdGerf(responses=3), "gabor", "2dlda")
        >>> method == gerfjax.parse_method("gabor_sd_gerf:responses=3")
        True
    """
    require(steps, "A chain needs a feature and then a metric, such as 'euclidean'.")
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    transforms = (Step.of(TRANSFORMS, step) for step in steps[:-1])
    made = Chain(Step.of(FEATURES, feature), (*transforms, Step.of(METRICS, steps[-1])), rule)
    _check_kinds(made)
    return Method((made,))


def fuse(*methods: Method, weights: Sequence[float] | None = None) -> Method:
    """A method whose distance is Σ wᵢ dᵢ over several, each brought to one scale first.

    Args:
        *methods: From `chain`, `fuse` or `parse_method`.
        weights: The wᵢ, above zero. By default all are 1.

    Examples:
        >>> motion, shape = gerfjax.chain("tpg", "pair_weights"), gerfjax.chain("gei", "euclidean")
        >>> gerfjax.fuse(motion, shape, weights=(0.55, 0.45)).brief
        'tpg/pair_weights@0.55+gei/euclidean@0.45'
    """
    weights = [1.0] * len(methods) if weights is None else weights
    require(len(weights) == len(methods) > 0, "Give at least one method, and a weight for each.")
    require(all(0 < w < math.inf for w in weights), "Each weight must be a number above zero.")
    chains = (
        dataclasses.replace(one, weight=one.weight * float(weight))
        for method, weight in zip(methods, weights, strict=True)
        for one in method.chains
    )
    return Method(tuple(chains))


def _check_kinds(chain: Chain) -> None:
    maker, kind = chain.feature, chain.feature.entry.gives or "any"
    for step in chain.steps:
        takes = step.entry.takes
        if "any" not in (kind, takes) and takes not in (kind, *_COUNTS_AS.get(kind, ())):
            raise GerfjaxError(
                f"{step.name} cannot follow {maker.name}: it takes {_KINDS.get(takes, takes)}, and "
                f"{maker.name} gives {_KINDS.get(kind, kind)}. Change the order or leave one out."
            )
        if step.entry.gives:
            maker, kind = step, step.entry.gives
