"""The people to recognise, with their walks and the model, in one file."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import gerfjax
from gerfjax.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.pipeline.channel import aligned_empty
from gerfjax.pipeline.extraction import template_of
from gerfjax.recognition import database, decisions, model_file
from gerfjax.recognition.calibration import Calibration
from gerfjax.recognition.database import clean_name
from gerfjax.recognition.decisions import Identification, Local, Verification
from gerfjax.recognition.recogniser import Recogniser, read_walk
from gerfjax.recognition.roster import OwnRates, Roster, measure_own_rates
from gerfjax.recognition.training import default_recogniser
from gerfjax.settings import DEFAULT_FPS, DEFAULT_SIZE
from gerfjax.walk import Size, Walk

AT_A_TIME = 64  # walks to embed


class Gallery:
    """A handle on a gallery file. It holds no lock between calls, and sees others' changes.

    A `model` replaces the gallery's own at the next enrolment. A walk is anything that
    `read_walk` takes.
    """

    def __init__(self, path: str | Path, model: Recogniser | str | Path | None = None) -> None:
        self.path = Path(path).expanduser()
        self._wanted = model_file.load_model(model) if isinstance(model, str | Path) else model
        self._loaded: tuple[str, Recogniser] | None = None
        self._roster: Roster | None = None
        self._rates: tuple[str, OwnRates] | None = None

    def people(self) -> dict[str, int]:
        """Each person's number of walks."""
        return database.people(self.path)

    def enroll(self, subject: str, *walks: Any, fps: float = DEFAULT_FPS) -> int:
        """Adds all the walks or, if one cannot be used, none. Returns how many were new."""
        subject, size = clean_name(subject), self.size
        return self.enroll_walks([(subject, read_walk(walk, size, fps)) for walk in walks])

    @property
    def size(self) -> Size:
        """What to align new walks to."""
        recogniser = self._wanted
        if recogniser is None and self.path.is_file():
            with database.transaction(self.path, write=True, create=True) as connection:
                recogniser = self._stored_model(connection)
        return recogniser.size if recogniser else DEFAULT_SIZE

    def enroll_walks(self, walks: Iterable[tuple[str, Walk]]) -> int:
        """Adds pairs of a name and an aligned walk in one transaction."""
        with database.transaction(self.path, write=True, create=True) as connection:
            recogniser = self._model(connection)
            added = self._embed(connection, recogniser, self._insert(connection, recogniser, walks))
            if added:
                database.new_revision(connection)
        return added

    def remove(self, subject: str) -> int:
        """Overwrites all that the file holds of someone. Returns how many walks that was."""
        return database.remove(self.path, subject)

    def identify(
        self, walk: Any, fmr: float | None = None, top: int = 5, fps: float = DEFAULT_FPS
    ) -> Identification:
        """`fmr` is the chance that a stranger is taken for anyone in the gallery."""
        roster = self._current()
        recogniser = roster.recogniser
        probe = recogniser.embed([read_walk(walk, recogniser.size, fps)])
        compared = recogniser.compare(probe, roster.embeddings, roster.subjects)
        rates = self._own_rates(roster)
        local = Local(rates.search, 1, len(roster.names)) if rates else None
        threshold = decisions.choose_threshold(recogniser, compared, fmr, local)
        return decisions.identification(compared, roster.subjects, roster.names, threshold, top)

    def verify(
        self, subject: str, walk: Any, fmr: float | None = None, fps: float = DEFAULT_FPS
    ) -> Verification:
        """Whether a walk is of the one person named."""
        roster, subject = self._current(), clean_name(subject)
        recogniser = roster.recogniser
        decisions.require_threshold(recogniser)
        if subject not in roster.names:
            raise database.unknown_person(subject, roster.names)
        rows = np.flatnonzero(roster.subjects == roster.names.index(subject))
        probe = recogniser.embed([read_walk(walk, recogniser.size, fps)])
        compared = recogniser.compare(
            probe, [channel[rows] for channel in roster.embeddings], 0 * rows
        )
        rates = self._own_rates(roster)
        return decisions.verification(
            recogniser, compared, fmr, rates and Local(rates.pair, len(rows), len(roster.names))
        )

    def _stored_model(self, connection: sqlite3.Connection) -> Recogniser | None:
        (digest,) = connection.execute("SELECT model_digest FROM state").fetchone()
        if digest and (self._loaded is None or self._loaded[0] != digest):
            (data,) = connection.execute("SELECT data FROM model").fetchone()
            self._loaded = digest, model_file.from_bytes(data, f"The model in {self.path}")
        return self._loaded[1] if digest and self._loaded else None

    def _model(self, connection: sqlite3.Connection) -> Recogniser:
        """Within a write: installs the wanted or default model, and embeds stored walks for it."""
        stored, embedded_by = connection.execute(
            "SELECT model_digest, embedded_by FROM state"
        ).fetchone()
        if new := self._wanted or (None if stored else default_recogniser()):
            data = model_file.to_bytes(new)
            self._loaded = model_file.identity(data), new
            if self._loaded[0] != stored:
                if stored:
                    logging.getLogger("gerfjax").info("%s: changing to the new model", self.path)
                connection.execute("DELETE FROM model")
                connection.execute("INSERT INTO model VALUES (?)", (data,))
                connection.execute("UPDATE state SET model_digest = ?", self._loaded[:1])
                embedded_by = None
        recogniser = self._stored_model(connection)
        assert recogniser
        if embedded_by != gerfjax.__version__:
            connection.execute("DELETE FROM embeddings")
            self._embed(connection, recogniser, database.stored_walks(connection))
            connection.execute("UPDATE state SET embedded_by = ?", (gerfjax.__version__,))
            database.new_revision(connection)
        return recogniser

    def _insert(
        self,
        connection: sqlite3.Connection,
        recogniser: Recogniser,
        walks: Iterable[tuple[str, Walk]],
    ) -> Iterator[tuple[int, str, Walk]]:
        for name, walk in walks:
            name, query = clean_name(name), "SELECT subject FROM walks WHERE digest = ?"
            if known := connection.execute(query, (database.digest_of(walk),)).fetchone():
                require(
                    known[0] == name,
                    f"A walk given for {name} is enrolled as {known[0]}. Check whose it is.",
                )
                continue
            walk = _without_pictures(walk, recogniser)
            yield database.insert_walk(connection, name, walk), name, walk

    def _embed(
        self,
        connection: sqlite3.Connection,
        recogniser: Recogniser,
        walks: Iterator[tuple[int, str, Walk]],
    ) -> int:
        count = 0
        while batch := list(itertools.islice(walks, AT_A_TIME)):
            try:
                channels = recogniser.embed([walk for _, _, walk in batch])
            except UnusableWalkError as error:
                raise GerfjaxError(
                    f"{self.path} is unchanged, since its model cannot "
                    f"use one of the walks: {error}."
                ) from error
            rows = [
                (number, database.pack_embedding([c[at] for c in channels]))
                for at, (number, _, _) in enumerate(batch)
            ]
            connection.executemany("INSERT INTO embeddings VALUES (?, ?)", rows)
            count += len(batch)
        return count

    def _current(self) -> Roster:
        with database.transaction(self.path) as connection:
            revision, embedded_by = connection.execute(
                "SELECT revision, embedded_by FROM state"
            ).fetchone()
            if self._roster and self._roster.revision == revision:
                return self._roster
            subjects = [
                name for (name,) in connection.execute("SELECT subject FROM walks ORDER BY id")
            ]
            recogniser = self._stored_model(connection)
            if not (subjects and recogniser):
                raise GerfjaxError(f"{self.path} is empty. Enrol someone first.")
            if embedded_by == gerfjax.__version__:
                rows = (
                    database.unpack_embedding(data)
                    for (data,) in connection.execute("SELECT data FROM embeddings ORDER BY id")
                )
            else:  # another release may embed differently, and the frames are what lasts
                rows = (
                    [c[0] for c in recogniser.embed([walk])]
                    for _, _, walk in database.stored_walks(connection)
                )
            embeddings: list[np.ndarray] = []
            for at, row in zip(range(len(subjects)), rows, strict=True):
                embeddings = embeddings or [
                    aligned_empty((len(subjects), *part.shape)) for part in row
                ]
                for channel, part in zip(embeddings, row, strict=True):
                    channel[at] = part
        names, numbers = np.unique(np.array(subjects, object), return_inverse=True)
        self._roster = Roster(revision, recogniser, names.tolist(), numbers, embeddings)
        return self._roster

    def _own_rates(self, roster: Roster) -> OwnRates | None:
        """Measured at the first query after a change, and kept in the file if it can be written."""
        if len(roster.names) < decisions.MIN_PEOPLE or not roster.recogniser.calibration:
            return None
        key = f"{roster.revision} {gerfjax.__version__}"
        if self._rates is None or self._rates[0] != key:
            with database.transaction(self.path) as connection:
                kept = connection.execute(
                    "SELECT arrays FROM derived WHERE revision = ?", (key,)
                ).fetchone()
                saved = kept and OwnRates(
                    **{k: Calibration(*v) for k, v in database.unpack(kept[0]).items()}
                )
            self._rates = key, saved or measure_own_rates(roster)
            if not saved:
                data = database.pack(
                    **{k: np.array(v) for k, v in self._rates[1]._asdict().items()}
                )
                with (
                    contextlib.suppress(GerfjaxError),
                    database.transaction(self.path, write=True, wait=0) as connection,
                ):
                    connection.execute(
                        "INSERT INTO derived SELECT ?, ? FROM state WHERE revision = ?",
                        (key, data, roster.revision),
                    )
        return self._rates[1]


def _without_pictures(walk: Walk, recogniser: Recogniser) -> Walk:
    """Video frames show faces, so they are kept only for a model that cannot do without them."""
    bare = dataclasses.replace(walk, grey=None)
    try:
        for feature in recogniser.model.method.features if walk.grey is not None else ():
            template_of(feature, bare)
    except UnusableWalkError:
        return walk
    return bare
