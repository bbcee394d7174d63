"""The gallery's SQLite file: its tables, its transactions, and walks as rows."""

import contextlib
import hashlib
import io
import json
import os
import sqlite3
import time
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from gerfjax.core.errors import GerfjaxError, require, unknown
from gerfjax.core.walk import Walk

FORMAT_VERSION = 1
APPLICATION_ID = 0x67657266  # "gerf"
WAIT_SECONDS = 600.0  # for another writer
_SETTINGS = "trusted_schema = OFF", "secure_delete = ON", "foreign_keys = ON", "synchronous = EXTRA"
_TABLES = (
    # `revision` changes with every write; `derived` holds what can be worked out again.
    "CREATE TABLE state (revision TEXT NOT NULL, model_digest TEXT, embedded_by TEXT)",
    "CREATE TABLE model (data BLOB NOT NULL)",
    "CREATE TABLE walks (id INTEGER PRIMARY KEY, subject TEXT NOT NULL, digest BLOB NOT NULL UNIQUE"
    ", fps REAL NOT NULL, period REAL, averaged INTEGER NOT NULL, arrays BLOB NOT NULL)",
    "CREATE TABLE embeddings (id INTEGER PRIMARY KEY REFERENCES walks "
    "ON DELETE CASCADE, data BLOB NOT NULL)",
    "CREATE TABLE derived (revision TEXT NOT NULL, arrays BLOB NOT NULL)",
    "INSERT INTO state (revision) VALUES ('')",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class _Patient(sqlite3.Connection):
    """Waits for a lock in short spells, since Ctrl-C goes unseen while SQLite itself waits."""

    wait = WAIT_SECONDS

    def execute(self, *arguments: Any) -> sqlite3.Cursor:
        deadline = time.monotonic() + self.wait
        while True:
            try:
                return super().execute(*arguments)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() >= deadline:
                    raise


@contextlib.contextmanager
def transaction(
    path: Path, write: bool = False, create: bool = False, wait: float = WAIT_SECONDS
) -> Iterator[sqlite3.Connection]:
    """All or nothing. The journal is deleted at each commit, so the one file is always complete."""
    if create and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    missing = f"{path}: no such gallery. `gerfjax enroll` starts one."
    require(path.is_file(), missing)
    try:
        opened = sqlite3.connect(path, min(wait, 0.1), isolation_level=None, factory=_Patient)
        with contextlib.closing(opened) as connection:
            connection.wait = wait
            for setting in _SETTINGS:
                connection.execute(f"PRAGMA {setting}")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                require(create, missing)
                path.chmod(0o600)
                for statement in _TABLES:
                    connection.execute(statement)
            _check_format(connection, path)
            yield connection
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise GerfjaxError(f"{path}: {error}. {_remedy(error)}") from error


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    (kind,) = connection.execute("PRAGMA application_id").fetchone()
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    foreign = f"{path} is a database, but no gerfjax gallery. Check the path."
    require(kind == APPLICATION_ID, foreign)
    newer = f"{path} has format {version}, from a newer gerfjax. Upgrade to open it."
    require(version <= FORMAT_VERSION, newer)


def _remedy(error: sqlite3.Error) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "The gallery is as it was. Free some disk space and try again."
    if name.startswith("SQLITE_BUSY"):
        return "Another program is writing to it. Try again when it is done."
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return "Check the permissions of the file and its folder."
    return "It is damaged, or no gallery. Check the path, or restore a copy."


def pack(**arrays: np.ndarray) -> bytes:
    """Arrays as one compressed value."""
    np.savez_compressed(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, np.ndarray]:
    """What `pack` packed."""
    try:
        return dict(np.load(io.BytesIO(data), allow_pickle=False))
    except Exception as error:  # from zipfile, zlib or NumPy
        raise sqlite3.DatabaseError("a stored walk cannot be read") from error


def digest_of(walk: Walk) -> bytes:
    """The same for the same aligned frames."""
    return hashlib.sha256(repr(walk.frames.shape).encode() + walk.frames.tobytes()).digest()


def insert_walk(connection: sqlite3.Connection, subject: str, walk: Walk) -> int:
    """Adds a walk, and returns its number."""
    grey = {} if walk.grey is None else {"grey": walk.grey}
    arrays = pack(frames=walk.frames, numbers=walk.numbers, **grey)
    values = (subject, digest_of(walk), float(walk.fps), walk.period, walk.averaged, arrays)
    inserted = connection.execute("INSERT INTO walks VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
    return inserted.lastrowid or 0


def stored_walks(connection: sqlite3.Connection) -> Iterator[tuple[int, str, Walk]]:
    """Each walk with its number and its person's name."""
    query = "SELECT id, subject, fps, period, averaged, arrays FROM walks ORDER BY id"
    for number, subject, fps, period, averaged, data in connection.execute(query):
        arrays = unpack(data)
        frames, numbers, grey = arrays["frames"], arrays["numbers"], arrays.get("grey")
        walk = Walk(frames, numbers, fps, period, grey=grey, averaged=bool(averaged))
        yield number, subject, walk


def pack_embedding(channels: Iterable[Any]) -> bytes:
    """One walk's arrays as one value, which is quick to read."""
    arrays = (np.asarray(array, order="C") for array in channels)  # safetensors ignores strides
    return safetensors.numpy.save({str(index): array for index, array in enumerate(arrays)})


def unpack_embedding(data: bytes) -> list[np.ndarray]:
    """What `pack_embedding` packed."""
    try:
        arrays = safetensors.numpy.load(data)
        return [arrays[str(index)] for index in range(len(arrays))]
    except (safetensors.SafetensorError, KeyError) as error:
        raise sqlite3.DatabaseError("a stored embedding cannot be read") from error


def state(connection: sqlite3.Connection) -> tuple[str, str | None, str | None]:
    """The revision, the model's digest, and the release that made the embeddings."""
    return connection.execute("SELECT revision, model_digest, embedded_by FROM state").fetchone()


def subjects(connection: sqlite3.Connection) -> list[str]:
    """Whose each walk is, in the order of enrolment."""
    return [name for (name,) in connection.execute("SELECT subject FROM walks ORDER BY id")]


def people(path: Path) -> dict[str, int]:
    """Each person's number of walks."""
    with transaction(path) as connection:
        return dict(connection.execute("SELECT subject, count(*) FROM walks GROUP BY subject"))


def store_model(connection: sqlite3.Connection, data: bytes, digest: str) -> None:
    """The stored embeddings are then another model's, and are marked so."""
    connection.execute("DELETE FROM model")
    connection.execute("INSERT INTO model VALUES (?)", (data,))
    connection.execute("UPDATE state SET model_digest = ?, embedded_by = NULL", (digest,))


def model_metadata(data: bytes) -> dict[str, str]:
    """The text at the head of a safetensors file."""
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]


def clean_name(subject: str) -> str:
    """A name as it is stored: trimmed, with one spelling for accents."""
    name = unicodedata.normalize("NFC", str(subject)).strip()
    is_name = 0 < len(name) <= 200 and name.isprintable()
    require(is_name, f"{subject!r} is no name. Give 1 to 200 printable characters.")
    return name


def unknown_person(subject: str, names: list[str]) -> GerfjaxError:
    """The error for a name that is not enrolled."""
    if len(names) <= 20:
        return unknown("person", subject, names)
    return GerfjaxError(f"'{subject}' is not in the gallery. `gerfjax gallery list` shows who is.")


def new_revision(connection: sqlite3.Connection) -> None:
    """Marks a change, which ends all that was worked out before it."""
    connection.execute("UPDATE state SET revision = ?", (uuid.uuid4().hex,))
    connection.execute("DELETE FROM derived")
