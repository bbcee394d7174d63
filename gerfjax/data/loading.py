"""From settings to recordings and a plan, whether the data is raw or prepared."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from gerfjax.data import plan, splits
from gerfjax.data.dataset import find_recordings, named_dataset
from gerfjax.data.protocol import Protocol
from gerfjax.errors import require, some, unknown
from gerfjax.reading.layout import Found
from gerfjax.settings import Settings
from gerfjax.walk import Note

DEFAULT_PROTOCOL = "default"


def open_data(settings: Settings) -> Found:
    """The files at `data`; without it, the named dataset as `prepare` left it."""
    if settings.data is None and settings.dataset:
        dataset, config = named_dataset(settings.dataset)
        if settings.data_dir or dataset.layouts:
            from gerfjax.data.prepared import read_prepared  # TFDS is slow to import

            return read_prepared(dataset, config, settings.data_dir)
    return find_recordings(settings)


def protocol_name(settings: Settings) -> str:
    dataset, config = named_dataset(settings.dataset) if settings.dataset else (None, None)
    known = [*(dataset.protocols if dataset else ()), DEFAULT_PROTOCOL]
    name = settings.protocol or (config if config in known else known[0])
    require(
        dataset or name in known,
        f"The protocol '{name}' belongs to a dataset. Name it too, as in --dataset=casia_b.",
    )
    if name not in known:
        raise unknown(f"protocol of {settings.dataset}", str(name), known)
    return str(name)


def plan_for(settings: Settings, found: Found) -> plan.Plan:
    name, (recordings, notes) = protocol_name(settings), found
    subjects = {one.label.subject for one in recordings}
    split = (
        splits.read_split(Path(settings.split).expanduser(), subjects) if settings.split else None
    )
    if name != DEFAULT_PROTOCOL:
        protocol = named_dataset(str(settings.dataset))[0].protocols[name]
    elif any(one.label.role for one in recordings):
        require(not split, "The data gives each walk its role. Drop --split, or the roles.")
        protocol = splits.protocol_of_roles(recordings, "the roles that the data gives")
    else:
        recordings = splits.default_roles(recordings, split)
        who = (
            "the split file's subjects train"
            if split
            else "the first third of the subjects train, if there are six"
        )
        marked = any(one.label.probe_set for one in recordings)
        what = (
            "walks with a probe set are probes"
            if marked
            else "the first half of a test subject's walks are gallery"
        )
        protocol = splits.protocol_of_roles(recordings, f"{who}; {what}")
    made = plan.make_plan(protocol, recordings, split, settings.view)
    return made._replace(notes=made.notes + notes)


def describe_source(settings: Settings) -> str:
    """The dataset and the file's name, but not its folder, which is private."""
    name = Path(settings.data).resolve().name if isinstance(settings.data, str | Path) else None
    return ", ".join(filter(None, (settings.dataset, name))) or "arrays"


def training_recordings(settings: Settings) -> Found:
    """What a saved model may learn from: those whom the split, the protocol or their roles mark
    for training. Where nothing marks anyone, and under the protocol `all`, everyone."""
    everyone = settings.protocol == "all"
    name = protocol_name(dataclasses.replace(settings, protocol=None) if everyone else settings)
    protocol = (
        named_dataset(str(settings.dataset))[0].protocols[name]
        if name != DEFAULT_PROTOCOL
        else Protocol("", {})
    )
    recordings, notes = open_data(settings)
    recordings = plan.with_view(recordings, settings.view or protocol.view)
    present = {one.label.subject for one in recordings}
    by_role = {one.label.subject for one in recordings if one.label.role in ("", "train")}
    wanted = present if everyone else set(protocol.train_subjects or by_role)
    if settings.split:
        split = splits.read_split(Path(settings.split).expanduser(), present)
        splits.check_disjoint(split)
        wanted = set(split.train)
    if missing := sorted(wanted - present):
        notes.append(
            Note(
                "protocol", f"{len(missing)} training subjects are not in the data: {some(missing)}"
            )
        )
    notes += plan.excluded_notes(protocol, wanted & present)
    chosen = [
        one
        for one in recordings
        if one.label.subject in wanted and one.label.subject not in protocol.excluded
    ]
    require(chosen, "The data has no training subjects. Give a --split, or --protocol=all.")
    return Found(chosen, notes)
