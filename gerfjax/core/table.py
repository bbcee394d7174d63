"""The table of labelled walks that passes from each stage to the next."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Int, Shaped

from gerfjax.core.arrays import Array
from gerfjax.core.walk import Recording


class Frames(NamedTuple):
    """A template with a row for each frame, so that every walk keeps its own length.

    A feature returns `Frames.of(values)`. Later steps get it padded with zeros to a length that
    many walks share, so that nothing compiles again for each length.

    Attributes:
        values: An array whose first axis is time.
        valid: False for the padding.

    Examples:
        >>> def widths(walk):
        ...     return gerfjax.Frames.of(walk.frames.mean(2) / 255)
        >>> def mean_widths(frames):
        ...     return frames.values.sum(0) / frames.valid.sum()
        >>> method = gerfjax.chain(widths, mean_widths, "euclidean")
        >>> gerfjax.evaluate(dataset="synthetic", subjects=3, methods=method).records[0]["probes"]
        2
    """

    values: Shaped[Array, "..."]
    valid: Bool[Array, "..."]

    @classmethod
    def of(cls, values: Shaped[Array, "frames ..."]) -> "Frames":
        """One walk's, with no padding."""
        return cls(values, np.ones(len(values), bool))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Table:
    """A row for each walk: open columns of labels, and data that is read by index.

    Attributes:
        labels: An array for each column, such as `subject`, `walk`, `view` or `camera`.
        data: A pytree of whatever gives its rows by index: arrays, stores on disk, or columns
            that are computed as they are read.
        rows: Which rows of `data` these are. None is all of them, in order.

    Examples:
        >>> table = gerfjax.Table({"subject": np.array(["a", "b", "b"])}, {"x": np.arange(3)})
        >>> table.take(table.labels["subject"] == "b").read()
        {'x': array([1, 2])}
    """

    labels: Mapping[str, Any]
    data: Any
    rows: Any = None

    @classmethod
    def of_recordings(cls, recordings: Sequence[Recording] | np.ndarray) -> "Table":
        """Walks that are found but not yet read. A label that a walk lacks is blank."""
        found = [one.label.columns for one in recordings]
        names = dict.fromkeys(name for labels in found for name in labels)
        columns = {name: np.array([labels.get(name, "") for labels in found]) for name in names}
        return cls(columns, np.fromiter(recordings, object, len(recordings)))

    @property
    def subjects(self) -> Any:
        """The column `subject`."""
        return self.labels["subject"]

    @property
    def walk_count(self) -> int:
        """The number of rows."""
        return len(self.subjects)

    def take(self, chosen: Any) -> "Table":
        """Some rows, by a slice, a mask or indices. No data is read or copied."""
        rows = range(self.walk_count) if self.rows is None else self.rows
        rows = rows[chosen] if isinstance(chosen, slice) else np.asarray(rows)[chosen]
        labels = {name: column[chosen] for name, column in self.labels.items()}
        return dataclasses.replace(self, labels=labels, rows=rows)

    def with_data(self, data: Any) -> "Table":
        """The same rows of other data, such as one branch of this table's."""
        return dataclasses.replace(self, data=data)

    def join(self, other: "Table") -> "Table":
        """Both tables' rows, in memory."""
        both = ((table.labels, table.read()) for table in (self, other))
        return type(self)(*jax.tree.map(lambda *parts: np.concatenate(parts), *both))

    def read(self) -> Any:
        """The data of these rows. Consecutive rows of an array are a view of it."""
        rows = range(self.walk_count) if self.rows is None else self.rows
        index = slice(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
        return read_rows(self.data, index)

    def spread(self, most: int) -> Int[np.ndarray, " chosen"]:
        """Up to `most` rows: a random walk of each subject, then a second of each, and so on."""
        rng = np.random.default_rng(0)
        shuffled = rng.permutation(self.walk_count)
        order = shuffled[np.argsort(self.subjects[shuffled], kind="stable")]
        subjects = self.subjects[order]
        turns = np.arange(len(order)) - np.searchsorted(subjects, subjects)
        return np.sort(order[np.argsort(turns + rng.random(len(order)))[:most]])


def read_rows(data: Any, rows: int | slice | Int[np.ndarray, " rows"]) -> Any:
    """Those rows of every column in a pytree."""
    return jax.tree.map(lambda column: column[rows], data)


def numbered_labels(column: np.ndarray) -> Int[np.ndarray, " walks"]:
    """Each label's place among the distinct ones, in sorted order."""
    return np.unique(column, return_inverse=True)[1]
