"""What a gallery checks of a new walk and its name, and what it keeps of it."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import NamedTuple

from gerfjax.core.errors import UnusableWalkError, require
from gerfjax.core.walk import Walk, folded_name
from gerfjax.pipeline.extraction import template_of
from gerfjax.recognition import database
from gerfjax.recognition.database import clean_name
from gerfjax.recognition.recogniser import Recogniser


class Names(NamedTuple):
    """Who is enrolled, kept between enrolments so that each need not read everyone again."""

    revision: str
    walks: collections.Counter[str]
    spellings: dict[str, str]  # by the folded name

    @classmethod
    def of(cls, subjects: list[str]) -> "Names":
        """From whose each walk is."""
        return cls("", collections.Counter(subjects), {folded_name(one): one for one in subjects})

    def check_spelling(self, name: str) -> None:
        """Stops if a new name is another's but for case or spacing."""
        spelt = self.spellings.setdefault(folded_name(name), name)
        require(
            name == spelt or name in self.walks,
            f"'{name}' and '{spelt}' differ only in case or spacing. For one person, write "
            f"'{spelt}'; for two, give names that are further apart.",
        )


def insert_new(
    connection: Connection, recogniser: Recogniser, walks: Iterable[tuple[str, Walk]], names: Names
) -> Iterator[tuple[int, str, Walk]]:
    """Stores each walk that is not there yet, and gives it with its number and name."""
    for name, walk in walks:
        name, query = clean_name(name), "SELECT subject FROM walks WHERE digest = ?"
        names.check_spelling(name)
        if known := connection.execute(query, (database.digest_of(walk),)).fetchone():
            clash = f"A walk given for {name} is enrolled as {known[0]}. Check whose it is."
            require(known[0] == name, clash)
            continue
        names.walks[name] += 1
        walk = _without_pictures(walk, recogniser)
        yield database.insert_walk(connection, name, walk), name, walk


def _without_pictures(walk: Walk, recogniser: Recogniser) -> Walk:
    """Video frames show faces, so they are kept only for a model that cannot do without them."""
    bare = dataclasses.replace(walk, grey=None)
    try:
        for feature in recogniser.model.method.features if walk.grey is not None else ():
            template_of(feature, bare)
    except UnusableWalkError:
        return walk
    return bare
