"""One path through a chain, with a state for each step."""

import dataclasses
from typing import Any

import jax
import numpy as np

from gerfjax.core.arrays import Distances
from gerfjax.core.errors import require
from gerfjax.core.step import Step


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Channel:
    """A pytree whose steps are static and whose states are its leaves."""

    steps: tuple[Step, ...] = dataclasses.field(default=(), metadata={"static": True})
    states: tuple[Any, ...] = ()  # None for a step that learns nothing
    unit: Any = None  # its usual distance, by which it is weighed against other channels
    is_adapted: bool = dataclasses.field(default=False, metadata={"static": True})  # to a gallery

    def __str__(self) -> str:
        return "/".join(step.name for step in self.steps)

    def then(self, step: Step, state: Any) -> "Channel":
        """This channel with one more step."""
        return Channel((*self.steps, step), (*self.states, state))

    def part(self, steps: slice) -> "Channel":
        """Some of its steps."""
        return Channel(self.steps[steps], self.states[steps])

    def apply(self, template: Any) -> Any:
        """One template after every step."""
        for step, state in zip(self.steps, self.states, strict=True):
            template = step.apply(state, template)
        return template

    def compare(self, probes: Any, gallery: Any) -> Distances:
        """The last step's distances between two stacks of this channel's embeddings."""
        return self.steps[-1].compare(self.states[-1], probes, gallery)

    def check_finite(self, values: Any) -> None:
        """Stops if anything that this channel led to is NaN or infinite."""
        require(
            all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(values)),
            f"{self} gave NaN or infinity. Look for a root or logarithm of a negative number, or "
            "a division by zero; templates hold zeros.",
        )
