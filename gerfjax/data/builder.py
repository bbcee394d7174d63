"""One TFDS builder for every dataset. It needs neither TensorFlow nor the network.

Importing this registers a builder for each dataset that gerfjax knows.
"""

import contextlib
import dataclasses
import functools
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow.parquet
import tensorflow_datasets as tfds
import wrapt

from gerfjax.config import resolve
from gerfjax.core.errors import require
from gerfjax.core.notes import Note, log_notes
from gerfjax.core.registry import DATASETS, FEATURES
from gerfjax.core.step import Step
from gerfjax.core.walk import LABELS, Walk
from gerfjax.data import prepared
from gerfjax.data.dataset import OWN, SILHOUETTES, Dataset, named_dataset
from gerfjax.data.loading import open_data
from gerfjax.pipeline.extraction import read_all
from gerfjax.reading.text import read_json
from gerfjax.settings import Settings

# TFDS holds a whole shard in memory as it writes it.
WALKS_PER_SHARD, GEIS_PER_SHARD = 64, 2048


class _OfflineInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would look for published statistics on the network."""


class _ListWriter(tfds.core.writer.ExampleWriter):
    def write(self, path: Any, examples: Any) -> Any:
        """From a generator, TFDS's Parquet writer skips rows past the first hundred."""
        return super().write(path, list(examples))


def _keep_to_the_slice(initialise: Any, source: Any, arguments: Any, keywords: Any) -> None:
    """TFDS's Parquet source reads whole shards, whatever part of them a slice asks for."""
    initialise(*arguments, **keywords)
    folder = Path(source.dataset_info.data_dir)
    if not (folder / prepared.INDEX).is_file():  # someone else's dataset
        return
    prepared.checked_shards(folder, read_json(folder / prepared.INDEX)["walks"])
    parts = [
        pyarrow.parquet.read_table(part.filename).slice(part.skip, part.take)
        for part in source.dataset_info.splits[source.split].file_instructions
    ]
    source.data_source.table = pyarrow.concat_tables(parts)


wrapt.wrap_function_wrapper(
    "tensorflow_datasets.core.data_sources.parquet",
    "ParquetDataSource.__post_init__",
    _keep_to_the_slice,
)


class GaitBuilder(tfds.core.dataset_builder.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Writes any dataset's aligned walks, or their GEIs, as Parquet shards."""

    DATASET: ClassVar[Dataset]

    def __init__(self, *, settings: Settings | None = None, **keywords: Any) -> None:
        self._settings = settings or Settings.of()
        super().__init__(**keywords | {"file_format": "parquet"})

    def _info(self) -> Any:
        return _OfflineInfo(
            builder=self,
            description=self.DATASET.summary,
            features=prepared.features(self.builder_config.name),
            homepage=self.DATASET.homepage or None,
            citation=self.DATASET.citation or None,
            disable_shuffling=True,
        )

    def download_and_prepare(self, *, download_config: Any = None, **keywords: Any) -> None:
        """As TFDS's, but never looking for a copy on the network."""
        config = download_config or tfds.download.DownloadConfig()
        config = dataclasses.replace(config, try_download_gcs=False)
        super().download_and_prepare(download_config=config, **keywords)

    def _example_writer(self) -> Any:
        return _ListWriter(self.info.file_format)

    def _download_and_prepare(self, *arguments: Any, **keywords: Any) -> None:
        """TFDS gives the folder its final name only after this, so a failure leaves nothing."""
        super()._download_and_prepare(*arguments, **keywords)
        folder = Path(self.data_dir)
        prepared.checked_shards(folder, read_json(folder / prepared.INDEX)["walks"])

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
        config, settings = self.builder_config.name, self._settings
        data = settings.data or (self.DATASET.layouts and str(dl_manager.manual_dir)) or None
        settings = dataclasses.replace(settings, dataset=f"{self.name}/{config}", data=data)
        settings = dataclasses.replace(settings, data_dir=None)
        recordings, notes, template_size, _ = open_data(settings).logged()
        gei = Step.of(FEATURES, "gei")
        readings = read_all(recordings, [] if config == SILHOUETTES else [gei], template_size)
        size = WALKS_PER_SHARD if config == SILHOUETTES else GEIS_PER_SHARD
        entries: list[dict[str, Any]] = []
        self.notes: list[Note] = list(notes)

        def shard(start: int) -> Iterator[tuple[int, dict[str, Any]]]:
            row = 0
            pairs = zip(recordings[start : start + size], readings, strict=False)
            for recording, (walk, templates, its_notes, problem) in pairs:
                self.notes += its_notes
                entry = {"label": recording.label, "shard": start // size}
                if walk is None:
                    entries.append(entry | {"row": None, "problem": problem})
                    continue
                entries.append(entry | {"row": row, "notes": walk.notes})
                is_kept_whole = config != SILHOUETTES or not walk.averaged
                require(is_kept_whole, f"{recording.where} is a GEI. Prepare {self.name}/gei.")
                labels = dict(zip(LABELS, recording.label, strict=False))
                yield start + row, labels | _fields(walk, templates.get(gei))
                row += 1
            if len(entries) == len(recordings):
                any_read = any(entry["row"] is not None for entry in entries)
                require(any_read, "No walk can be read. Try `gerfjax inspect`.")
                prepared.write_index(Path(self.data_dir), template_size, entries, notes)

        starts = range(0, len(recordings), size)
        return {prepared.SPLIT: [functools.partial(shard, start) for start in starts]}


def _fields(walk: Walk, energy: np.ndarray | None) -> dict[str, Any]:
    if energy is not None:
        return {"gei": np.rint(255 * energy).astype(np.uint8), "short": walk.is_short}
    timing = {"fps": walk.fps, "period": walk.period or 0.0}
    return {"frames": walk.frames, "numbers": walk.numbers.astype(np.int64)} | timing


@functools.cache
def builder_class(name: str) -> type[GaitBuilder]:
    """The builder of a registered dataset. Making the class registers it with TFDS."""
    dataset = named_dataset(name)[0]
    holds = {SILHOUETTES: "Aligned silhouettes"}
    members = {
        "__module__": __name__,
        "DATASET": dataset,
        "name": dataset.name,
        "VERSION": tfds.core.Version(dataset.version),
        "MANUAL_DOWNLOAD_INSTRUCTIONS": dataset.instructions or None,
        "BUILDER_CONFIGS": [
            tfds.core.BuilderConfig(
                name=config, description=holds.get(config, "Gait energy images")
            )
            for config in dataset.configs
        ],
    }
    return type(GaitBuilder)(dataset.name.title().replace("_", ""), (GaitBuilder,), members)  # type: ignore[misc]


def prepare(data: Any = None, **settings: Any) -> Path:
    """Aligns every walk of a dataset, stores it for TFDS, and returns the folder.

    Args:
        data: The raw files. Without a `dataset`, they are stored as the dataset `own`.
        **settings: The flags of `gerfjax prepare`, such as `dataset` and `data_dir`.

    Examples:
        >>> gerfjax.prepare(dataset="synthetic/gei", subjects=2, data_dir="tfds").as_posix()
        'tfds/synthetic/gei/1.0.0'
    """
    resolved = resolve(data=data, **settings)
    require(resolved.dataset or data, "Give the --data to prepare, or name a --dataset.")
    dataset, config = named_dataset(resolved.dataset or OWN.name)
    config = config or dataset.configs[0]
    require(data or not dataset.layouts, f"Give --data. {dataset.instructions}")
    folder = prepared.folder_of(dataset, config, resolved.data_dir)
    exists = f"{folder} is prepared already. Delete it, or give another --data_dir."
    require(not folder.exists(), exists)
    root = folder.parents[2]
    builder = builder_class(dataset.name)(settings=resolved, config=config, data_dir=root)
    # Nothing is downloaded, but TFDS would say so, and make a folder for it.
    with tempfile.TemporaryDirectory() as unused, contextlib.redirect_stdout(io.StringIO()):
        builder.download_and_prepare(download_dir=unused)
    log_notes(builder.notes, str(folder / prepared.INDEX))
    return folder


for _name in (*DATASETS.entries(), OWN.name):
    builder_class(_name)
