"""Walks that are already in memory: arrays, or the examples of a TFDS source."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gerfjax.core.errors import require, unknown
from gerfjax.core.walk import LABELS, ROLES, Clip, Label, Recording, Walk
from gerfjax.reading.energies import energy_clip
from gerfjax.reading.stacks import array_clip

Record = Mapping[str, Any]
CONTENT = ("frames", "gei", "numbers", "fps", "period", "short")  # any other field is a label


def from_arrays(
    walks: Iterable[Any], subjects: Iterable[Any], **columns: Iterable[Any]
) -> list[Record]:
    """Records to pass as `data`, from walks that are in memory.

    Args:
        walks: Each a GEI (rows, columns), masks (frames, rows, columns), a `Clip` or a `Walk`.
        subjects: Whose each is.
        **columns: A value for each walk, such as `role`, `fps`, `view` or a label of your own.

    Examples:
        >>> sorted(gerfjax.from_arrays(geis, subjects, view=["090"] * 12)[0])
        ['gei', 'subject', 'view']
    """
    table = {"walks": list(walks), "subject": list(subjects)}
    table |= {name: list(column) for name, column in columns.items()}
    lengths = {name: len(column) for name, column in table.items()}
    require(len(set(lengths.values())) == 1, f"Give one value for each walk, not {lengths}.")
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    return [
        {"gei" if np.ndim(row["walks"]) == 2 else "frames": row.pop("walks"), **row} for row in rows
    ]


def read_records(records: Iterable[Record], fps: float) -> list[Recording]:
    """A source with random access is read again walk by walk, and so is never all in memory."""
    source: Any = records if hasattr(records, "__getitem__") else list(records)

    def load(index: int) -> Clip | Walk:
        return load_record(source[index], fps)

    recordings = []
    for index in range(len(source)):
        record = source[index]
        is_labelled = isinstance(record, Mapping) and "subject" in record
        require(
            is_labelled and record.keys() & {"frames", "gei"},
            f"Record {index} must be a dict with 'subject', and 'frames' or 'gei'. "
            "gerfjax.from_arrays makes them from arrays.",
        )
        fields = {"walk": index} | dict(record)
        names = [name for name in fields if name not in (*LABELS, *CONTENT)]
        further = tuple((name, _text(fields[name])) for name in names if np.isscalar(fields[name]))
        label = Label(*(_text(fields.get(name, "")) for name in LABELS), further=further)  # type: ignore[arg-type, misc]
        if label.role and label.role not in ROLES:
            raise unknown("role", label.role, ROLES)
        recordings.append(Recording(label, f"record {index}", functools.partial(load, index)))
    return recordings


def load_record(record: Record, fps: float) -> Clip | Walk:
    """A record with a `period` is a prepared walk, whose frames are aligned already."""
    if isinstance(ready := record.get("frames"), Clip | Walk):
        return ready
    if "frames" not in record:
        clip = energy_clip(np.asarray(record["gei"]), is_declared=True)
        return dataclasses.replace(clip, short=bool(record.get("short", False)))
    frames, fps = np.asarray(record["frames"]), float(record.get("fps", fps))
    if "period" not in record:
        return array_clip(frames, fps)
    numbers: Sequence[int] = record.get("numbers", range(len(frames)))
    return Walk(frames, np.asarray(numbers), fps, float(record["period"]) or None)


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
