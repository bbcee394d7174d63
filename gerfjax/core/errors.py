"""Errors that a user can put right. The command line prints them without a traceback."""

import difflib
import re
from collections.abc import Iterable

_CONTROLS = re.compile("[\0-\b\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # not tab or newline


class GerfjaxError(ValueError):
    """Bad input. The message gives the cause and the remedy.

    Examples:
        >>> try:
        ...     gerfjax.parse_method("gei/geni")
        ... except gerfjax.GerfjaxError as error:
        ...     print(error)
        gei/geni ends in a transform. End it in a metric, such as /euclidean.
    """

    def __str__(self) -> str:
        return printable(super().__str__())


class UnusableWalkError(GerfjaxError):
    """One walk gives no template. A run over many walks names it and goes on.

    Examples:
        >>> def cadence(walk):
        ...     if walk.period is None:
        ...         raise gerfjax.UnusableWalkError("it has no gait cycle")
        ...     return np.array([walk.fps / walk.period])
        >>> gerfjax.extract(dataset="synthetic", subjects=2, feature=cadence)["templates"].shape
        (18, 1)
    """


def require(condition: object, message: str) -> None:
    """Raises `GerfjaxError` with the message unless the condition holds."""
    if not condition:
        raise GerfjaxError(message)


def unknown(what: str, name: str, known: Iterable[str]) -> GerfjaxError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    known = sorted(known)
    near = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean '{near[0]}'?" if near else ""
    choices = f"Choose from: {', '.join(known)}." if known else "There are none."
    return GerfjaxError(f"Unknown {what} '{name}'.{hint} {choices}")


def first_few(names: Iterable[object], most: int = 6) -> str:
    """The first few of `names`, short enough for a message."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def printable(text: str) -> str:
    """With the characters that would steer a terminal, such as escape, spelt out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
