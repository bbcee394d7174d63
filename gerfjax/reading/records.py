"""Walks that are already in memory: arrays, or the examples of a TFDS source."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gerfjax.errors import require, unknown
from gerfjax.reading import images
from gerfjax.reading.manifest import ROLES
from gerfjax.walk import Clip, Label, Recording, Walk

Record = Mapping[str, Any]


def from_arrays(
    walks: Iterable[Any], subjects: Iterable[Any], **columns: Iterable[Any]
) -> list[Record]:
    """Records for `evaluate` and `fit`, from GEIs (rows, columns) or masks (frames, rows, columns).

    A walk may also be a `Clip` or a `Walk`.

    Further columns, such as ``role`` or ``fps``, have a value for each walk.
    """
    table = {"walks": list(walks), "subject": list(subjects)} | {
        k: list(v) for k, v in columns.items()
    }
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
        require(
            isinstance(record, Mapping)
            and "subject" in record
            and record.keys() & {"frames", "gei"},
            f"Record {index} must be a dict with 'subject', and 'frames' or 'gei'. "
            "gerfjax.from_arrays makes them from arrays.",
        )
        fields = {"walk": index} | dict(record)
        label = Label(*(_text(fields.get(field, "")) for field in Label._fields))
        if label.role and label.role not in ROLES:
            raise unknown("role", label.role, ROLES)
        recordings.append(Recording(label, f"record {index}", functools.partial(load, index)))
    return recordings


def load_record(record: Record, fps: float) -> Clip | Walk:
    """A record with a `period` is a prepared walk, whose frames are aligned already."""
    if isinstance(ready := record.get("frames"), Clip | Walk):
        return ready
    if "frames" not in record:
        clip = images.energy_clip(np.asarray(record["gei"]))
        return dataclasses.replace(clip, short=bool(record.get("short", False)))
    frames, fps = np.asarray(record["frames"]), float(record.get("fps", fps))
    if "period" not in record:
        return images.array_clip(frames, fps)
    numbers: Sequence[int] = record.get("numbers", range(len(frames)))
    return Walk(frames, np.asarray(numbers), fps, float(record["period"]) or None)


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
