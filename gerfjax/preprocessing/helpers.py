"""Processes that decode and align folders of frames, which threads cannot do side by side."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

from gerfjax.core import parallel
from gerfjax.core.walk import Clip, Recording, Size, Walk
from gerfjax.preprocessing.alignment import align

FEWEST_WALKS = 128  # that repay starting them
MOST_HELPERS = 8
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "PYTHONWARNINGS": "ignore",  # of files that get a note of ours
    "MALLOC_TOP_PAD_": str(32 << 20),  # or glibc gives back each walk's frames, and asks anew
}


@contextlib.contextmanager
def helpers_for(
    recordings: Sequence[Recording], size: Size
) -> Iterator[Callable[[Recording], Walk | None] | None]:
    """A function that aligns a recording in a helper, or gives None to leave it to the caller.

    There is no such function where helpers would gain nothing.
    """
    count = min(parallel.cores(), MOST_HELPERS)
    if count < 2 or sum(one.portable is not None for one in recordings) < FEWEST_WALKS:
        yield None
        return
    import loky  # which, unlike multiprocessing, does not run the user's script again

    options = {"initializer": _serve, "initargs": (os.getpid(),), "env": _ENVIRONMENT}
    with loky.ProcessPoolExecutor(count, **options) as pool:
        started = pool.submit(int)  # until then, the caller does the work

        def helped(recording: Recording) -> Walk | None:
            is_ready = started.done() and not started.exception()
            if not (is_ready and recording.portable and (load := recording.portable())):
                return None
            with parallel.aside(), contextlib.suppress(BrokenExecutor):  # a helper was killed
                return pool.submit(_aligned, load, size).result()
            return None

        yield helped


def _serve(parent: int) -> None:
    """The run itself answers Ctrl-C. If it is killed, a helper would wait for it for ever."""

    def end_with_it() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_it, daemon=True).start()


def _aligned(load: Callable[[], Any], size: Size) -> Walk | None:
    """Video and ready GEIs depend on the run's other settings, so they are left to it."""
    clip = load()
    return align(clip, size) if isinstance(clip, Clip) and not clip.averaged else None
