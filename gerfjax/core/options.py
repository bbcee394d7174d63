"""Plugins' options as text and back: numbers, truth values, text, paths, tuples and None."""

import ast
import inspect
import math
import re
from pathlib import Path, PurePath
from typing import Any

from gerfjax.core.errors import GerfjaxError

KINDS = (bool, int, float, str, tuple, PurePath, type(None))
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ANNOTATED = {"Path": Path, "tuple": tuple, "float": float, "int": int, "bool": bool, "str": str}
_WANTED = {bool: "true or false", int: "a whole number", tuple: "a tuple, such as (1,2)"}


def split(text: str, separator: str) -> list[str]:
    """Cuts at a regular expression, but not inside quotes or brackets."""
    pieces, start, depth = [], 0, 0
    for token in re.finditer(f"{_QUOTED}|[][()]|(?P<cut>{separator})", text):
        depth += (token[0] in "([") - (token[0] in ")]")
        if token["cut"] and not depth:
            pieces.append(text[start : token.start()])
            start = token.end()
    return [*pieces, text[start:]]


def as_text(value: Any) -> str:
    """What `convert` reads back. Text is quoted where a recipe would take it for its own."""
    if not isinstance(value, str | PurePath):
        return repr(value)
    text = str(value)
    is_plain = re.fullmatch(r"[^\W\d]\w*", text) and text.lower() not in ("none", "true", "false")
    return text if is_plain else repr(text)


def convert(value: Any, parameter: inspect.Parameter, name: str) -> Any:
    """A value, or its text, as the type of the option's default or else of its annotation."""
    value = value.tolist() if hasattr(value, "tolist") else value  # from NumPy
    text = value.strip() if isinstance(value, str) else as_text(value)
    annotation = str(parameter.annotation)
    may_be_none = parameter.default is None or re.search("None|Optional", annotation)
    if may_be_none and text.lower() == "none":
        return None
    kind: Any = type(parameter.default)
    if parameter.default is None:
        kind = next((kind for word, kind in _ANNOTATED.items() if word in annotation), None)
    literal = _literal(text)
    try:
        return _as_kind(literal, text, kind or type(literal))
    except (TypeError, ValueError):
        wanted = _WANTED.get(kind, "a number")
        raise GerfjaxError(f"{name} must be {wanted}, not '{text}'.") from None


def _literal(text: str) -> Any:
    """What the text is in Python, with tuples for lists; the text itself if it is nothing."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value

    try:
        value = frozen(ast.literal_eval({"true": "True", "false": "False"}.get(text.lower(), text)))
        hash(value)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
    return value


def _as_kind(literal: Any, text: str, kind: type) -> Any:
    if issubclass(kind, str | PurePath):
        return kind(literal if isinstance(literal, str) else text)
    if kind is tuple and isinstance(literal, int | float):
        return (literal,)
    if kind in (int, float) and math.isfinite(number := kind(text)):
        return number
    if kind in (bool, tuple) and isinstance(literal, kind):
        return literal
    raise ValueError(text)
