"""Progress of long work on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import tqdm

Item = TypeVar("Item")


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yields `items`, with a bar on a terminal and a line now and then in a log, if it is slow."""
    if total < 2:
        return iter(items)
    delay, interval = (1.5, 0.1) if sys.stderr.isatty() else (10, 10)
    return iter(tqdm.tqdm(items, label, total, leave=False, delay=delay, mininterval=interval))
