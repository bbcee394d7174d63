"""Processes that decode and align folders of frames, which threads cannot do side by side."""

import contextlib
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gerfjax.core import parallel
from gerfjax.core.walk import Clip, Recording, Size, Walk
from gerfjax.preprocessing.alignment import align

FEWEST_WALKS = 128  # that repay starting them
MOST_HELPERS = 8
IDLE_SECONDS = 10  # after which a helper ends, as it must if the run was killed
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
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

    options = {"timeout": IDLE_SECONDS, "initializer": _ignore_interrupts, "env": _ENVIRONMENT}
    with loky.ProcessPoolExecutor(count, **options) as pool:
        started = pool.submit(int)  # until then, the caller does the work

        def helped(recording: Recording) -> Walk | None:
            is_ready = started.done() and not started.exception()
            if not (is_ready and recording.portable and (load := recording.portable())):
                return None
            with parallel.aside():
                return pool.submit(_aligned, load, size).result()

        yield helped


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run itself answers Ctrl-C


def _aligned(load: Callable[[], Any], size: Size) -> Walk | None:
    """Video and ready GEIs depend on the run's other settings, so they are left to it."""
    clip = load()
    return align(clip, size) if isinstance(clip, Clip) and not clip.averaged else None
