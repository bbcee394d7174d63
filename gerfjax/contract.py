"""What a learned plugin is given to fit on, and how it returns several channels."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import jax
import numpy as np

from gerfjax import devices
from gerfjax.progress import track

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

CACHE_BYTES = 160 << 20  # of transformed training templates, for each channel in progress


class Rows(Protocol):
    """Templates along the first axis: a NumPy array, or a store on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray: ...


class Channels:
    """Returned by a transform's `fit` to split the chain: one state for each channel."""

    def __init__(self, states: Iterable[Any]) -> None:
        self.states = tuple(states)


class Batch(NamedTuple):
    """All the walks of some subjects, who are numbered from 0 across the training set."""

    templates: Float[Array, "walks ..."]
    subjects: Int[np.ndarray, " walks"]


class Block(NamedTuple):
    """A batch padded to the shape that all share, so that a jitted sum compiles once.

    `members` is 1 where a walk belongs to a subject; padding is all zeros in both directions.
    """

    templates: Float[Array, "walks ..."]
    members: Float[Array, "subjects walks"]


@dataclasses.dataclass(frozen=True)
class Batches:
    """The training templates, grouped by subject. It can be gone through any number of times."""

    load: Callable[[int], Float[Array, "walks ..."]]  # the padded templates of one batch
    subjects: tuple[Int[np.ndarray, " walks"], ...]
    shape: tuple[int, ...]  # of one template
    check: Callable[[np.ndarray], None] = lambda values: None  # raises if they are not finite

    @classmethod
    def of(
        cls, templates: Rows, subjects: Iterable[Any], rows: Int[np.ndarray, " walks"] | None = None
    ) -> Batches:
        """Packs whole subjects into batches. `subjects` labels `rows`, by default all of them."""
        _, numbers, counts = np.unique(list(subjects), return_inverse=True, return_counts=True)
        order = np.argsort(numbers, kind="stable")
        cuts, filled = [], 0
        for start, count in zip(np.cumsum(counts) - counts, counts, strict=True):
            if filled and filled + count > devices.batch_size():
                cuts.append(start)
                filled = 0
            filled += int(count)
        groups = np.split(order if rows is None else rows[order], cuts)
        size = devices.round_up(max(map(len, groups)), devices.mesh().size)
        return cls(
            lambda index: devices.spread(
                np.asarray(templates[np.resize(groups[index], size)], np.float32)
            ),
            tuple(np.split(numbers[order], cuts)),
            tuple(templates.shape[1:]),
        )

    @property
    def walk_count(self) -> int:
        return sum(map(len, self.subjects))

    @property
    def subject_count(self) -> int:
        return int(self.subjects[-1][-1]) + 1

    def __len__(self) -> int:
        return len(self.subjects)

    def __getitem__(self, index: int) -> Batch:
        subjects = self.subjects[index]
        self.check(templates := devices.fetch(self.load(index))[: len(subjects)])
        return Batch(jax.device_put(templates), subjects)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(len(self)))

    def each(self, function: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        """`function(block, *arguments)` for every `Block` in turn, as NumPy."""
        most = max(subjects[-1] - subjects[0] + 1 for subjects in self.subjects)

        def run(index: int) -> Any:
            templates, subjects = self.load(index), self.subjects[index]
            members = np.zeros((most, len(templates)), np.float32)
            members[subjects - subjects[0], np.arange(len(subjects))] = 1
            return devices.fetch(function(Block(templates, devices.replicate(members)), *arguments))

        return track(devices.issue(run, range(len(self))), "Fitting", len(self))

    def sum(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The sum of `each`, kept in float64 so that its error does not grow with the data."""
        parts = self.each(function, *arguments)
        total = jax.tree.map(lambda part: part.astype(np.float64), next(parts))
        for part in parts:
            jax.tree.map(lambda sum_, term: np.add(sum_, term, out=sum_), total, part)
        jax.tree.map(self.check, total)
        return total

    def map(
        self,
        function: Callable[[Array], Array],
        shape: tuple[int, ...],
        check: Callable[[np.ndarray], None],
    ) -> Batches:
        """These batches after `function`: kept while they fit the cache, else computed again."""
        room = CACHE_BYTES // (4 * math.prod(shape) * max(map(len, self.subjects)))
        kept: dict[int, Array] = {}

        def load(index: int) -> Array:
            if index >= room:
                return function(self.load(index))
            if index not in kept:
                kept[index] = function(self.load(index))
            return kept[index]

        return Batches(load, self.subjects, shape, check)
