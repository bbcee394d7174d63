"""Small text files that users write: manifests, splits and lists."""

import json
from pathlib import Path
from typing import Any

from gerfjax.core.errors import GerfjaxError, require

MAX_TEXT_BYTES = 256 << 20


def read_bytes(path: Path) -> bytes:
    """A small file's content."""
    require(path.is_file(), f"{path}: no such file. Check the path.")
    too_large = f"{path} is over the limit of {MAX_TEXT_BYTES >> 20} MB. Is it the right file?"
    require(path.stat().st_size <= MAX_TEXT_BYTES, too_large)
    return path.read_bytes()


def decode(data: bytes, where: object) -> str:
    """UTF-8 text, with or without a byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise GerfjaxError(
            f"{where} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in a spreadsheet)."
        ) from error


def read_json(path: Path) -> Any:
    """A small JSON file's content."""
    data = read_bytes(path)
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise GerfjaxError(f"{path} is not valid JSON: {error}. Correct it.") from error
