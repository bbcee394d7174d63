"""Threads for work that releases the interpreter: decoding, OpenCV and compiled JAX."""

import collections
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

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
) -> Generator[Result, None, None]:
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


@contextlib.contextmanager
def in_turn(turn: Any) -> Iterator[None]:
    """Holds a lock that `aside` can put down.

    Each small NumPy call hands the interpreter to another thread and waits to get it back. Two
    threads of those take up to twice as long as one, so they take turns at whole jobs instead.
    """
    outer = getattr(_thread, "turn", None)
    with turn:
        _thread.turn = turn
        try:
            yield
        finally:
            _thread.turn = outer


@contextlib.contextmanager
def aside(is_long: bool = True) -> Iterator[None]:
    """Gives up any turn during work that runs long without the interpreter.

    Hold no other lock here: whoever takes the turn might wait for it, and never give the turn back.
    """
    if not (is_long and (turn := getattr(_thread, "turn", None))):
        yield
        return
    _thread.turn = None
    turn.release()
    try:
        yield
    finally:
        turn.acquire()
        _thread.turn = turn
