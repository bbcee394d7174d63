"""Links inside an archive, followed among its own members and never onto the disk."""

import bisect
import posixpath
from collections.abc import Iterable
from typing import Any, NamedTuple

MOST_HOPS = 8  # through links to links
MOST_COPIES = 10  # members that links may add for each real one, past the first 100,000


class Member(NamedTuple):
    """A file or folder in an archive."""

    name: str
    key: Any  # to read it by
    size: int | None  # None for a folder


class Link(NamedTuple):
    """A second name for the member, or everything in the folder, at `target`."""

    name: str
    target: str  # from the archive's root

    @classmethod
    def relative(cls, name: str, target: str) -> "Link":
        """A symbolic link, whose target counts from its own folder."""
        return cls(name, posixpath.join(posixpath.dirname(name), target))


def followed(entries: Iterable[Member | Link]) -> tuple[list[Member], list[str]]:
    """The members with a copy under each link's name, and the links that lead to nothing."""
    members: list[Member] = []
    waiting: list[Link] = []
    for entry in entries:
        if isinstance(entry, Member):
            members.append(entry)
        else:
            waiting.append(entry)
    most = 100_000 + MOST_COPIES * len(members)
    for _ in range(MOST_HOPS if waiting else 0):
        by_name = {posixpath.normpath(member.name): member for member in members}
        names, unsolved = sorted(by_name), []
        pending = sorted(posixpath.normpath(link.name) for link in waiting)
        for link in waiting:
            own, target = map(posixpath.normpath, link)
            if f"{own}/".startswith(f"{target}/") or target == ".":
                continue  # back to a folder that holds it
            found = [target] * (target in by_name) + _inside(names, target)
            if not found or _inside(pending, target):
                unsolved.append(link)
                continue
            members += (by_name[name]._replace(name=own + name[len(target) :]) for name in found)
            if len(members) > most:
                raise OverflowError("its links multiply its members past all use")
        waiting = unsolved
    return members, [link.name for link in waiting]


def _inside(names: list[str], folder: str) -> list[str]:
    """Of sorted names. "0" is the character after the slash."""
    return names[bisect.bisect(names, f"{folder}/") : bisect.bisect_left(names, f"{folder}0")]
