"""A CSV file with a row for each walk."""

import csv
import functools
import io
import math
import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from gerfjax.core.errors import GerfjaxError, first_few, require, unknown
from gerfjax.core.notes import Note
from gerfjax.core.walk import ROLES, Clip, Label, Recording, Source, Video, folded_name
from gerfjax.reading import text
from gerfjax.reading.layout import Found, example
from gerfjax.reading.leaves import file_kind, load_leaf, real_path
from gerfjax.reading.single import single_leaf

COLUMNS = ("path", "subject", "role", "probe_set", "view", "first", "last", "fps")
SUFFIXES = (".csv", ".tsv", ".txt")


def read_manifest(path: Path, fps: float) -> Found:
    """The walks that a manifest lists. `fps` is for rows that give none."""
    notes: list[Note] = []
    recordings = []
    for line, row in _rows(path, notes):
        try:
            recordings.append(_recording(row, path.parent, fps))
        except GerfjaxError as error:
            raise GerfjaxError(f"{path}, line {line}: {error}") from error
    require(recordings, f"{path} lists no walks. Add a row for each under the header.")
    roleless = [one.where for one in recordings if not one.label.role]
    cause = f"{first_few(roleless, 2)} have no role, but other rows do"
    require(len(roleless) in (0, len(recordings)), f"{path}: {cause}. Give every row one.")
    _check_spelling({one.label.subject for one in recordings}, path)
    layout = example("row", Path(recordings[0].where).name, recordings[0].label)
    return Found(_under_listed_folders(recordings), notes, layout=layout)


def _under_listed_folders(recordings: list[Recording]) -> list[Recording]:
    """A listed folder holds one walk, so a path listed inside it is that same walk."""
    listed = {one.source.path for one in recordings if one.source}

    @functools.cache
    def outermost(path: str) -> str | None:
        parent = os.path.dirname(path)  # noqa: PTH120 (Path is several times slower)
        above = outermost(parent) if parent != path else None
        return above or (path if path in listed else None)

    return [
        one._replace(source=one.source._replace(path=outermost(one.source.path) or ""))
        for one in recordings
        if one.source
    ]


def _rows(path: Path, notes: list[Note]) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, which is the first line to name both required columns."""
    lines = io.StringIO(text.decode(text.read_bytes(path), path), newline="").readlines()
    try:
        start, separator, header = _header(lines, path)
        if extra := [name for name in header if name and name not in COLUMNS]:
            notes.append(Note(str(path), f"columns kept only as labels: {first_few(extra)}"))
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
        for cells in reader:
            line, cells = start + reader.line_num, [cell.strip() for cell in cells]
            if not any(cells) or [*map(_column, cells)] == header:
                continue
            cause = f"more cells than columns. Quote cells that hold {separator!r}"
            require(not any(cells[len(header) :]), f"{path}, line {line}: {cause}.")
            yield line, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise GerfjaxError(f"{path} is not valid CSV: {error}. Check its quotes.") from error


def _header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:100], 1):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            header = [*map(_column, cells)]
            if "path" in header and "subject" in header:
                twice = [name for name in COLUMNS if header.count(name) > 1]
                require(not twice, f"{path}: two columns are named {first_few(twice)}. Remove one.")
                return number, separator, header
    raise GerfjaxError(
        f"{path}: no header with the columns path and subject. Add one, and save it as UTF-8 CSV."
    )


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _recording(row: dict[str, str], base: Path, fps: float) -> Recording:
    for column in ("path", "subject"):
        require(row.get(column), f"the {column} is empty. Fill it in, or delete the row.")
    for column in COLUMNS:
        is_clean = not re.search(r"[\0-\x1f]", row.get(column, ""))
        require(is_clean, f"the {column} holds a line break or control character. Retype it.")
    name = row["path"].replace("\\", "/")
    path = base / Path(name).expanduser() if name.startswith("~/") else base / name
    is_there = os.path.exists(path)  # noqa: PTH110 (Path raises on an overlong name)
    require(is_there, f"{path}: no such file or folder. Paths count from the manifest's folder.")
    role = row.get("role", "").lower()
    if role and role not in ROLES:
        raise unknown("role", role, ROLES)
    first, last = _number(row, "first", 0), _number(row, "last", sys.maxsize >> 1)
    fps = _number(row, "fps", fps)
    is_range = first <= last and first % 1 == last % 1 == 0
    require(is_range, "first and last must be frame numbers, in order.")
    require(1 <= fps <= 1000, "fps must be between 1 and 1000.")
    span = range(int(first), int(last) + 1) if row.get("first") or row.get("last") else None
    walk = f"{name}[{int(first)}:{int(last) if row.get('last') else ''}]" if span else name
    subject = unicodedata.normalize("NFC", row["subject"])
    further = tuple((name, cell) for name, cell in row.items() if name and name not in COLUMNS)
    label = Label(subject, walk, row.get("view", ""), role, row.get("probe_set", ""), further)
    source = Source(real_path(path), span) if span else Source(real_path(path))
    load = functools.partial(_load, path, fps, span)
    portable = None if file_kind(path.name) else lambda: load
    return Recording(label, str(path), load, source, portable)


def _load(path: Path, fps: float, span: range | None) -> Clip | Video:
    return load_leaf(single_leaf(path), fps, span=span)


def _number(row: dict[str, str], column: str, default: float) -> float:
    if not (cell := row.get(column)):
        return default
    require(
        column == "fps" or not re.fullmatch(r"\d{1,3}[.,]\d{3}", cell),
        f"{column} is '{cell}', which could be a decimal or thousands. Write the digits alone.",
    )
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    require(0 <= value < 1e15, f"{column} is '{cell}'. Write a plain number, or leave it empty.")
    return value


def _check_spelling(subjects: set[str], path: Path) -> None:
    """Two spellings of one name would make one person two, and could put them in both splits."""
    seen: dict[str, str] = {}
    for subject in sorted(subjects):
        other = seen.setdefault(folded_name(subject).lstrip("0"), subject)
        question = f"are '{other}' and '{subject}' one subject?"
        require(other == subject, f"{path}: {question} Spell them alike, or further apart.")
