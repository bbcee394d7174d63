"""The people to recognise, with their walks and the model, in one file."""

import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

import jax
import numpy as np

import gerfjax
from gerfjax import scoring
from gerfjax.core.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.core.table import Table
from gerfjax.core.walk import Size, Walk
from gerfjax.preprocessing.heading import faced_left
from gerfjax.recognition import database, decisions, model_file, removal
from gerfjax.recognition.admission import Names, insert_new
from gerfjax.recognition.answers import Identification, Verification
from gerfjax.recognition.cohort import Cohort
from gerfjax.recognition.crowd import Crowd, CrowdRates, measure
from gerfjax.recognition.database import clean_name
from gerfjax.recognition.recogniser import OUTLINES, Recogniser, read_walk
from gerfjax.recognition.tail import Tail
from gerfjax.recognition.training import default_recogniser, successor
from gerfjax.runtime.padding import aligned_empty
from gerfjax.settings import DEFAULT_FPS, DEFAULT_SIZE

AT_A_TIME = 64  # walks to embed


class Roster(NamedTuple):
    """A gallery in memory, as it stood at one revision."""

    revision: str
    recogniser: Recogniser
    crowd: Crowd


class Gallery:
    """The people to recognise, with their walks and the model, in one file.

    It holds no lock between calls, and sees others' changes. A walk is anything that `read_walk`
    takes.

    Args:
        path: The file, which the first enrolment makes.
        model: A recogniser or its file, which replaces the gallery's own at the next enrolment.
        segmenter: For videos, as in `read_walk`. Use one for all of a gallery's walks.

    Examples:
        >>> gallery = gerfjax.Gallery("people.db", recogniser)
        >>> gallery.enroll("Ann", gerfjax.synthetic_walk(101))
        1
        >>> gallery.identify(gerfjax.synthetic_walk(101, "nm-02"), closed_set=True).subject
        'Ann'
    """

    def __init__(
        self,
        path: str | Path,
        model: Recogniser | str | Path | None = None,
        *,
        segmenter: Any = None,
    ) -> None:
        self.segmenter = segmenter
        self.path = Path(path).expanduser()
        self._wanted = model_file.load_model(model) if isinstance(model, str | Path) else model
        self._loaded: tuple[str, Recogniser] | None = None
        self._names: Names | None = None
        self._roster: Roster | None = None
        self._taught: tuple[Crowd, Recogniser] | None = None
        self._rates: tuple[str, Cohort | None, Crowd, CrowdRates | None] | None = None

    def people(self) -> dict[str, int]:
        """Each person's number of walks."""
        return database.people(self.path)

    def enroll(self, subject: str, *walks: Any, fps: float = DEFAULT_FPS) -> int:
        """Adds all the walks or, if one cannot be used, none. Returns how many were new."""
        subject, size = clean_name(subject), self.size
        read = (read_walk(walk, size, fps, segmenter=self.segmenter) for walk in walks)
        return self.enroll_walks([(subject, walk) for walk in read])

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
            recogniser = self._model(connection, self._wanted)
            known, self._names = self._names, None  # until this is sure to be kept
            if known is None or known.revision != database.state(connection)[0]:
                known = Names.of(database.subjects(connection))
            new = insert_new(connection, recogniser, walks, known)
            if added := self._embed(connection, recogniser, new):
                database.new_revision(connection)
            if not self._wanted and (better := successor(recogniser, known.walks.values())):
                self._model(connection, better)
            revision = database.state(connection)[0]
        self._names = known._replace(revision=revision)
        return added

    def remove(self, subject: str) -> int:
        """Overwrites all that the file holds of someone. Returns how many walks that was."""
        return removal.remove(self.path, subject)

    def identify(
        self,
        walk: Any,
        fmr: float | None = None,
        top: int = 5,
        fps: float = DEFAULT_FPS,
        *,
        closed_set: bool = False,
        cohort: Any = None,
    ) -> Identification:
        """Who is walking, or that it is nobody here, or that it cannot be told.

        `fmr` is the chance that a stranger is taken for anyone in the gallery. `closed_set` names
        the first candidate, for a study in which everyone who passes is enrolled. `cohort` is
        other people's walks from the same camera: a `Cohort`, or what one is made from.
        """
        require(not closed_set or cohort is None, "A closed set needs no threshold. Drop --cohort.")
        query = self._query(walk, fps, cohort, None, needs_rates=not closed_set)
        return decisions.identification(query, fmr, top, closed_set)

    def verify(
        self,
        subject: str,
        walk: Any,
        fmr: float | None = None,
        fps: float = DEFAULT_FPS,
        *,
        cohort: Any = None,
    ) -> Verification:
        """Whether a walk is of the one person named."""
        return decisions.verification(self._query(walk, fps, cohort, clean_name(subject)), fmr)

    def _query(
        self, source: Any, fps: float, cohort: Any, claimed: str | None, needs_rates: bool = True
    ) -> decisions.Query:
        roster = self._current()
        _, recogniser, crowd = roster
        eligible, rates = np.arange(len(crowd.names)), None
        if claimed is not None:
            decisions.require_threshold(recogniser)
            if claimed not in crowd.names:
                raise database.unknown_person(claimed, crowd.names)
            eligible = np.array([crowd.names.index(claimed)])
        walk = read_walk(source, recogniser.size, fps, segmenter=self.segmenter)
        if cohort is not None:
            cohort = Cohort.of(cohort, fps, self.segmenter)
            cohort.check_absent(recogniser, walk)
        if needs_rates:
            crowd, rates = self._measured(roster, cohort)
        probe = recogniser.embed([walk])
        return decisions.Query.of(self._adapted(recogniser, crowd), crowd, rates, probe, eligible)

    def _adapted(self, recogniser: Recogniser, crowd: Crowd) -> Recogniser:
        """A metric that learns from the gallery does so once for all queries."""
        if self._taught is None or self._taught[0] is not crowd:
            model = scoring.adapted_to(recogniser.model, crowd.walks)
            self._taught = crowd, dataclasses.replace(recogniser, model=model)
        return self._taught[1] if recogniser.model.method.adapts else recogniser

    def _stored_model(self, connection: Connection) -> Recogniser | None:
        _, digest, _ = database.state(connection)
        if digest and (self._loaded is None or self._loaded[0] != digest):
            (data,) = connection.execute("SELECT data FROM model").fetchone()
            self._loaded = digest, model_file.from_bytes(data, f"The model in {self.path}")
        return self._loaded[1] if digest and self._loaded else None

    def _model(self, connection: Connection, wanted: Recogniser | None) -> Recogniser:
        """Within a write: installs the wanted or default model, and embeds stored walks for it."""
        _, stored, embedded_by = database.state(connection)
        new = wanted or (None if stored else default_recogniser())
        is_installed = self._loaded and self._loaded[0] == stored and self._loaded[1] is new
        if new and not is_installed:
            data = model_file.to_bytes(new)
            self._loaded = model_file.identity(data), new
            if self._loaded[0] != stored:
                if stored:
                    logging.getLogger("gerfjax").info("%s: changing to the new model", self.path)
                database.store_model(connection, data, self._loaded[0])
                embedded_by = None
        recogniser = self._stored_model(connection)
        assert recogniser
        if embedded_by != gerfjax.__version__:
            connection.execute("DELETE FROM embeddings")
            self._embed(connection, recogniser, _stored_walks(connection))
            connection.execute("UPDATE state SET embedded_by = ?", (gerfjax.__version__,))
            database.new_revision(connection)
        return recogniser

    def _embed(
        self, connection: Connection, recogniser: Recogniser, walks: Iterator[tuple[int, str, Walk]]
    ) -> int:
        count = 0
        while batch := list(itertools.islice(walks, AT_A_TIME)):
            try:
                parts = _arrays_of(recogniser.embed([walk for _, _, walk in batch]))
            except UnusableWalkError as error:
                cause = f"its model cannot use one of the walks: {error}"
                raise GerfjaxError(f"{self.path} is unchanged, since {cause}.") from error
            packed = map(database.pack_embedding, zip(*parts, strict=True))
            rows = zip((number for number, _, _ in batch), packed, strict=True)
            connection.executemany("INSERT INTO embeddings VALUES (?, ?)", rows)
            count += len(batch)
        return count

    def _current(self) -> Roster:
        if self._roster is None:
            self._renew_embeddings()
        with database.transaction(self.path) as connection:
            revision, _, embedded_by = database.state(connection)
            if self._roster and self._roster.revision == revision:
                return self._roster
            subjects = database.subjects(connection)
            recogniser = self._stored_model(connection)
            if not (subjects and recogniser):
                raise GerfjaxError(f"{self.path} is empty. Enrol someone first.")
            if embedded_by == gerfjax.__version__:
                stored = connection.execute("SELECT data FROM embeddings ORDER BY id")
                rows = (database.unpack_embedding(data) for (data,) in stored)
            else:  # another release may embed differently, and the frames are what lasts
                singles = (recogniser.embed([walk]) for _, _, walk in _stored_walks(connection))
                rows = ([part[0] for part in _arrays_of(one)] for one in singles)
            _, _, first = next(database.stored_walks(connection))
            structure = jax.tree.structure(recogniser.embed([first]).data)
            embeddings: list[np.ndarray] = []
            for at, row in zip(range(len(subjects)), rows, strict=True):
                embeddings = embeddings or [
                    aligned_empty((len(subjects), *part.shape), part.dtype) for part in row
                ]
                for channel, part in zip(embeddings, row, strict=True):
                    channel[at] = part
        names, numbers = np.unique(np.array(subjects, object), return_inverse=True)
        labels = recogniser.labels(numbers, embeddings.pop())
        crowd = Crowd(names.tolist(), Table(labels, jax.tree.unflatten(structure, embeddings)))
        self._roster = Roster(revision, recogniser, crowd)
        return self._roster

    def _renew_embeddings(self) -> None:
        """Replaces what another release derived from the frames."""
        with database.transaction(self.path) as connection:
            _, digest, embedded_by = database.state(connection)
        if digest and embedded_by != gerfjax.__version__:
            self._if_writable(lambda connection: self._model(connection, None))

    def _if_writable(self, write: Callable[[Connection], object]) -> None:
        """For what only saves time later: a query neither waits for it nor fails without it."""
        writing = database.transaction(self.path, write=True, wait=0)
        with contextlib.suppress(GerfjaxError), writing as connection:
            write(connection)

    def _measured(self, roster: Roster, cohort: Cohort | None) -> tuple[Crowd, CrowdRates | None]:
        if self._rates is None or self._rates[:2] != (roster.revision, cohort):
            if cohort is None:
                self._rates = roster.revision, None, roster.crowd, self._own_rates(roster)
            else:
                crowd = roster.crowd.join(cohort.embedded(roster.recogniser))
                self._rates = roster.revision, cohort, crowd, measure(roster.recogniser, crowd)
        return self._rates[2:]

    def _own_rates(self, roster: Roster) -> CrowdRates | None:
        """Measured at the first query after a change, and kept in the file if it can be written."""
        key = f"{roster.revision} {gerfjax.__version__}"
        with database.transaction(self.path) as connection:
            query = "SELECT arrays FROM derived WHERE revision = ?"
            if kept := connection.execute(query, (key,)).fetchone():
                fields = list(database.unpack(kept[0]).values())
                size = len(Tail._fields)
                return CrowdRates(Tail(*fields[:size]), Tail(*fields[size:-2]), *fields[-2:])
        if rates := measure(roster.recogniser, roster.crowd):
            fields = [*rates.tail, *rates.everyone, *rates[2:]]
            data = database.pack(**{str(at): field for at, field in enumerate(fields)})
            insert = "INSERT INTO derived SELECT ?, ? FROM state WHERE revision = ?"
            self._if_writable(lambda file: file.execute(insert, (key, data, roster.revision)))
        return rates


def _arrays_of(embedded: Table) -> list[np.ndarray]:
    """What is stored of each walk: every array of every embedding, and then the outline."""
    return [*jax.tree.leaves(embedded.data), embedded.labels[OUTLINES]]


def _stored_walks(connection: Connection) -> Iterator[tuple[int, str, Walk]]:
    for number, name, walk in database.stored_walks(connection):
        yield number, name, faced_left(walk)
