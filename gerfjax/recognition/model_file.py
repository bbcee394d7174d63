"""A recogniser as one safetensors file: arrays, and JSON that says how they fit together."""

from __future__ import annotations

import collections
import dataclasses
import functools
import hashlib
import itertools
import json
import math
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

import gerfjax
from gerfjax.errors import GerfjaxError, require
from gerfjax.files import atomic, new_file
from gerfjax.pipeline.channel import Channel
from gerfjax.pipeline.model import Model, Sample, with_units
from gerfjax.pipeline.recipe import parse_method
from gerfjax.recognition.calibration import Calibration, check_rate
from gerfjax.recognition.camera import CameraCheck, Whitening
from gerfjax.recognition.database import model_metadata
from gerfjax.recognition.recogniser import Recogniser
from gerfjax.recognition.tail import Tail
from gerfjax.settings import DEFAULT_SIZE, Settings

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 900 << 20  # a gallery keeps its model in one SQLite value, of at most 1 GB
PREPROCESSING = {"centre": "head and shoulders", "facing": "left"}


def save_model(recogniser: Recogniser, path: str | Path, overwrite: bool = False) -> None:
    """Readable by its owner only, since its state is made from the training subjects' walks."""
    data = to_bytes(recogniser)
    from_bytes(data, "The model")  # a state that does not survive saving must fail now
    with atomic(new_file(path, overwrite)) as draft:
        draft.touch(0o600)
        draft.write_bytes(data)


def load_model(path: str | Path) -> Recogniser:
    """Checks the file's version and checksum. Nothing in it is run or imported."""
    path = Path(path).expanduser()
    require(path.is_file(), f"{path}: no such file. `gerfjax fit` makes a model.")
    require(
        path.stat().st_size <= MAX_MODEL_BYTES,
        f"{path} is over {MAX_MODEL_BYTES >> 20} MB, so it is no model.",
    )
    return from_bytes(path.read_bytes(), str(path))


def to_bytes(recogniser: Recogniser) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    names: dict[int, str] = {}  # channels that share a state share its arrays

    def pack(tree: Any) -> Any:
        """An array's name, null, or [kind, keys, children]."""
        if tree is None:
            return None
        if isinstance(tree, np.ndarray):
            arrays[name := names.setdefault(id(tree), str(len(names)))] = np.asarray(
                tree, order="C"
            )
            return name
        children = jax.tree.flatten_with_path(tree, is_leaf=lambda node: node is not tree)[0]
        keys = [getattr(key, "name", getattr(key, "key", None)) for (key,), _ in children]
        kind = "dict" if type(tree) is dict else "fields" if any(keys) else "tuple"
        return [kind, keys, [pack(child) for _, child in children]]

    method = recogniser.model.method
    header = {
        "recipe": str(method),
        "preprocessing": PREPROCESSING | {"size": recogniser.size},
        "states": [[pack(c.states) for c in channels] for channels in recogniser.model.channels],
        "cohort": [pack(recogniser.cohort.get(feature)) for feature in method.features],
        "calibration": pack(recogniser.calibration),
        "units": [[c.unit for c in channels] for channels in recogniser.model.channels],
        "camera": pack(recogniser.camera),
        "fmr": recogniser.rate,
        "fitted_on": recogniser.source,
    }
    text = json.dumps(header)
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "gerfjax": gerfjax.__version__,
        "model": text,
    }
    data = safetensors.numpy.save(arrays, metadata | {"sha256": _checksum(text, arrays)})
    require(
        len(data) <= MAX_MODEL_BYTES,
        f"The model is over {MAX_MODEL_BYTES >> 20} MB. Use a smaller method.",
    )
    return data


def from_bytes(data: bytes, where: str) -> Recogniser:
    damaged = f"{where} is damaged, or no gerfjax model. Copy or fit it again."
    try:
        arrays = safetensors.numpy.load(data)
        metadata = model_metadata(data)
        version = int(metadata["format_version"])
        is_whole = version > FORMAT_VERSION or metadata["sha256"] == _checksum(
            metadata["model"], arrays
        )
    except Exception as error:  # safetensors, JSON or a missing key
        raise GerfjaxError(damaged) from error
    require(
        version <= FORMAT_VERSION,
        f"{where} has format {version}, from a newer gerfjax. Upgrade to open it.",
    )
    require(is_whole, damaged)
    try:
        return _unpack(json.loads(metadata["model"]), arrays)
    except GerfjaxError as error:
        raise GerfjaxError(
            f"{where}: {error} If it uses plugins of your own, give --plugins."
        ) from error
    except Exception as error:  # whole, but its parts do not fit together
        raise GerfjaxError(
            f"{where} does not fit its own recipe ({type(error).__name__}). "
            "A plugin's state must be "
            "arrays alone, in dicts, tuples or named fields. Fit it again."
        ) from error


def identity(data: bytes) -> str:
    """The same for two files of one model, whose bytes may be in another order."""
    return model_metadata(data)["sha256"]


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


@functools.cache
def _named_fields(names: tuple[str, ...]) -> Any:
    """Stands in for a plugin's own class, which would have to be imported by a name in the file."""
    return collections.namedtuple("State", names)


def _unpack(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Recogniser:
    def unpack(node: Any) -> Any:
        if node is None or isinstance(node, str):
            return node and arrays[node]
        kind, keys, packed = node
        children = tuple(map(unpack, packed))
        if kind == "dict":
            return dict(zip(keys, children, strict=True))
        return _named_fields(tuple(keys))(*children) if kind == "fields" else children

    method = parse_method(header["recipe"])
    channels = tuple(
        tuple(Channel(chain.steps, unpack(states)) for states in fitted)
        for chain, fitted in zip(method.chains, header["states"], strict=True)
    )
    cohort = {
        f: unpack(node) for f, node in zip(method.features, header["cohort"], strict=True) if node
    }
    calibration = header["calibration"] and Calibration(*unpack(header["calibration"]))
    check_rate(rate := float(header["fmr"]))
    size = Settings.of(size=header["preprocessing"]["size"]).size or DEFAULT_SIZE
    require(
        PREPROCESSING.items() <= header["preprocessing"].items(),
        "It centres or faces its walks by a rule that this release does not have. Fit it again.",
    )
    camera = None
    if packed := header.get("camera"):
        whitening, usual, strangers = unpack(packed)
        camera = CameraCheck(Whitening(*whitening), usual, Tail(*strangers))
    model = Model(method, channels)
    shapes = {field.shape for field in calibration or [np.zeros(1)]}
    if not all(channels) or len(shapes) > 1 or min(itertools.chain(*shapes)) < 1:
        raise ValueError("no channels, or a ragged calibration")
    for chain, channel in model.paths:
        if (
            chain.feature in cohort
            and math.prod(channel.shape_after(cohort[chain.feature].shape[1:])) > 1 << 26
        ):
            raise ValueError("an embedding of absurd size")
    if "units" in header:
        pairs = zip(channels, header["units"], strict=True)
        channels = tuple(
            tuple(dataclasses.replace(c, unit=float(u)) for c, u in zip(*pair, strict=True))
            for pair in pairs
        )
        model = Model(method, channels)
    elif cohort:
        rows = np.arange(len(cohort[method.features[0]]))
        model = with_units(model, Sample(cohort, rows, rows))
    return Recogniser(model, size, calibration, camera, rate, str(header["fitted_on"]), cohort)
