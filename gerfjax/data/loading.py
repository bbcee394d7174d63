"""From settings to recordings and a plan, whether the data is raw or prepared."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from gerfjax.core.errors import require, unknown
from gerfjax.core.walk import Recording
from gerfjax.data.combining import combined
from gerfjax.data.dataset import OWN, find_recordings, named_dataset
from gerfjax.protocols import plan, splits
from gerfjax.protocols.folds import Resampling
from gerfjax.protocols.leaks import alike_names
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select
from gerfjax.protocols.selection import with_view
from gerfjax.reading.layout import Found
from gerfjax.settings import Settings

DEFAULT_PROTOCOL, EVERYONE = "default", "all"


def open_data(settings: Settings) -> Found:
    """The files at `data`; without it, the dataset as `prepare` left it."""
    if len(settings.paths) > 1:
        each = (open_data(dataclasses.replace(settings, data=path)) for path in settings.paths)
        return combined(settings.paths, list(each))
    if folder := _prepared_folder(settings):
        from gerfjax.data import prepared  # TFDS is slow to import

        return prepared.read(folder, settings.size)
    found = find_recordings(settings)
    if info := getattr(settings.data, "dataset_info", None):  # a TFDS source, perhaps one of ours
        from gerfjax.data import prepared

        if (Path(info.data_dir) / prepared.INDEX).is_file():
            return found._replace(size=prepared.read(Path(info.data_dir), settings.size).size)
    return found._replace(size=settings.size or found.size)


def _prepared_folder(settings: Settings) -> Path | None:
    """The one that `data` is or, as a `data_dir` of one's own, holds; or that of the dataset."""
    for path in (Path(path).expanduser() for path in settings.paths):
        for index in (path / "walks.json", *path.glob(f"{OWN.name}/*/*/walks.json")):
            if index.is_file() and index.with_name("dataset_info.json").is_file():
                return index.parent
    if settings.data is not None or not (settings.dataset or settings.data_dir):
        return None
    dataset, config = named_dataset(settings.dataset or OWN.name)
    if not (settings.data_dir or dataset.layouts or dataset is OWN):
        return None
    from gerfjax.data import prepared

    return prepared.find(dataset, config, settings.data_dir)


def protocol_name(settings: Settings) -> str:
    """The protocol that the settings ask for, or their dataset's first."""
    if isinstance(settings.protocol, Protocol):
        return "of your own"
    dataset, config = named_dataset(settings.dataset) if settings.dataset else (None, None)
    known = [*(dataset.protocols if dataset else ()), DEFAULT_PROTOCOL, EVERYONE]
    name = settings.protocol or (config if config in known else known[0])
    lone = f"The protocol '{name}' belongs to a dataset. Name it too, as in --dataset=casia_b."
    require(dataset or name in known, lone)
    if name not in known:
        raise unknown(f"protocol of {settings.dataset}", str(name), known)
    return str(name)


def plan_for(settings: Settings, found: Found) -> plan.Plan:
    """The settings' protocol applied to the walks that were found."""
    resampling = None
    if settings.folds or settings.repeats > 1:
        require(not settings.split, "--folds and --repeats make their own splits. Drop --split.")
        resampling = Resampling(settings.folds, settings.repeats, settings.seed)
    chosen = _protocol_for(settings, found.recordings, is_resampled=bool(resampling))
    made = plan.make_plan(*chosen, settings.view, resampling)
    return made._replace(notes=made.notes + found.notes)


def _protocol_for(
    settings: Settings, recordings: list[Recording], is_resampled: bool = False
) -> tuple[Protocol, list[Recording], splits.Split | None]:
    """The protocol, the recordings with any roles that it gives them, and the split."""
    name, subjects = protocol_name(settings), {one.label.subject for one in recordings}
    split = splits.read_split(settings.split, subjects) if settings.split else None
    published = named_dataset(settings.dataset)[0].protocols if settings.dataset else {}
    if name == EVERYONE and name not in published:
        return _testing_everyone(settings, recordings)
    has_roles = any(one.label.role for one in recordings)
    for_roles = splits.Split((), ()) if is_resampled else split  # so that everyone can be tested
    if has_roles and is_resampled:
        recordings = splits.with_test_roles(recordings)
    if isinstance(protocol := settings.protocol, Protocol):
        if protocol.test_subjects is None and not has_roles:
            recordings = splits.default_roles(recordings, for_roles)
    elif name != DEFAULT_PROTOCOL:
        protocol = published[name]
    elif has_roles:
        require(not split, "The data gives each walk its role. Drop --split, or the roles.")
        protocol = splits.protocol_of_roles(
            with_view(recordings, settings.view), "the roles that the data gives"
        )
    else:
        recordings = splits.default_roles(recordings, for_roles)
        who = "the first third of the subjects train, if there are six"
        who = "the split file's subjects train" if split else who
        what = "the first half of a test subject's walks are gallery"
        if any(one.label.probe_set for one in recordings):
            what = "walks with a probe set are probes"
        protocol = splits.protocol_of_roles(with_view(recordings, settings.view), f"{who}; {what}")
    if protocol.lists_probes and split:
        recordings = splits.with_listed_probes(recordings, settings.split)
    return protocol, recordings, split


def _testing_everyone(
    settings: Settings, recordings: list[Recording]
) -> tuple[Protocol, list[Recording], splits.Split]:
    """The usual protocol's gallery and probes, with nobody kept back to train on."""
    require(not settings.split, "Under --protocol=all nobody trains. Drop it, or --split.")
    usual = dataclasses.replace(settings, protocol=None)
    protocol, recordings, _ = _protocol_for(usual, recordings, is_resampled=True)
    everyone = tuple(dict.fromkeys(one.label.subject for one in recordings))
    require(
        not protocol.lists_probes, "This dataset's probes are listed in its --split. Give that."
    )
    protocol = dataclasses.replace(
        protocol,
        summary="nobody trains, and everyone is tested",
        train_subjects=None,
        test_subjects=None,
        resplit=False,
        excluded={},
        counts={},
        published={},
        rivals={},
        caveat="",
    )
    return protocol, recordings, splits.Split((), everyone)


def published_name(settings: Settings) -> str | None:
    """That of the dataset, if its subjects' names stand for the same people in every copy."""
    dataset = named_dataset(settings.dataset)[0] if settings.dataset else None
    return dataset.name if dataset and dataset.layouts else None


def describe_source(settings: Settings) -> str:
    """The dataset and the file's name, but not its folder, which is private."""
    name = " and ".join(Path(path).resolve().name for path in settings.paths)
    return ", ".join(filter(None, (settings.dataset, name))) or "arrays"


def describe_training(settings: Settings, subjects: Sequence[str]) -> str:
    """What a model says that it was fitted on, from whose each training walk is."""
    return f"{describe_source(settings)} ({len(subjects)} walks of {len({*subjects})} subjects)"


def training_recordings(settings: Settings) -> Found:
    """What a saved model may learn from: the walks that `evaluate` would train on.

    Under the protocol `all`, and for own data in which nothing marks a test, that is everyone.
    """
    asks_for_all = settings.protocol == EVERYONE
    if asks_for_all:
        settings = dataclasses.replace(settings, protocol=None)
    name = protocol_name(settings)
    found = open_data(settings)
    is_marked = any(one.label.role or one.label.probe_set for one in found.recordings)
    has_test = is_marked or settings.protocol or name != DEFAULT_PROTOCOL
    if settings.split or (has_test and not asks_for_all):
        protocol, recordings, split = _protocol_for(settings, found.recordings)
    else:
        protocol = _protocol_for(settings, found.recordings)[0]
        everything = {"all": ProbeSet(Select(), Select())}
        protocol = Protocol("", everything, view=protocol.view, excluded=protocol.excluded)
        recordings = found.recordings
        in_view = with_view(recordings, settings.view or protocol.view)
        split = splits.Split(tuple({one.label.subject for one in in_view}), ())
    chosen, notes, *_ = plan.training_set(protocol, recordings, split, settings.view)
    require(chosen, "The data has no training subjects. Give a --split, or --protocol=all.")
    return found._replace(recordings=chosen, notes=found.notes + notes + alike_names(chosen))
