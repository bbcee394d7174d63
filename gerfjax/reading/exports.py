"""A tree from `gerfjax export`, whose index makes its sequences the walks that they were."""

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from gerfjax.core.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.core.notes import Note
from gerfjax.core.walk import Label, Recording, Size, Walk
from gerfjax.reading import images, pickles
from gerfjax.reading.layout import Found
from gerfjax.reading.tree import Folder
from gerfjax.settings import DEFAULT_SIZE, Settings

INDEX, VERSION = "gerfjax-export.json", 1


def read_export(folders: Sequence[Folder], wanted: Size | None) -> Found | None:
    """None if these folders are no export."""
    if not (root := next((folder for folder in folders if INDEX in folder.names), None)):
        return None
    by_path = {"/".join(folder.parts[len(root.parts) :]): folder for folder in folders}
    remedy = f"Export it again, or delete {INDEX} to read it as any other tree."
    try:
        index = json.loads(root.read(INDEX))
        require(index["version"] <= VERSION, f"{root.where} is from a newer gerfjax. Upgrade.")
        size = wanted or Settings.of(size=index["size"]).size or DEFAULT_SIZE
        recordings, listed = [], {""}
        for entry in index["walks"]:
            label = Label.of_json(entry["label"])
            load = functools.partial(_load, entry, [*map(by_path.get, entry["passes"])])
            recordings.append(Recording(label, f"{root.where}/{label}", load))
            listed.update(entry["passes"])
    except GerfjaxError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise GerfjaxError(f"{root.where}/{INDEX} is damaged. {remedy}") from error
    others = (folder for path, folder in by_path.items() if path not in listed and folder.names)
    notes = [
        Note(folder.where, f"left out: not in the export's index. {remedy}") for folder in others
    ]
    return Found(recordings, notes, size, f"Each walk is as {INDEX} lists it.")


def _load(entry: dict[str, Any], passes: list[Folder | None]) -> Walk:
    if not passes:
        raise UnusableWalkError(str(entry.get("problem")))
    changed = UnusableWalkError("its files are not those that were exported; export it again")
    if None in passes:
        raise changed
    try:
        frames = np.concatenate([_frames_in(folder) for folder in passes if folder])
        numbers, period = np.array(entry["numbers"], int), entry["period"]
        walk = Walk(frames, numbers, float(entry["fps"]), period and float(period))
    except pickles.RefusedPickleError:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise changed from error
    if frames.ndim != 3 or frames.dtype != np.uint8 or numbers.shape != frames.shape[:1]:
        raise changed
    return walk


def _frames_in(folder: Folder) -> np.ndarray:
    if stacks := [name for name in folder.names if name.endswith(".pkl")]:
        return pickles.load_arrays(folder.read(stacks[0]))[""]
    names = sorted(filter(images.is_image, folder.names))
    return np.stack([images.decode(folder.read(name)).pictures[0] for name in names])
