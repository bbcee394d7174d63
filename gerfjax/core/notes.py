"""Notes on what was left out or doubted. Code goes by a note's kind, never by its words."""

import enum
import logging
from collections.abc import Sequence
from typing import NamedTuple

from gerfjax.core.errors import printable

MOST_LOGGED = 10


class Kind(enum.StrEnum):
    """What a note is about, which decides where it is shown."""

    DOUBT = "doubt"  # printed as a warning
    ROUTINE = "routine"  # saved, but not printed one by one
    UNUSABLE = "unusable"  # a walk gives no template
    PROTOCOL = "protocol"  # the data falls short of the protocol; printed with the figures
    BIAS = "bias"  # the figures may be flattered; on every output that carries one


class Note(NamedTuple):
    """Something left out or doubted, and where."""

    where: str
    what: str
    kind: Kind = Kind.DOUBT

    def __str__(self) -> str:
        return printable(f"{self.where}: {self.what}").replace("\n", "\\n")

    def within(self, where: str) -> "Note":
        """The same note, placed inside something larger, such as a frame in its walk."""
        return self._replace(where=f"{where}/{self.where}" if self.where else where)

    @property
    def routine(self) -> bool:
        """Whether it is too common to print."""
        return self.kind == Kind.ROUTINE


def log_notes(notes: Sequence[Note], rest: str) -> None:
    """Warns of the first few that are not routine. `rest` says where all of them are."""
    logger, serious = logging.getLogger("gerfjax"), [note for note in notes if not note.routine]
    for note in serious[:MOST_LOGGED]:
        logger.warning("%s", note)
    if hidden := len(notes) - len(serious[:MOST_LOGGED]):
        message = "%d notes are not shown, %d of them routine: see %s"
        logger.warning(message, hidden, len(notes) - len(serious), rest)
