"""Pickles of NumPy arrays, such as OpenGait's, read without running anything that they name."""

import io
import pickle
import re
from typing import Any

import numpy as np

from gerfjax.core.errors import GerfjaxError, UnusableWalkError
from gerfjax.reading import images

_NUMPY = ("_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar")
_BYTES = (("_codecs", "encode"), ("__builtin__", "bytes"))  # as protocols before 3 spell them
MOST_DEPTH, MOST_KEYS = 2, 256  # of dicts
_NUMERIC = re.compile(r"b1|[ui][1248]|f[248]")


class RefusedPickleError(GerfjaxError):
    """It would run code. That stops a run, where a damaged file is only left out."""


class _Inert:
    """Stands for a NumPy constructor, and only remembers what it was given."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle._Unpickler):
    """The Python unpickler, whose memo is a dict: the C one allocates whatever index it is told."""

    dispatch = pickle._Unpickler.dispatch.copy()

    def find_class(self, module: str, name: str) -> Any:
        is_bytes = (module, name) in _BYTES
        if is_bytes or (module.split(".")[0] == "numpy" and name in _NUMPY):
            return type(name, (_Inert,), {})  # a fresh class, since a pickle can alter one
        raise RefusedPickleError(
            f"refused: the pickle asks for {module}.{name}, and only NumPy arrays are admitted. "
            "Remove the file, or save its frames as images."
        )

    def load_bytearray8(self) -> None:
        """Reads the bytes that are there, where the original first allocates the stated size."""
        self.dispatch[pickle.BINBYTES8[0]](self)  # type: ignore[arg-type]

    dispatch[pickle.BYTEARRAY8[0]] = load_bytearray8  # type: ignore[assignment]


def load_arrays(data: bytes) -> dict[str, Any]:
    """The `named_arrays` of a pickle, each rebuilt from its shape, type and bytes."""
    return named_arrays(_Unpickler(io.BytesIO(data), encoding="latin1").load())


def named_arrays(loaded: Any, name: str = "", depth: int = 0) -> dict[str, Any]:
    """Each numeric array or list of them, by its keys in any dicts. The rest is passed over."""
    if isinstance(loaded, dict) and depth < MOST_DEPTH:
        if len(loaded) > MOST_KEYS:
            raise UnusableWalkError(f"it has over {MOST_KEYS} entries; save one walk in it")
        parts = (
            named_arrays(one, f"{name}/{key}".lstrip("/"), depth + 1) for key, one in loaded.items()
        )
        return {key: array for part in parts for key, array in part.items()}
    loaded = _rebuilt(loaded)
    if isinstance(loaded, np.ndarray) and loaded.dtype.kind != "O":
        return {name: loaded} if loaded.dtype.kind in "buif" else {}
    if isinstance(loaded, list | tuple | np.ndarray):
        images.check_size(max(len(loaded), 1), 1)
        frames = [*map(_rebuilt, loaded)]
        if frames and all(isinstance(frame, np.ndarray) for frame in frames):
            images.check_size(1, 1, sum(frame.nbytes for frame in frames))
            return {name: frames}
    return {}


def _rebuilt(array: Any) -> Any:
    """What a stand-in for an array stands for: numbers, or a list of its objects."""
    if type(array).__name__ not in ("_reconstruct", "_frombuffer"):
        return array
    axes: Any = None
    if array.state is None:  # protocol 5
        data, dtype, shape, order, *more = array.arguments
        axes = more[0] if more else None
    else:
        _, shape, dtype, is_fortran, data = array.state
        order = "F" if is_fortran else "C"
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if not (_NUMERIC.fullmatch(code) and byte_order in "<>|="):
        return data if isinstance(data, list) else None
    if isinstance(data, _Inert):
        data = data.arguments[0] if data.arguments else b""
    if isinstance(data, str):  # old protocols write each byte as the character of that number
        data = data.encode("latin1")
    values = np.frombuffer(data, byte_order + code)
    if axes is not None:  # NumPy 2.4 keeps a transposed array as it lies
        return values.reshape(shape).transpose(axes)
    return values.reshape(shape, order=order)
