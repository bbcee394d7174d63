"""The cache of compiled code, which a program turns on before it imports JAX."""

import contextlib
import os

import platformdirs


def keep_compiled_code() -> None:
    """Has JAX keep every program that it compiles. If it cannot, each run compiles again."""
    folder = platformdirs.user_cache_path("gerfjax", appauthor=False)
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
