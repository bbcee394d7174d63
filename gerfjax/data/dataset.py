"""The description of a dataset, and of where a user's copy is."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gerfjax.core.errors import require, unknown
from gerfjax.core.notes import MOST_LOGGED
from gerfjax.core.registry import DATASETS
from gerfjax.protocols.protocol import Protocol
from gerfjax.reading import exports, manifest, tree
from gerfjax.reading.facing import facing_one_way
from gerfjax.reading.layout import Found, Layout, in_order, match_layouts, without_files
from gerfjax.reading.own import find_own, images_are_walks
from gerfjax.reading.records import read_records
from gerfjax.settings import DEFAULT_FPS, Settings

SILHOUETTES = "silhouettes"


@dataclasses.dataclass(frozen=True)
class Dataset:
    """A dataset's layout on disk, its protocols, and what its TFDS builder says of it.

    Attributes:
        name: For `--dataset`.
        protocols: By name. The first is the default.
        layouts: The ways that its files may lie. The first that finds any walks is used.

    Examples:
        >>> layout = gerfjax.Layout("person(?P<subject>[0-9]+)/(?P<walk>.+)")
        >>> gerfjax.Dataset("corridor", "Our corridor", {}, [layout], fps=30).configs
        ('silhouettes', 'gei')
    """

    name: str
    summary: str
    protocols: Mapping[str, Protocol]  # the first is the default
    layouts: Sequence[Layout] = ()
    example: str = ""  # of a walk's path, for messages
    find: Callable[[Settings], Found] | None = None  # where layouts do not suffice
    fps: float = DEFAULT_FPS
    configs: Sequence[str] = (SILHOUETTES, "gei")  # of its TFDS builder; all others hold GEIs
    version: str = "1.0.0"
    homepage: str = ""
    citation: str = ""
    instructions: str = ""  # on getting it
    ignores: str = ""  # a regular expression for the paths of its other files, such as poses


OWN = Dataset("own", "Data of your own, as `prepare` stores it", {})


def named_dataset(name: str) -> tuple[Dataset, str | None]:
    """The dataset and config of a name such as ``casia_b`` or ``casia_b/gei``."""
    name, _, config = name.partition("/")
    dataset: Dataset = OWN if name == OWN.name else DATASETS[name].target
    if config and config not in dataset.configs:
        raise unknown(f"config of {name}", config, dataset.configs)
    return dataset, config or None


def find_recordings(settings: Settings) -> Found:
    """The labelled walks of `settings.data`, in order and not yet read."""
    dataset = named_dataset(settings.dataset)[0] if settings.dataset else None
    dataset = None if dataset is OWN else dataset
    fps = settings.fps or (dataset.fps if dataset else DEFAULT_FPS)
    data: Any = settings.data
    if data is not None and not settings.paths:
        found = Found(read_records(data, fps), [])
    elif dataset and dataset.find:
        found = dataset.find(settings)
    else:
        found = find_files(settings, dataset, fps)
    require(found.recordings, "The data holds no walks.")
    recordings = in_order(found.recordings)
    if settings.segmenter:
        recordings = [one.segmented_by(settings.segmenter) for one in recordings]
    return found._replace(recordings=recordings if dataset else facing_one_way(recordings))


def data_path(settings: Settings, dataset: Dataset | None) -> Path:
    """The path that --data gives."""
    how = f" {dataset.instructions}" if dataset else ""
    require(settings.data, f"Give --data: a folder, an archive or a manifest.{how}")
    return Path(settings.paths[0]).expanduser()


def find_files(settings: Settings, dataset: Dataset | None, fps: float) -> Found:
    """The walks of a manifest, or of a tree by a pattern, a dataset's layouts or its shape."""
    path = data_path(settings, dataset)
    if path.suffix.lower() in manifest.SUFFIXES and not path.is_dir():
        return manifest.read_manifest(path, fps)
    folders = list(tree.folders(path))
    if not settings.pattern and (exported := exports.read_export(folders, settings.size)):
        return exported
    if settings.pattern:
        layout = Layout(settings.pattern, images_are_walks(folders, settings.images))
        found = match_layouts(folders, [layout], fps)
        expected = f"No path there ends like the pattern {settings.pattern}."
    elif dataset:
        folders, ignored = without_files(folders, dataset.ignores)
        found = match_layouts(folders, dataset.layouts, fps)
        found = found._replace(notes=found.notes + ignored)
        expected = f"Those of {dataset.name} lie like {dataset.example}; if not, give --pattern."
    else:
        found = find_own(folders, images_are_walks(folders, settings.images), fps)
        expected = "Lay them out as subject/walk/frames, subject/video or subject/GEI."
    unread = "".join(f"\n{note}" for note in found.notes[:MOST_LOGGED] if not found.recordings)
    require(found.recordings, f"{path} holds no walks. {expected}{unread}")
    return found
