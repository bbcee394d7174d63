"""Datasets prepared for TFDS: aligned walks in Parquet shards, with an index beside them."""

import collections
import dataclasses
import functools
import json
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet
import tensorflow_datasets as tfds

from gerfjax.core.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.core.notes import Kind, Note
from gerfjax.core.registry import DATASETS
from gerfjax.core.walk import LABELS, Clip, Label, Recording, Size, Walk
from gerfjax.data.dataset import SILHOUETTES, Dataset
from gerfjax.preprocessing.heading import faced_left
from gerfjax.reading.layout import Found
from gerfjax.reading.records import load_record
from gerfjax.reading.text import read_json
from gerfjax.settings import DEFAULT_SIZE, Settings

FORMAT_VERSION = 2
INDEX = "walks.json"
SPLIT = "walks"  # who trains is a protocol's business, so there is one split
AGAIN = "Delete it and prepare it again."
_reading = threading.Lock()


def features(config: str) -> Any:
    """The fields of an example. Reading uses these, since TFDS imports what features.json names."""
    packed = functools.partial(tfds.features.Tensor, dtype=np.uint8, encoding="zlib")
    fields: dict[str, Any] = {name: tfds.features.Text() for name in LABELS}
    if config == SILHOUETTES:
        fields["frames"] = packed(shape=(None, None, None))
        fields["numbers"] = tfds.features.Tensor(shape=(None,), dtype=np.int64)
        return tfds.features.FeaturesDict(fields | {"fps": np.float32, "period": np.float32})
    return tfds.features.FeaturesDict(
        fields | {"gei": packed(shape=(None, None)), "short": np.bool_}
    )


def folder_of(dataset: Dataset, config: str, data_dir: str | Path | None) -> Path:
    """Where TFDS keeps one config of a dataset."""
    root = data_dir or os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"
    return Path(root).expanduser() / dataset.name / config / dataset.version


def write_index(folder: Path, size: Size, walks: list[dict[str, Any]], notes: list[Note]) -> None:
    """Labels and notes of every walk, also of those left out, which a run must still count."""
    index = {"format_version": FORMAT_VERSION, "size": size, "walks": walks, "notes": notes}
    (folder / INDEX).write_text(json.dumps(index), encoding="utf-8")


def find(dataset: Dataset, config: str | None, data_dir: str | Path | None) -> Path:
    """The folder of the named config, or of the first that is prepared."""
    configs = [config] if config else dataset.configs
    folders = [folder_of(dataset, name, data_dir) for name in configs]
    ready = [folder for folder in folders if (folder / INDEX).is_file()]
    require(
        ready,
        f"{dataset.name} is not prepared in {folders[0].parents[2]}. Give --data, "
        f"or run `gerfjax prepare` first. {dataset.instructions}",
    )
    return ready[0]


def read(folder: Path, wanted: Size | None) -> Found:
    """The walks of a prepared dataset, at the size that it was prepared with."""
    index, config = read_json(folder / INDEX), folder.parent.name
    try:
        version = index["format_version"]
        newer = f"{folder} was prepared by a newer gerfjax. Upgrade, or prepare it again."
        require(version <= FORMAT_VERSION, newer)
        shards = checked_shards(folder, index["walks"])
        recordings = []
        for entry in index["walks"]:
            load = functools.partial(_load, shards[entry["shard"]], config, version, entry)
            label = Label.of_json(entry["label"])
            recordings.append(Recording(label, str(label), load))
        if version == 1:
            first = next(at for at, entry in enumerate(index["walks"]) if entry["row"] is not None)
            size = _size_of_version_1(recordings[first].load(), folder, wanted)
        else:
            size = Settings.of(size=index["size"]).size or DEFAULT_SIZE
        notes = [_note(*note) for note in index["notes"]]
    except (KeyError, IndexError, TypeError, StopIteration) as error:
        raise GerfjaxError(f"{folder} is damaged. {AGAIN}") from error
    require(
        wanted in (None, size),
        f"{folder} was prepared at {size[0]}x{size[1]}, and resampling it would change the "
        "figures. Use that size, or prepare it again at the one you want.",
    )
    return Found(recordings, notes, size)


def _note(where: str, what: str, kind: str | bool) -> Note:
    """Version 1 said only whether a note was routine."""
    if isinstance(kind, bool):
        kind = Kind.ROUTINE if kind else Kind.DOUBT
    return Note(where, what, Kind(kind))


def _size_of_version_1(walk: Any, folder: Path, wanted: Size | None) -> Size:
    """Version 1 did not record it. Only frames that came aligned, 64 high, can be under it."""
    if isinstance(walk, Clip):
        return walk.masks[0].shape
    rows, columns = walk.frames.shape[1:]
    size = wanted or DEFAULT_SIZE
    is_drawn = not DATASETS[folder.parents[1].name].target.layouts
    came_aligned = rows == 64 and (wanted or not is_drawn)
    fits = rows <= size[0] and columns == round(rows * size[1] / size[0])
    return size if came_aligned and fits else (rows, columns)


def checked_shards(folder: Path, walks: list[dict[str, Any]]) -> list[Path]:
    """The shards, by their exact names, once each is seen to hold the rows that the index lists."""
    count, name = walks[-1]["shard"] + 1, folder.parents[1].name
    shards = [folder / f"{name}-{SPLIT}.parquet-{at:05d}-of-{count:05d}" for at in range(count)]
    listed = collections.Counter(entry["shard"] for entry in walks if entry["row"] is not None)
    try:
        stored = [pyarrow.parquet.read_metadata(shard).num_rows for shard in shards]
    except (OSError, pyarrow.ArrowException) as error:
        raise GerfjaxError(f"{folder} has a missing or damaged shard. {AGAIN}") from error
    require(
        stored == [listed[at] for at in range(count)],
        f"{folder} holds {sum(stored)} of its {listed.total()} walks: gerfjax 0.1 lost the rest "
        "as it wrote them. Delete it and prepare it again, and repeat what was measured on it.",
    )
    return shards


@functools.lru_cache(maxsize=4)
def _shard(path: Path, modified: int) -> Any:
    return pyarrow.parquet.ParquetFile(path).read().column(0)


def _load(shard: Path, config: str, version: int, entry: dict[str, Any]) -> Clip | Walk:
    if entry["row"] is None:
        raise UnusableWalkError(entry["problem"])
    try:
        with _reading:
            serialised = _shard(shard, shard.stat().st_mtime_ns)[entry["row"]].as_py()
        record = _decoder(config).deserialize_example_np(serialised)
    except Exception as error:  # Arrow, protobuf and zlib each have their own
        raise GerfjaxError(
            f"{shard} is damaged. Delete its folder and prepare it again."
        ) from error
    is_listed = [record[field].decode() for field in LABELS] == entry["label"][: len(LABELS)]
    require(
        is_listed, f"{shard.parent}: {shard.name} holds other walks than its index says. {AGAIN}"
    )
    walk = load_record(record, 0)
    if version == 1 and isinstance(walk, Walk):
        walk = faced_left(walk)
    return dataclasses.replace(walk, notes=tuple(_note(*note) for note in entry["notes"]))


_decoder = functools.cache(features)
