"""What every binary shares: flags, help, the runtime's set-up, and errors without tracebacks."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import io
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from gerfjax.errors import GerfjaxError, require, unknown
from gerfjax.settings import Settings, help_of

DATA = (
    "data",
    "dataset",
    "data_dir",
    "pattern",
    "fps",
    "size",
    "subjects",
    "bvh",
    "seed",
    "plugins",
)
REPEATABLE = ("set", "plugins", "methods")
GALLERY = {"gallery": ("people.db", "The gallery's file.")}
DECISION: dict[str, tuple[Any, str]] = {
    "fmr": (float, "The chance of accepting a stranger, as a fraction (the model's own)."),
    "cohort": (str, "Other people's walks from the same camera, to set the threshold by."),
    "json": (False, "Print JSON, a line for each answer."),
}


@dataclasses.dataclass(frozen=True)
class Command:
    """`run` gets the paths that follow, if it takes any, and the flags that were given."""

    usage: str
    run: Callable[..., Any]
    settings: Sequence[str] = ()
    extra: dict[str, tuple[Any, str]] = dataclasses.field(
        default_factory=dict
    )  # default or type, help
    takes_paths: bool = False

    def main(self, arguments: Sequence[str] | None = None) -> None:
        arguments = sys.argv[1:] if arguments is None else arguments
        options = {
            name: (getattr(Settings, name), help_of(name)) for name in self.settings
        } | self.extra
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
        if {"--help", "-h"} & set(arguments):
            print(self._help(options))
            return
        with _reporting_errors():
            paths, given = _parse(arguments, options)
            require(
                self.takes_paths or not paths,
                f"Unexpected {paths[:1]}. Write flags as --name=value.",
            )
            defaults = {
                name: None if isinstance(d, type) else d for name, (d, _) in self.extra.items()
            }
            with _runtime():
                self.run(*paths, **defaults | given)

    def _help(self, options: dict[str, tuple[Any, str]]) -> str:
        lines = [f"Usage: {self.usage}", "", inspect.getdoc(self.run) or "", ""]
        for name, (default, text) in options.items():
            shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
            is_plain = shown in (None, "") or isinstance(shown, bool | type)
            lines.append(f"  --{name:<12} {text}{'' if is_plain else f' [{shown}]'}")
        return "\n".join(lines)


def _parse(
    arguments: Sequence[str], options: dict[str, tuple[Any, str]]
) -> tuple[list[str], dict[str, Any]]:
    values = flags.FlagValues()
    by_type = {bool: flags.DEFINE_bool, int: flags.DEFINE_integer, float: flags.DEFINE_float}
    for name, (default, text) in options.items():
        define: Any = by_type.get(
            default if isinstance(default, type) else type(default), flags.DEFINE_string
        )
        if name in REPEATABLE:
            define = flags.DEFINE_multi_string
        define(name, None, text, flag_values=values)
    try:
        paths = values(["gerfjax", *arguments])[1:]
    except flags.UnrecognizedFlagError as error:
        raise unknown("flag", f"--{error.flagname}", (f"--{name}" for name in options)) from error
    except flags.Error as error:
        raise GerfjaxError(f"{error}. See --help.") from error
    given = {name: value for name, value in values.flag_values_dict().items() if value is not None}
    for name in given:
        if name in REPEATABLE:
            given[name] = ",".join(given[name])
        elif values[name].present > 1:
            raise GerfjaxError(f"--{name} is given {values[name].present} times. Give it once.")
    return paths, given


@contextlib.contextmanager
def _runtime() -> Iterator[None]:
    """Settings of the whole process, which only a program may change, not a library."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "gerfjax"
    with contextlib.suppress(OSError):  # without the cache, every run compiles
        cache.mkdir(0o700, parents=True, exist_ok=True)
        if os.access(cache, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    logger, handler = logging.getLogger("gerfjax"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


@contextlib.contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except GerfjaxError as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory. Use a smaller --size or fewer methods.")
    except Exception as error:
        if place := _place_in_plugin(error):
            first_line = str(error).partition("\n")[0]
            sys.exit(f"error: {place}: {type(error).__name__}: {first_line}")
        if isinstance(error, OSError):
            cause = f"{error.filename}: {error.strerror}" if error.filename else error
            sys.exit(f"error: {cause}. Check the path, its permissions and the free space.")
        raise


def _place_in_plugin(error: Exception) -> str | None:
    """The last line of a user's plugin file that the error passed through."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}"
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("gerfjax_plugin:")
    ]
    return places[-1] if places else None
