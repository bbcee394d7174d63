"""Other people's walks from the same camera, which show how alike strangers look there."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gerfjax.core.errors import require
from gerfjax.core.notes import log_notes
from gerfjax.core.table import Table, numbered_labels
from gerfjax.core.walk import Label, Recording, Walk, folded_name
from gerfjax.data.loading import open_data
from gerfjax.pipeline.extraction import read_all
from gerfjax.recognition.database import digest_of
from gerfjax.recognition.recogniser import Recogniser, read_walk
from gerfjax.settings import DEFAULT_FPS, Settings

MOST_WALKS = 1024


class _Read(NamedTuple):
    recogniser: Recogniser
    embedded: Table
    digests: set[bytes]


class Cohort:
    """Other people's walks from the same camera, who set a threshold and are never named.

    Make one to read their walks once for many decisions.

    Args:
        data: A folder, archive or manifest, records from `from_arrays`, or a list with one walk of
            each person.
        fps: Of folders and arrays of frames.
        segmenter: For videos, as in `read_walk`.

    Examples:
        >>> cohort = gerfjax.Cohort([gerfjax.synthetic_walk(n) for n in range(200, 206)])
        >>> walks = gerfjax.synthetic_walk(101), gerfjax.synthetic_walk(102)
        >>> gerfjax.verify(recogniser, *walks, cohort=cohort).match
        False
    """

    def __init__(self, data: Any, fps: float = DEFAULT_FPS, segmenter: Any = None) -> None:
        self._data = data if isinstance(data, str | Path) else list(data)
        self._reading = {"fps": fps, "segmenter": segmenter}
        self._read: _Read | None = None

    @classmethod
    def of(cls, data: Any, fps: float, segmenter: Any) -> "Cohort":
        """A cohort as it is, or a new one from anything else."""
        return data if isinstance(data, Cohort) else cls(data, fps, segmenter)

    def embedded(self, recogniser: Recogniser) -> Table:
        """Their walks as `Recogniser.embed` gives them, with the people numbered from 0."""
        return self._for(recogniser).embedded

    def check_absent(self, recogniser: Recogniser, walk: Walk) -> None:
        """Stops if the cohort holds this very walk."""
        holds_it = (
            "The cohort holds a walk that is being compared. It must be other people's walks."
        )
        require(digest_of(walk) not in self._for(recogniser).digests, holds_it)

    def _for(self, recogniser: Recogniser) -> _Read:
        if self._read is None or self._read.recogniser is not recogniser:
            self._read = self._embed(recogniser)
        return self._read

    def _recordings(self, recogniser: Recogniser) -> list[Recording]:
        if isinstance(self._data, list) and not any(isinstance(one, Mapping) for one in self._data):
            read = functools.partial(read_walk, size=recogniser.size, **self._reading)
            return [
                Recording(Label(str(at), ""), f"cohort walk {at}", functools.partial(read, walk))
                for at, walk in enumerate(self._data)
            ]
        found = open_data(
            Settings.of(data=self._data, size=recogniser.size, **self._reading)
        ).logged()
        log_notes(found.notes, "`gerfjax inspect`")
        return found.recordings

    def _embed(self, recogniser: Recogniser) -> _Read:
        recordings = self._recordings(recogniser)
        names = np.array([folded_name(one.label.subject) for one in recordings], str)
        chosen = Table({"subject": names}, None).spread(MOST_WALKS)
        readings = read_all([recordings[row] for row in chosen], [], recogniser.size)
        walks, notes = {}, []
        for row, reading in zip(chosen, readings, strict=True):
            notes += reading.notes
            if reading.walk and not reading.walk.flaw:
                walks[row] = reading.walk
        log_notes(notes, "`gerfjax inspect`")
        require(walks, "The cohort has no usable walk. `gerfjax inspect` shows why.")
        embedded = recogniser.embed(list(walks.values()), numbered_labels(names[list(walks)]))
        return _Read(recogniser, embedded, {*map(digest_of, walks.values())})
