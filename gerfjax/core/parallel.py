"""Threads for work that releases the interpreter: decoding, OpenCV and compiled JAX."""

import collections
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import threadpoolctl

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _blas() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401 (it brings a second BLAS, which must be loaded to be seen)

    return threadpoolctl.ThreadpoolController()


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
        # BLAS's own threads spin after each small product, and starve the workers beside them.
        with _blas().limit(limits=1, user_api="blas"):
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) >= workers + ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
