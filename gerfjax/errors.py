"""Errors that a user can put right. The command line prints them without a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class GerfjaxError(ValueError):
    """Bad input. The message gives the cause and the remedy."""


class UnusableWalkError(GerfjaxError):
    """One walk gives no template. A run over many walks names it and goes on."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise GerfjaxError(message)


def unknown(what: str, name: str, known: Iterable[str]) -> GerfjaxError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    known = sorted(known)
    near = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean '{near[0]}'?" if near else ""
    choices = f"Choose from: {', '.join(known)}." if known else "There are none."
    return GerfjaxError(f"Unknown {what} '{name}'.{hint} {choices}")


def some(names: Iterable[object], most: int = 6) -> str:
    """The first few of `names`, short enough for a message."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
