"""Other people's walks from the same camera, which show how alike strangers look there."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gerfjax.data.loading import open_data
from gerfjax.errors import require
from gerfjax.pipeline.extraction import read_all
from gerfjax.pipeline.model import spread_over_subjects
from gerfjax.recognition.database import digest_of
from gerfjax.recognition.recogniser import Embedded, Recogniser, read_walk
from gerfjax.settings import DEFAULT_FPS, Settings
from gerfjax.walk import Label, Recording, Walk, folded_name, log_notes

if TYPE_CHECKING:
    from jaxtyping import Int

MOST_WALKS = 1024


class _Read(NamedTuple):
    recogniser: Recogniser
    people: Int[np.ndarray, " walks"]
    embedded: Embedded
    digests: set[bytes]


class Cohort:
    """People who are never named. Make one to read their walks once for many decisions.

    `data` is a folder, archive or manifest, records from `from_arrays`, or a list with one walk
    of each person.
    """

    def __init__(self, data: Any, fps: float = DEFAULT_FPS) -> None:
        self._data = data if isinstance(data, str | Path) else list(data)
        self._fps = fps
        self._read: _Read | None = None

    @classmethod
    def of(cls, data: Any, fps: float) -> Cohort:
        return data if isinstance(data, Cohort) else cls(data, fps)

    def embedded(self, recogniser: Recogniser) -> tuple[Int[np.ndarray, " walks"], Embedded]:
        read = self._for(recogniser)
        return read.people, read.embedded

    def check_absent(self, recogniser: Recogniser, walk: Walk) -> None:
        require(
            digest_of(walk) not in self._for(recogniser).digests,
            "The cohort holds a walk that is being compared. It must be other people's walks.",
        )

    def _for(self, recogniser: Recogniser) -> _Read:
        if self._read is None or self._read.recogniser is not recogniser:
            self._read = self._embed(recogniser)
        return self._read

    def _recordings(self, recogniser: Recogniser) -> list[Recording]:
        if isinstance(self._data, list) and not any(isinstance(one, Mapping) for one in self._data):
            read = functools.partial(read_walk, size=recogniser.size, fps=self._fps)
            return [
                Recording(Label(str(at), ""), f"cohort walk {at}", functools.partial(read, walk))
                for at, walk in enumerate(self._data)
            ]
        found = open_data(Settings.of(data=self._data, fps=self._fps, size=recogniser.size))
        log_notes(found.notes, "`gerfjax inspect`")
        return found.recordings

    def _embed(self, recogniser: Recogniser) -> _Read:
        recordings = self._recordings(recogniser)
        names = np.array([folded_name(one.label.subject) for one in recordings], str)
        chosen = spread_over_subjects(names, MOST_WALKS)
        readings = read_all([recordings[row] for row in chosen], [], recogniser.size)
        walks, notes = {}, []
        for row, reading in zip(chosen, readings, strict=True):
            notes += reading.notes
            if reading.walk and not reading.walk.flaw:
                walks[row] = reading.walk
        log_notes(notes, "`gerfjax inspect`")
        require(walks, "The cohort has no usable walk. `gerfjax inspect` shows why.")
        people = np.unique(names[list(walks)], return_inverse=True)[1]
        embedded = recogniser.embed(list(walks.values()))
        return _Read(recogniser, people, embedded, {*map(digest_of, walks.values())})
