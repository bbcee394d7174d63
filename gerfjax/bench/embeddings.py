"""Embeddings from elsewhere, as a feature whose templates are given."""

import dataclasses
import hashlib
from typing import Any, NamedTuple

import numpy as np

from gerfjax.bench.labelled import Labelled
from gerfjax.core.channel import Channel
from gerfjax.core.errors import require
from gerfjax.core.method import RULES, Method, chain
from gerfjax.core.options import split
from gerfjax.core.registry import Entry
from gerfjax.core.step import Step
from gerfjax.core.table import Table
from gerfjax.core.walk import Label, Rows
from gerfjax.pipeline.model import Model
from gerfjax.runtime.store import Store

CHANNELS = "channels"  # an array that names the rule by which the first axis is fused


def embeddings(walk: Any) -> Any:
    """Stands for another program's model, and is never called."""


class _OneChannel:
    def transform(self, index: Any, embedding: Any) -> Any:
        return embedding[index]


class Embeddings(NamedTuple):
    """One file of them."""

    file: Labelled
    values: np.ndarray
    labels: list[Label]
    method: Method

    @classmethod
    def read(cls, source: Any, name: str, distance: str | None) -> "Embeddings":
        """`distance` is a metric, after any transforms, as a recipe writes them."""
        file = Labelled.read(source, name)
        is_extracted = "embeddings" not in file.arrays and "templates" in file.arrays
        values = file.numbers("templates" if is_extracted else "embeddings")
        labels = file.labels(len(values))
        is_broken = ~np.isfinite(values).reshape(len(values), -1).all(1)
        file.require_finite(is_broken, labels)
        method = chain(embeddings, *split(distance or "euclidean", "/"))
        feature = Step("feature", "embeddings", Entry(embeddings, ""), (("name", name),))
        own = dataclasses.replace(method.chains[0], feature=feature)
        return cls(file, values, labels, Method((own,)))

    @property
    def in_channels(self) -> Model | None:
        """If they came from a method of several channels, the model that fuses those again."""
        if CHANNELS not in self.file.arrays or self.method.learns:
            return None
        (own,), rule = self.method.chains, str(self.file.arrays[CHANNELS])
        require(rule in RULES, f"{self.file.where}: '{CHANNELS}' must be sum or min.")
        steps = Step("transform", "channel", Entry(_OneChannel, "")), *own.steps
        rest = [None] * len(own.steps)
        channels = (Channel(steps, (np.int32(at), *rest)) for at in range(self.values.shape[1]))
        return Model(
            Method((dataclasses.replace(own, steps=steps, rule=rule),)), (tuple(channels),)
        )

    def column(self, walks: Table, needed: Rows) -> Store:
        """A row for each of a run's walks. It stops if one of those `needed` is missing."""
        places = self.file.places(self.labels, walks)
        is_missing = (places < 0) & ~self.file.unusable(walks)
        self.file.require_all(walks, needed[is_missing[needed]], self.labels)
        store = Store(walks.walk_count, hashlib.sha256())
        for row in np.flatnonzero(places >= 0).tolist():
            store[row] = self.values[places[row]]
        return store
