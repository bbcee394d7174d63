"""From settings to recordings and a plan, whether the data is raw or prepared."""

import dataclasses
from pathlib import Path

from gerfjax.core.errors import require, unknown
from gerfjax.core.walk import Recording
from gerfjax.data.dataset import find_recordings, named_dataset
from gerfjax.protocols import plan, splits
from gerfjax.protocols.leaks import alike_names
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select
from gerfjax.reading.layout import Found
from gerfjax.settings import DEFAULT_SIZE, Settings

DEFAULT_PROTOCOL = "default"


def open_data(settings: Settings) -> Found:
    """The files at `data`; without it, the named dataset as `prepare` left it."""
    if settings.data is None and settings.dataset:
        dataset, config = named_dataset(settings.dataset)
        if settings.data_dir or dataset.layouts:
            from gerfjax.data import prepared  # TFDS is slow to import

            folder = prepared.find(dataset, config, settings.data_dir)
            return prepared.read(folder, settings.size)
    found = find_recordings(settings)
    if info := getattr(settings.data, "dataset_info", None):  # a TFDS source, perhaps one of ours
        from gerfjax.data import prepared

        if (Path(info.data_dir) / prepared.INDEX).is_file():
            return found._replace(size=prepared.read(Path(info.data_dir), settings.size).size)
    return found._replace(size=settings.size or DEFAULT_SIZE)


def protocol_name(settings: Settings) -> str:
    """The protocol that the settings ask for, or their dataset's first."""
    dataset, config = named_dataset(settings.dataset) if settings.dataset else (None, None)
    known = [*(dataset.protocols if dataset else ()), DEFAULT_PROTOCOL]
    name = settings.protocol or (config if config in known else known[0])
    lone = f"The protocol '{name}' belongs to a dataset. Name it too, as in --dataset=casia_b."
    require(dataset or name in known, lone)
    if name not in known:
        raise unknown(f"protocol of {settings.dataset}", str(name), known)
    return str(name)


def plan_for(settings: Settings, found: Found) -> plan.Plan:
    """The settings' protocol applied to the walks that were found."""
    made = plan.make_plan(*_protocol_for(settings, found.recordings), settings.view)
    return made._replace(notes=made.notes + found.notes)


def _protocol_for(
    settings: Settings, recordings: list[Recording]
) -> tuple[Protocol, list[Recording], splits.Split | None]:
    """The protocol, the recordings with any roles that it gives them, and the split file."""
    name, subjects = protocol_name(settings), {one.label.subject for one in recordings}
    file = settings.split
    split = splits.read_split(Path(file).expanduser(), subjects) if file else None
    if name != DEFAULT_PROTOCOL:
        protocol = named_dataset(str(settings.dataset))[0].protocols[name]
    elif any(one.label.role for one in recordings):
        require(not split, "The data gives each walk its role. Drop --split, or the roles.")
        protocol = splits.protocol_of_roles(
            plan.with_view(recordings, settings.view), "the roles that the data gives"
        )
    else:
        recordings = splits.default_roles(recordings, split)
        who = "the first third of the subjects train, if there are six"
        who = "the split file's subjects train" if split else who
        what = "the first half of a test subject's walks are gallery"
        if any(one.label.probe_set for one in recordings):
            what = "walks with a probe set are probes"
        protocol = splits.protocol_of_roles(
            plan.with_view(recordings, settings.view), f"{who}; {what}"
        )
    return protocol, recordings, split


def describe_source(settings: Settings) -> str:
    """The dataset and the file's name, but not its folder, which is private."""
    name = Path(settings.data).resolve().name if isinstance(settings.data, str | Path) else None
    return ", ".join(filter(None, (settings.dataset, name))) or "arrays"


def training_recordings(settings: Settings) -> Found:
    """What a saved model may learn from: the walks that `evaluate` would train on.

    Under the protocol `all`, and for own data in which nothing marks a test, that is everyone.
    """
    asks_for_all = settings.protocol == "all"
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
        in_view = plan.with_view(recordings, settings.view or protocol.view)
        split = splits.Split(tuple({one.label.subject for one in in_view}), ())
    chosen, notes, *_ = plan.training_set(protocol, recordings, split, settings.view)
    require(chosen, "The data has no training subjects. Give a --split, or --protocol=all.")
    return found._replace(recordings=chosen, notes=found.notes + notes + alike_names(chosen))
