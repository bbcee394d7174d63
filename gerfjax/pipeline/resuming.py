"""When the work of a killed run may be used again: only if its code and its data are the same."""

import json
import shutil
import sys
from pathlib import Path
from types import ModuleType

import jax
import numpy as np

from gerfjax.core.arrays import Array
from gerfjax.core.channel import Channel
from gerfjax.core.step import Step
from gerfjax.core.table import Table
from gerfjax.files import atomic

Stamps = dict[str, list[int] | None]  # each file's size and time of change


def _stamp(file: str) -> list[int] | None:
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def loaded_code() -> Stamps:
    """Every module's file: a plugin may call any of them, and import one only as it runs."""
    modules = (module for module in list(sys.modules.values()) if isinstance(module, ModuleType))
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in modules)
    return {file: _stamp(file) for file in files if isinstance(file, str)}


def is_unchanged(code: Stamps) -> bool:
    """Whether each of those files is as it was."""
    return all(_stamp(file) == stamp for file, stamp in code.items())


def file_of(step: Step) -> str | None:
    """Where a plugin is written. None if it was typed at a prompt, where anything may change."""
    return getattr(sys.modules.get(step.entry.target.__module__), "__file__", None)


def open_checkpoints(folder: Path, code: Stamps) -> Path:
    """A run's folder of checkpoints, emptied if any code has changed since they were written."""
    record = folder / "code.json"
    if record.is_file() and not is_unchanged(json.loads(record.read_bytes())):
        shutil.rmtree(folder)
    with atomic(record) as draft:
        draft.write_text(json.dumps(loaded_code() | code), encoding="utf-8")
    return folder


def folder_for(
    checkpoints: Path | None, step: Step, channel: Channel, training: Table, key: Array
) -> Path | None:
    """One training's own folder, named by all that decides it, which two methods may share."""
    steps = (*channel.steps, step)
    checksum = getattr(training.data, "checksum", None)
    is_wanted = getattr(step.plugin, "wants_checkpoints", False)
    if not (checkpoints and checksum and is_wanted and all(map(file_of, steps))):
        return None
    digest = checksum.copy()
    digest.update(repr([(file_of(one), str(one)) for one in steps]).encode())
    labels = [column for column in training.labels.values() if column.dtype.kind != "O"]
    states = jax.tree.leaves(jax.device_get(channel.states))
    for array in (training.rows, jax.random.key_data(key), *labels, *states):
        digest.update(np.asarray(array).tobytes())
    return checkpoints / digest.hexdigest()[:24]
