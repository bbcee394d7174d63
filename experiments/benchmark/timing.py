"""Running something in a fresh process, for its seconds and its peak memory."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Timed(NamedTuple):
    seconds: float
    megabytes: float | None  # None if under this process's own, which a child starts from
    output: str


def process(*arguments: object, cache: Path | None = None) -> Timed:
    """Python with these arguments. `cache` is where the command line keeps compiled code."""
    environment = {name: value for name, value in os.environ.items() if "_CACHE_" not in name}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # which would slow every start
    environment |= {"XDG_CACHE_HOME": str(cache)} if cache else {}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=output, stderr=errors, env=environment
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, status
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{arguments} failed:\n{errors.read()[-2000:]}")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        is_its_own = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return Timed(seconds, megabytes if is_its_own else None, output.read())


def call(function: Callable[..., Any], *arguments: object) -> tuple[Any, float | None]:
    """The JSON result of a module's function on text arguments, and the process's megabytes."""
    code = (
        "import importlib, json, sys; m, f, *a = sys.argv[1:]; "
        "print(json.dumps(getattr(importlib.import_module(m), f)(*a)))"
    )
    done = process("-c", code, function.__module__, function.__name__, *arguments)
    return json.loads(done.output.splitlines()[-1]), done.megabytes


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cold_and_warm(work: Callable[[], object]) -> tuple[float, float]:
    """The first call, and the best of the next: up to five, or as many as start within 2 s."""
    cold, warm = seconds(work), [seconds(work)]
    while len(warm) < 5 and sum(warm) < 2:
        warm.append(seconds(work))
    return cold, min(warm)


def as_text(cell: object) -> str:
    if cell is None:
        return "–"
    return format(cell, ".3g" if cell < 100 else ".0f") if isinstance(cell, float) else str(cell)


def show(*cells: object) -> None:
    """A row of a Markdown table."""
    print("|", " | ".join(map(as_text, cells)), "|", flush=True)


def header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    show(*columns)
    show(*["---"] * len(columns))
