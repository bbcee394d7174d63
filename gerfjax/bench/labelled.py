"""Arrays with a label for each walk in an .npz: read from anyone, and matched to a run's walks."""

import collections
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from gerfjax.core.errors import GerfjaxError, first_few, require
from gerfjax.core.table import Table
from gerfjax.core.walk import Label, Rows

FIELDS = ("subject", "walk", "view")
MAX_BYTES = 16 << 30  # unpacked
UNUSABLE = "unusable"  # the labels of walks that their method could not describe, a row for each


def label_arrays(walks: Table, prefix: str = "") -> dict[str, np.ndarray]:
    """`subjects`, `walks` and `views`, as every file of ours has them."""
    return {f"{prefix}{field}s": walks.labels[field] for field in FIELDS}


def unusable_array(walks: Table) -> dict[str, np.ndarray]:
    """So that whoever reads the file knows these from walks that were forgotten."""
    return {UNUSABLE: np.column_stack([walks.labels[field] for field in FIELDS])}


class Labelled(NamedTuple):
    """One outside file's arrays."""

    where: str
    arrays: Mapping[str, Any]

    @classmethod
    def read(cls, source: Any, name: str) -> "Labelled":
        """From a path, or from a dict of arrays."""
        if isinstance(source, Mapping):
            return cls(name, {key: np.asarray(array) for key, array in source.items()})
        path = Path(source).expanduser()
        require(path.is_file(), f"{path}: no such file. Check the path.")
        try:
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            require(size <= MAX_BYTES, f"{path} unpacks to over {MAX_BYTES >> 30} GB. Split it.")
            with np.load(path, allow_pickle=False) as file:
                return cls(str(path), {key: np.asarray(file[key]) for key in file})
        except GerfjaxError:
            raise
        except Exception as error:  # of zipfile, zlib or NumPy
            has_objects = "allow_pickle" in str(error)
            cause = "holds Python objects" if has_objects else "is no whole .npz file"
            remedy = "Write it with numpy.savez, from arrays of numbers or of str."
            raise GerfjaxError(f"{path} {cause}. {remedy}") from error

    def array(self, name: str) -> np.ndarray:
        """One that must be there."""
        has = f"it has {first_few(self.arrays, 10) or 'none'}"
        require(name in self.arrays, f"{self.where} needs an array named '{name}'; {has}.")
        return self.arrays[name]

    def numbers(self, name: str) -> np.ndarray:
        """An array with at least a row and a column, in float32."""
        array = self.array(name)
        require(array.dtype.kind in "buif", f"{self.where}: '{name}' must hold numbers.")
        shape = f"'{name}' has the shape {array.shape}"
        require(array.ndim > 1 and array.size, f"{self.where}: {shape}. Give a row for each walk.")
        with np.errstate(over="ignore"):
            return array.astype(np.float32, copy=False)

    def labels(self, count: int, prefix: str = "") -> list[Label]:
        """One for each of so many rows or columns. Data without views needs none."""
        columns = []
        for name in (f"{prefix}{field}s" for field in FIELDS):
            is_spared = name.endswith("views") and name not in self.arrays
            column = np.full(count, "") if is_spared else self.array(name)
            shapes = (
                f"'{name}' has the shape {column.shape}, where the numbers are for {count} walks"
            )
            is_fit = column.size == count == max(column.shape, default=0)
            require(is_fit, f"{self.where}: {shapes}. Give one label for each.")
            columns.append(map(_text, column.ravel().tolist()))
        return [*map(Label, *columns)]

    def places(self, labels: Sequence[Label], walks: Table) -> Int[np.ndarray, " walks"]:
        """Where each of a run's walks is among the labels; -1 if it is not."""
        ours = [one.label[:3] for one in walks.data]
        is_loose = len({*map(_loosely, ours)}) == len(ours)
        keys = [_loosely(label[:3]) if is_loose else label[:3] for label in labels]
        counts = collections.Counter(keys)
        twice = dict.fromkeys(
            str(one) for one, key in zip(labels, keys, strict=True) if counts[key] > 1
        )
        remedy = "Give each walk once, with its own subject, walk and view."
        require(not twice, f"{self.where} has repeated walks: {first_few(twice, 3)}. {remedy}")
        place = {key: at for at, key in enumerate(keys)}
        return np.array([place.get(_loosely(key) if is_loose else key, -1) for key in ours])

    def unusable(self, walks: Table) -> Bool[np.ndarray, " walks"]:
        """Which of a run's walks the file says that its method could not describe."""
        listed = np.asarray(self.arrays.get(UNUSABLE, ()))
        require(listed.size % 3 == 0, f"{self.where}: give '{UNUSABLE}' three labels a row.")
        columns = (map(_text, column) for column in listed.reshape(-1, 3).T.tolist())
        return self.places([*{*map(Label, *columns)}], walks) >= 0

    def require_finite(self, is_broken: Bool[np.ndarray, " rows"], labels: Sequence[Label]) -> None:
        """Stops at rows with NaN or infinity, and names their walks."""
        broken = first_few((labels[row] for row in np.flatnonzero(is_broken).tolist()), 3)
        remedy = "Check the model that made them."
        require(not broken, f"{self.where} has NaN or infinity for {broken}. {remedy}")

    def require_all(self, walks: Table, missing: Rows, labels: Sequence[Label]) -> None:
        """Stops at walks that the run needs and that are not there."""
        names = first_few((walks.data[row].label for row in missing), 3)
        lacking = f"{len(missing)} walks are missing: {names}"
        remedy = f"Add them, named as the data names them, or list them in '{UNUSABLE}'."
        require(not len(missing), f"{self.where}: {lacking}. Its first is {labels[0]}. {remedy}")


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _loosely(names: Sequence[Any]) -> tuple[str, ...]:
    """Whatever the letter case, and with 90 for 090."""
    return tuple(re.sub(r"^0+(?=\d+$)", "", name.strip().casefold()) for name in names)
