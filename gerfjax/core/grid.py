"""The settings that a sweep tries: the user's values, and with `--tune` the plugins' own."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gerfjax.core.errors import require
from gerfjax.core.method import Method
from gerfjax.core.plugins import Sweeps
from gerfjax.core.recipe import by_plugin
from gerfjax.core.step import Step

MOST_POINTS = 1000


class Grid(NamedTuple):
    """For each plugin's name, the values of some of its options."""

    values: Mapping[str, Mapping[str, Sequence[Any]]] = {}
    offered: bool = False  # whether to try the grids that plugins offer too

    @classmethod
    def of(cls, sweep: Mapping[str, Any], offered: bool, methods: Iterable[Method]) -> "Grid":
        """From each ``plugin.option`` and its values, which are all checked now."""
        steps = [step for method in methods for step in method.plugins]
        count = math.prod(map(len, sweep.values()))
        require(count, "Give each option of the sweep some values, as in sd_gerf.responses=3,5,10.")
        require(count <= MOST_POINTS, f"The sweep has {count} points, over {MOST_POINTS}. Thin it.")
        grid = cls(by_plugin(steps, sweep), offered)
        for step in steps:
            grid.variants(step)
        return grid

    def variants(self, step: Step) -> list[Step]:
        """The step at each combination of the user's values; itself alone if it has none."""
        if not (own := self.values.get(step.name)):
            return [step]
        points = (dict(zip(own, point, strict=True)) for point in itertools.product(*own.values()))
        return list(dict.fromkeys(map(step.with_options, points)))

    def asks(self, step: Step) -> bool:
        """Whether the step's own grid is wanted. The user's values take its place."""
        return self.offered and step.meets(Sweeps) and not self.values.get(step.name)

    def varies(self, steps: Iterable[Step]) -> bool:
        """Whether there is anything to choose in these."""
        return any(self.values.get(step.name) or self.asks(step) for step in steps)

    def features(self, method: Method) -> list[Step]:
        """Every feature that some point of the method needs."""
        return [variant for feature in method.features for variant in self.variants(feature)]
