"""Progress of long work on standard error: a bar on a terminal, a line now and then in a log."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 1.5
LOG_SECONDS = 10.0
_display = threading.Lock()


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yields `items`. Quick work stays silent, and nested work leaves the line to the outer."""
    if total < 2 or not _display.acquire(blocking=False):
        yield from items
        return
    live = sys.stderr.isatty()
    start = time.monotonic()
    due, shown = start + (QUIET_SECONDS if live else LOG_SECONDS), False
    try:
        for done, item in enumerate(items, 1):
            yield item
            if (now := time.monotonic()) >= due:
                total = max(total, done)  # a video's stated length is only an estimate
                line = f"{label}: {done}/{total}, {(now - start) * (total / done - 1):.0f} s left"
                bar = ("#" * (20 * done // total)).ljust(20, ".")
                sys.stderr.write(f"\r\033[K[{bar}] {line}" if live else line + "\n")
                due, shown = now + (0.1 if live else LOG_SECONDS), True
    finally:
        if live and shown:
            sys.stderr.write("\r\033[K")
        _display.release()
