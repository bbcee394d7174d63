"""A recogniser as one safetensors file: arrays, and JSON that says how they fit together."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

import gerfjax
from gerfjax.core.channel import Channel
from gerfjax.core.errors import GerfjaxError, require
from gerfjax.core.recipe import parse_method
from gerfjax.core.step import Step
from gerfjax.files import atomic, new_file
from gerfjax.pipeline.fitting import with_units
from gerfjax.pipeline.model import Model
from gerfjax.recognition import migration, states
from gerfjax.recognition.angles import Angles
from gerfjax.recognition.calibration import Calibration, check_rate
from gerfjax.recognition.camera import CameraCheck
from gerfjax.recognition.database import model_metadata
from gerfjax.recognition.provenance import Provenance
from gerfjax.recognition.recogniser import Recogniser
from gerfjax.runtime import devices
from gerfjax.settings import DEFAULT_SIZE, Settings

FORMAT_VERSION = 3
MAX_MODEL_BYTES = 900 << 20  # a gallery keeps its model in one SQLite value, of at most 1 GB
PREPROCESSING = {"centre": "head and shoulders", "facing": "left"}


def save_model(recogniser: Recogniser, path: str | Path, overwrite: bool = False) -> None:
    """Writes a recogniser to one safetensors file, which only its owner can read.

    Args:
        recogniser: From `fit`. Its plugins must be registered, since the file holds their names.
        path: The file to write.
        overwrite: Whether to replace a file that is there.

    Examples:
        >>> gerfjax.save_model(recogniser, "model.safetensors")
        >>> gerfjax.load_model("model.safetensors").size
        (128, 88)
    """
    data = to_bytes(recogniser)
    with atomic(new_file(path, overwrite)) as draft:
        draft.touch(0o600)
        draft.write_bytes(data)


def load_model(path: str | Path) -> Recogniser:
    """The recogniser in a model file. Nothing in the file is run or imported.

    Args:
        path: From `save_model` or `gerfjax fit`, of this release or an earlier one.

    Examples:
        >>> gerfjax.save_model(recogniser, "again.safetensors")
        >>> gerfjax.load_model("again.safetensors").source
        'synthetic (54 walks of 6 subjects)'
    """
    path = Path(path).expanduser()
    require(path.is_file(), f"{path}: no such file. `gerfjax fit` makes a model.")
    too_large = f"{path} is over {MAX_MODEL_BYTES >> 20} MB, so it is no model."
    require(path.stat().st_size <= MAX_MODEL_BYTES, too_large)
    return from_bytes(path.read_bytes(), str(path))


def to_bytes(recogniser: Recogniser) -> bytes:
    """The file's content. A recogniser that would not come back from it the same is refused."""
    arrays: dict[str, np.ndarray] = {}
    model, cohort = devices.fetch(recogniser.model), recogniser.cohort
    pack = functools.partial(states.pack, arrays=arrays)
    header = {
        "recipe": str(model.method),
        "preprocessing": PREPROCESSING | {"size": recogniser.size},
        "states": [[pack(one.states) for one in channels] for channels in model.channels],
        "units": [[pack(one.unit) for one in channels] for channels in model.channels],
        "cohort": [cohort and pack(cohort.data[feature]) for feature in model.method.features],
        "calibration": pack(recogniser.calibration),
        "camera": pack(recogniser.camera),
        "angles": pack(recogniser.angles),
        "provenance": pack(recogniser.provenance),
        "fmr": recogniser.rate,
        "fitted_on": recogniser.source,
    }
    try:
        text = json.dumps(header)
        structure: Any = jax.tree.structure(model)
        is_same = structure == jax.tree.structure(_model(json.loads(text), arrays))
    except (TypeError, ValueError):
        is_same = False
    require(
        is_same,
        f"{model.method.brief} cannot be saved. Register each of its plugins, and keep their "
        "states in dicts, tuples, NamedTuples or registered dataclasses.",
    )
    metadata = {"format_version": str(FORMAT_VERSION), "gerfjax": gerfjax.__version__}
    metadata |= {"model": text, "sha256": _checksum(text, arrays)}
    data = safetensors.numpy.save(arrays, metadata)
    too_large = f"The model is over {MAX_MODEL_BYTES >> 20} MB. Use a smaller method."
    require(len(data) <= MAX_MODEL_BYTES, too_large)
    return data


def from_bytes(data: bytes, where: str) -> Recogniser:
    """The recogniser in a file's content. `where` names it in messages."""
    damaged = f"{where} is damaged, or no gerfjax model. Copy or fit it again."
    try:
        arrays = safetensors.numpy.load(data)
        metadata = model_metadata(data)
        version = int(metadata["format_version"])
        is_newer = version > FORMAT_VERSION  # and so may be summed in another way
        is_whole = is_newer or metadata["sha256"] == _checksum(metadata["model"], arrays)
    except Exception as error:  # safetensors, JSON or a missing key
        raise GerfjaxError(damaged) from error
    newer = f"{where} has format {version}, from a newer gerfjax. Upgrade to open it."
    require(not is_newer, newer)
    require(is_whole, damaged)
    try:
        return _recogniser(json.loads(metadata["model"]), arrays, version)
    except GerfjaxError as error:
        remedy = "If it uses plugins of your own, give --plugins."
        raise GerfjaxError(f"{where}: {error} {remedy}") from error
    except Exception as error:  # whole, but its parts do not fit together
        cause = f"{where} does not fit its own recipe ({type(error).__name__})"
        raise GerfjaxError(
            f"{cause}. A plugin's state must be a pytree of arrays. Fit it again."
        ) from error


def identity(data: bytes) -> str:
    """The same for two files of one model, whose bytes may be in another order."""
    return model_metadata(data)["sha256"]


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _model(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    method = parse_method(header["recipe"])
    no_units = [[None] * len(channels) for channels in header["states"]]  # as in format 1

    def channel(steps: tuple[Step, ...], packed: Any, unit: str | None) -> Channel:
        modules = (step.entry.target.__module__ for step in steps)
        pairs = zip(packed[2], modules, strict=True)
        fitted = tuple(states.unpack(state, arrays, module) for state, module in pairs)
        return Channel(steps, fitted, None if unit is None else arrays[unit])

    chains = zip(method.chains, header["states"], header.get("units", no_units), strict=True)
    channels = tuple(
        tuple(channel(chain.steps, *pair) for pair in zip(packed, units, strict=True))
        for chain, packed, units in chains
    )
    if not all(channels):
        raise ValueError("no channels")
    return Model(method, channels)


def _recogniser(header: dict[str, Any], arrays: dict[str, np.ndarray], version: int) -> Recogniser:
    other = "It centres or faces its walks by a rule that this release does not have. Fit it again."
    require(PREPROCESSING.items() <= header["preprocessing"].items(), other)
    size = Settings.of(size=header["preprocessing"]["size"]).size or DEFAULT_SIZE
    check_rate(rate := float(header["fmr"]))
    calibration = states.unpack(header["calibration"], arrays, Calibration.__module__)
    if calibration and min(len(field) for field in calibration) < max(len(calibration.rates), 1):
        raise ValueError("a ragged calibration")
    camera = states.unpack(header.get("camera"), arrays, CameraCheck.__module__)
    angles = states.unpack(header.get("angles"), arrays, Angles.__module__)
    model, cohort = _model(header, arrays), None
    if version == 1:
        model = migration.with_control_points(model)
    if version < 3:
        model = migration.in_format_3(model)
    if any(header["cohort"]):
        stored = dict(zip(model.method.features, map(arrays.get, header["cohort"]), strict=True))
        cohort = migration.cohort_of(model, stored)
    model = devices.replicate(model)
    if version == 1 and cohort:
        model = with_units(model, cohort)
    provenance = states.unpack(header.get("provenance"), arrays, Provenance.__module__)
    source = str(header["fitted_on"])
    return Recogniser(model, size, calibration, camera, rate, source, cohort, angles, provenance)
