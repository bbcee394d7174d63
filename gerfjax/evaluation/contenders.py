"""What the harness judges: a method to fit, a model that is fitted, or distances as they are."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Bool, Float

from gerfjax import scoring
from gerfjax.core.grid import Grid
from gerfjax.core.method import Method
from gerfjax.core.step import Step
from gerfjax.core.table import Table
from gerfjax.core.walk import Rows
from gerfjax.pipeline.extraction import trainable, usable
from gerfjax.pipeline.fitting import fit_method
from gerfjax.pipeline.model import Model
from gerfjax.pipeline.tuning import Point, tune
from gerfjax.protocols.plan import Round

Blocks = Iterator[list[Float[np.ndarray, "_block _gallery"]]]


@runtime_checkable
class Scorer(Protocol):
    """A contender that is ready for one round."""

    @property
    def recipe(self) -> str:
        """What the run records of it."""

    def usable(self, templates: Table) -> Bool[np.ndarray, " walks"]:
        """Which walks it can score."""

    def blocks(self, templates: Table, probes: Rows, galleries: Sequence[Rows]) -> Blocks:
        """Distances to each gallery, for one block of the probes after another."""


class Fitted(NamedTuple):
    """A model as a scorer."""

    model: Model
    sweep: Sequence[Point] = ()

    @property
    def recipe(self) -> str:
        """With every option."""
        return str(self.model.method)

    def usable(self, templates: Table) -> Bool[np.ndarray, " walks"]:
        """Those with a template of each of its features."""
        return usable(templates, self.model.method.features)

    def blocks(self, templates: Table, probes: Rows, galleries: Sequence[Rows]) -> Blocks:
        """Channels are z-normalised over each gallery."""
        embedded = scoring.embedded(self.model, templates)
        sides = embedded.take(probes), [*map(embedded.take, galleries)]
        return scoring.score(self.model, *sides, crowd=scoring.GALLERY)


class Unfitted(NamedTuple):
    """A method, with what to sweep."""

    method: Method
    grid: Grid
    seed: int
    checkpoints: Path | None = None

    @property
    def features(self) -> list[Step]:
        """That any of its settings needs."""
        return self.grid.features(self.method)

    def fitted(self, templates: Table, round_: Round) -> Fitted:
        """On the round's training walks, and nothing else."""
        training = trainable(templates, self.features, round_.train)
        method, sweep = tune(self.method, training, self.seed, self.grid, self.checkpoints)
        return Fitted(fit_method(method, training, self.seed, self.checkpoints), sweep)


Contender = Unfitted | Scorer
