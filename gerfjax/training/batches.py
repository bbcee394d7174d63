"""The table of training walks, as `fit` sees it."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.arrays import ON_ONE_CORE, Array
from gerfjax.core.channel import Channel
from gerfjax.core.progress import track
from gerfjax.core.step import full_precision
from gerfjax.core.table import Table, numbered_labels, read_rows
from gerfjax.runtime import devices
from gerfjax.runtime.computed import Computed, row_shapes


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Batch(Table):
    """All the walks of some subjects. Labels are numbers, counted across the training set.

    It unpacks as `templates, subjects`. Under `Batches.sum` it is padded to the shape that all
    share, and `valid` tells the walks from the padding.
    """

    slots: Any = None  # (walks, subjects): 1 where a walk is of this batch's so-manieth subject

    def __iter__(self) -> Iterator[Any]:
        return iter((self.templates, self.subjects))

    @property
    def templates(self) -> Any:
        """The data, with walks along the first axis."""
        return self.data

    @property
    def members(self) -> Float[Array, "subjects walks"]:
        """1 where a walk belongs to a subject. Padding is all zeros in both directions."""
        return self.slots.T

    @property
    def valid(self) -> Float[Array, " walks"]:
        """1 for a walk and 0 for padding."""
        return self.slots.sum(1)


@dataclasses.dataclass(frozen=True)
class Batches(Table):
    """The training walks, in batches of whole subjects. It can be gone through many times.

    Iterating gives `templates, subjects`. `sum` is quicker, and uses every device. `labels` has
    `subject`, as numbers from 0, and the columns that the plugin declares.

    Examples:
        >>> batches = gerfjax.Batches.of(geis, subjects)
        >>> sum(len(templates) for templates, _ in batches) == batches.walk_count
        True
        >>> total = batches.sum(lambda batch: jnp.tensordot(batch.valid, batch.templates, 1))
        >>> np.allclose(total, geis.sum(0), atol=1e-4)
        True
    """

    channel: Channel = dataclasses.field(default_factory=Channel)  # that `data` has been through
    checkpoints: Path | None = None  # a folder of its own, for a plugin that `wants_checkpoints`

    @classmethod
    def of(cls, templates: Any, subjects: Iterable[Any], **labels: Any) -> "Batches":
        """From an array of templates, whose they are, and any other columns."""
        columns = {name: np.asarray(column) for name, column in labels.items()}
        return cls.after(Channel(), Table(columns | {"subject": np.array([*subjects])}, templates))

    @classmethod
    def after(cls, channel: Channel, table: Table) -> "Batches":
        """A table's walks as a channel's next step will see them."""
        table = table.take(np.argsort(table.subjects, kind="stable"))
        labels = {**table.labels, "subject": numbered_labels(table.subjects)}
        data = Computed(channel, table.data, keep=True) if channel.steps else table.data
        return cls(labels, data, table.rows, channel)

    @property
    def subject_count(self) -> int:
        """The number of training subjects."""
        return int(self.subjects[-1]) + 1

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one template, if that is an array."""
        return row_shapes(self.data, self.rows[0]).shape

    @functools.cached_property
    def _groups(self) -> list[Int[np.ndarray, " _walks"]]:
        """The walks of each batch: as many whole subjects as one device takes at a time."""
        counts, cuts, filled = np.bincount(self.subjects), [], 0
        for start, count in zip(np.cumsum(counts) - counts, counts, strict=True):
            if filled and filled + count > devices.walks_per_device():
                cuts.append(start)
                filled = 0
            filled += count
        return np.split(np.arange(self.walk_count), cuts)

    @functools.cached_property
    def _numbers(self) -> dict[str, Int[np.ndarray, " walks"]]:
        return {name: numbered_labels(column) for name, column in self.labels.items()}

    @functools.cached_property
    def _most(self) -> tuple[int, int]:
        """The most walks, and the most subjects, in any batch."""
        sizes = [(len(group), np.ptp(self.subjects[group]) + 1) for group in self._groups]
        return tuple(np.max(sizes, 0).tolist())

    def _padded(self, turn: int) -> Batch:
        """One batch for each device, side by side, with the last turn's filled up by repeats."""
        count, (size, subjects) = devices.mesh().size, self._most
        groups = self._groups[turn * count :][:count]
        walks = np.resize([np.resize(group, size) for group in groups], count * size)
        slots = np.zeros((count, size, subjects), np.float32)
        for own, group in zip(slots, groups, strict=False):
            own[np.arange(len(group)), self.subjects[group] - self.subjects[group[0]]] = 1
        data = read_rows(self.data, self.rows[walks])
        return Batch(read_rows(self._numbers, walks), data, None, slots.reshape(-1, subjects))

    def __len__(self) -> int:
        return len(self._groups)

    def _on_host(self, index: int) -> Any:
        turn, device = divmod(range(len(self))[index], devices.mesh().size)
        start = device * self._most[0]
        own = slice(start, start + len(self._groups[index]))
        batch = read_rows(devices.fetch(self._padded(turn)), own)
        self.channel.check_finite(batch.data)
        return batch

    def __getitem__(self, index: int) -> Batch:
        batch = self._on_host(index)
        return batch.with_data(jax.device_put(batch.data))

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(len(self)))

    def sample(self, most: int) -> Table:
        """In memory: all the walks or, past about `most`, an even share of the batches."""
        chosen = range(0, len(self), -(-self.walk_count // most))
        read = track(devices.map_programs(self._on_host, chosen), "Fitting", len(chosen))
        parts = ((batch.labels, batch.data) for batch in read)
        return Table(*jax.tree.map(lambda *each: np.concatenate(each), *parts))

    def each(self, function: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        """`function(batch, *arguments)` for every padded batch in turn: jitted, and as NumPy.

        Whatever is no array among the arguments is static.
        """
        leaves, structure = jax.tree.flatten((function, arguments))
        arrays = devices.replicate([leaf if isinstance(leaf, Array) else None for leaf in leaves])
        static = tuple(None if isinstance(leaf, Array) else leaf for leaf in leaves)

        def run(turn: int) -> Any:
            batch = devices.spread(self._padded(turn))
            return devices.fetch(_on_each_batch(structure, static, batch, arrays))

        count = devices.mesh().size
        turns = devices.map_programs(run, range(-(-len(self) // count)))
        parts = (read_rows(stacked, device) for stacked in turns for device in range(count))
        return track(itertools.islice(parts, len(self)), "Fitting", len(self))

    def sum(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The sum of `each`, kept in float64 so that its error does not grow with the data."""
        parts = self.each(function, *arguments)
        total = jax.tree.map(lambda part: np.array(part, np.float64), next(parts))
        for part in parts:
            jax.tree.map(lambda whole, term: np.add(whole, term, out=whole), total, part)
        self.channel.check_finite(total)
        return total


@functools.partial(jax.jit, static_argnums=(0, 1), compiler_options=ON_ONE_CORE)
def _on_each_batch(structure: Any, static: tuple[Any, ...], batches: Batch, arrays: list) -> Any:
    def on_one_device(batch: Batch, arrays: list) -> Any:
        pairs = zip(arrays, static, strict=True)
        leaves = (array if fixed is None else fixed for array, fixed in pairs)
        function, arguments = jax.tree.unflatten(structure, leaves)
        with full_precision():
            result = function(batch, *arguments)
        return jax.tree.map(lambda part: jax.numpy.asarray(part)[None], result)

    return devices.on_each_device(on_one_device, batches, arrays)
