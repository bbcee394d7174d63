"""Datasets prepared for TFDS: aligned walks in Parquet shards, with an index beside them."""

from __future__ import annotations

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

from gerfjax.data.dataset import SILHOUETTES, Dataset
from gerfjax.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.reading.layout import Found
from gerfjax.reading.records import load_record
from gerfjax.reading.text import read_json
from gerfjax.walk import Clip, Label, Note, Recording, Walk

FORMAT_VERSION = 1
INDEX = "walks.json"
SPLIT = "walks"  # who trains is a protocol's business, so there is one split
_reading = threading.Lock()


def features(config: str) -> Any:
    """The fields of an example. Reading uses these, since TFDS imports what features.json names."""
    packed = functools.partial(tfds.features.Tensor, dtype=np.uint8, encoding="zlib")
    fields: dict[str, Any] = {name: tfds.features.Text() for name in Label._fields}
    if config != SILHOUETTES:
        return tfds.features.FeaturesDict(
            fields | {"gei": packed(shape=(None, None)), "short": np.bool_}
        )
    return tfds.features.FeaturesDict(
        fields
        | {
            "frames": packed(shape=(None, None, None)),
            "numbers": tfds.features.Tensor(shape=(None,), dtype=np.int64),
            "fps": np.float32,
            "period": np.float32,
        }
    )


def folder_of(dataset: Dataset, config: str, data_dir: str | Path | None) -> Path:
    root = data_dir or os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"
    return Path(root).expanduser() / dataset.name / config / dataset.version


def write_index(folder: Path, walks: list[dict[str, Any]], notes: list[Note]) -> None:
    """Labels and notes of every walk, also of those left out, which a run must still count."""
    index = {"format_version": FORMAT_VERSION, "walks": walks, "notes": notes}
    (folder / INDEX).write_text(json.dumps(index), encoding="utf-8")


def read_prepared(dataset: Dataset, config: str | None, data_dir: str | Path | None) -> Found:
    folders = {
        name: folder_of(dataset, name, data_dir)
        for name in ([config] if config else dataset.configs)
    }
    ready = [name for name, folder in folders.items() if (folder / INDEX).is_file()]
    require(
        ready,
        f"{dataset.name} is not prepared in "
        f"{next(iter(folders.values())).parents[2]}. Give --data, "
        f"or run `gerfjax prepare` first. {dataset.instructions}",
    )
    config, folder = ready[0], folders[ready[0]]
    index = read_json(folder / INDEX)
    try:
        require(
            index["format_version"] <= FORMAT_VERSION,
            f"{folder} was prepared by a newer gerfjax. Upgrade, or prepare it again.",
        )
        shards = sorted(folder.glob("*.parquet-*"))
        recordings = [
            Recording(
                label := Label(*walk["label"]),
                str(label),
                functools.partial(_load, shards[walk["shard"]], config, walk),
            )
            for walk in index["walks"]
        ]
        return Found(recordings, [Note(*note) for note in index["notes"]])
    except (KeyError, IndexError, TypeError) as error:
        raise GerfjaxError(f"{folder} is damaged. Delete it and prepare it again.") from error


@functools.lru_cache(maxsize=4)
def _shard(path: Path, modified: int) -> Any:
    return pyarrow.parquet.ParquetFile(path).read().column(0)


def _load(shard: Path, config: str, entry: dict[str, Any]) -> Clip | Walk:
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
    notes = tuple(Note(*note) for note in entry["notes"])
    return dataclasses.replace(load_record(record, 0), notes=notes)


_decoder = functools.cache(features)
