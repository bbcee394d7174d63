"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import base64
import contextlib
import csv
import hashlib
import itertools
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gerfjax.core.errors import require


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Gives a draft to write, with the same suffix, and moves it to `path` when done."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def new_file(path: str | Path, overwrite: bool) -> Path:
    """Checks, before any long work, that writing `path` will succeed and lose nothing."""
    path = Path(path).expanduser()
    require(not path.is_dir(), f"{path} is a folder. Give a file name.")
    require(overwrite or not path.exists(), f"{path} exists. Give another name, or --overwrite.")
    path.parent.mkdir(parents=True, exist_ok=True)
    require(os.access(path.parent, os.W_OK), f"{path.parent} is read-only. Write somewhere else.")
    return path


def fresh_name(folder: Path) -> Path:
    """The first of folder/1, folder/2, … that does not exist."""
    return next(path for n in itertools.count(1) if not (path := folder / str(n)).exists())


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        is_formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
        return f"'{value}" if is_formula else value

    with atomic(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *([cell(value) for value in row] for row in rows)])


def file_name(text: str) -> str:
    """Safe on any system. Where that changed the text, a hash keeps two names apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:60]
    is_same = plain == text == text.lower()
    return plain if is_same else f"{plain}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def data_uri(kind: str, data: bytes) -> str:
    """A file's content as an address, for a page that needs no other file."""
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
