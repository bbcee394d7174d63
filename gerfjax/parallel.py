"""Threads for work that releases the interpreter: decoding, OpenCV and compiled JAX."""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads spin after each small product, and starve the workers beside them."""
    with _blas().limit(limits=1, user_api="blas") if _blas() else contextlib.nullcontext():
        yield


@functools.cache
def _blas() -> Any:
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:  # the numerical core runs without it, only slower
        return None
    import scipy.linalg  # noqa: F401 (it brings a second BLAS, which must be loaded to be seen)

    return ThreadpoolController()


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int = 1
) -> Iterator[Result]:
    """Like `map`, on threads, with at most `workers + ahead` results in memory.

    Called from one of its own workers it runs in place, since the cores are already busy.
    """
    if workers < 2 or getattr(_thread, "is_worker", False):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_thread, "is_worker", True))
    pending: collections.deque[Future[Result]] = collections.deque()
    try:
        with one_blas_thread():
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) >= workers + ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
