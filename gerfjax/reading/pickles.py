"""OpenGait's pickles, read without running anything that they name."""

import io
import pickle
import re
from typing import Any

import numpy as np

from gerfjax.core.errors import GerfjaxError, UnusableWalkError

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
        is_array = name in ("_reconstruct", "_frombuffer", "ndarray", "dtype")
        is_encoder = (module, name) == ("_codecs", "encode")
        if is_encoder or (module.split(".")[0] == "numpy" and is_array):
            return type(name, (_Inert,), {})  # a fresh class, since a pickle can alter one
        raise RefusedPickleError(
            f"refused: the pickle asks for {module}.{name}, and only NumPy arrays are admitted. "
            "Remove the file, or save its frames as images."
        )

    def load_bytearray8(self) -> None:
        """Reads the bytes that are there, where the original first allocates the stated size."""
        self.dispatch[pickle.BINBYTES8[0]](self)  # type: ignore[arg-type]

    dispatch[pickle.BYTEARRAY8[0]] = load_bytearray8  # type: ignore[assignment]


def load_array(data: bytes) -> np.ndarray:
    """The numeric array in a pickle, rebuilt from its shape, type and bytes."""
    try:
        loaded = _Unpickler(io.BytesIO(data)).load()
        return np.stack([*map(_rebuild, loaded)]) if isinstance(loaded, list) else _rebuild(loaded)
    except GerfjaxError:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise UnusableWalkError(
            "not a whole pickle of one numeric NumPy array; copy or make it again"
        ) from error


def _rebuild(array: _Inert) -> np.ndarray:
    if array.state is None:  # protocol 5
        data, dtype, shape, order = array.arguments[:4]
    else:
        _, shape, dtype, is_fortran, data = array.state
        order = "F" if is_fortran else "C"
    if isinstance(data, _Inert):  # protocol 2 spells bytes as text
        data = data.arguments[0].encode("latin1")
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if not (_NUMERIC.fullmatch(code) and byte_order in "<>|="):
        raise TypeError(code)
    return np.frombuffer(data, byte_order + code).reshape(shape, order=order)
