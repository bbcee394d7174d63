"""The cache of compiled code, which a program turns on before it imports JAX.

JAX writes its entries in place and never replaces one, so a kill can leave one that it would warn
of for ever. Its own size limit lists the folder at every write, and fails on older entries.
"""

import contextlib
import os
import re
import warnings
from pathlib import Path
from typing import Any

import platformdirs

MOST_BYTES = 256 << 20
_UNREADABLE = r"Error reading persistent compilation cache entry for '([\w.-]+)'"
_UNWRITABLE = "Error writing persistent compilation cache entry"


def keep_compiled_code() -> None:
    """Has JAX keep every program that it compiles. If it cannot, each run compiles again."""
    folder = platformdirs.user_cache_path("gerfjax", appauthor=False)
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder)) == str(folder):
        _trim(folder)
        _mend_on_warning(folder)


def _trim(folder: Path) -> None:
    """Deletes the entries that were used longest ago, until the rest fit."""
    with contextlib.suppress(OSError):  # another run may be trimming too
        entries = [(entry, entry.stat()) for entry in folder.glob("*-cache")]
        entries.sort(key=lambda pair: max(pair[1].st_atime, pair[1].st_mtime), reverse=True)
        kept = 0
        for entry, status in entries:
            kept += status.st_size
            if kept > MOST_BYTES:
                entry.unlink()


def _mend_on_warning(folder: Path) -> None:
    """JAX names the function whose entry it cannot read. With that gone, it writes a new one."""
    show = warnings.showwarning

    def mend_or_show(message: Warning | str, *details: Any, **more: Any) -> None:
        if not (damaged := re.match(_UNREADABLE, str(message))):
            return show(message, *details, **more)
        for entry in folder.glob(f"{damaged[1]}-*-cache"):
            with contextlib.suppress(OSError):
                entry.unlink()
        return None

    warnings.showwarning = mend_or_show
    warnings.filterwarnings("always", _UNREADABLE)
    warnings.filterwarnings("ignore", _UNWRITABLE)  # a full disk only costs the next run time
