"""What every binary shares: absl's flags and start-up, and errors without tracebacks."""

import contextlib
import dataclasses
import inspect
import io
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import wrapt
from absl import app, flags, logging as absl_logging

from gerfjax.core.errors import GerfjaxError, printable, require, unknown
from gerfjax.runtime.cache import keep_compiled_code
from gerfjax.settings import OUTSIDE, Settings, help_of

WHERE = ("data", "dataset", "data_dir", "pattern", "images", "fps", "segmenter")
DATA = (*WHERE, "size", "subjects", "bvh", "seed", "plugins")
JOINED = ("set", "plugins", "methods", "sweep", "names")  # flags that add up, as if with commas
LISTED = ("data", *OUTSIDE)  # settings that take several paths
GALLERY = {"gallery": ("people.db", "The gallery's file.")}
DECISION: dict[str, tuple[Any, str]] = {
    "fmr": (float, "The chance of accepting a stranger, as a fraction (the model's own)."),
    "cohort": (str, "Other people's walks from the same camera, to set the threshold by."),
    "json": (False, "Print JSON, a line for each answer."),
}
_DEFINERS = {bool: flags.DEFINE_bool, int: flags.DEFINE_integer, float: flags.DEFINE_float}


@dataclasses.dataclass(frozen=True)
class Command:
    """An absl binary. Each has flags of its own, so that several can run in one process.

    `run` gets any paths that follow, every flag of `extra`, and those `settings` that were given,
    so that the rest can come from a config. An extra flag is its default or type, and its help.
    """

    usage: str
    run: Callable[..., Any]
    settings: Sequence[str] = ()
    extra: dict[str, tuple[Any, str]] = dataclasses.field(default_factory=dict)

    def main(self, arguments: Sequence[str] | None = None) -> None:
        """Parses the flags, runs, and exits."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
        with _reporting_errors():
            arguments = sys.argv[1:] if arguments is None else arguments
            app.run(self._start, ["gerfjax", *arguments], flags_parser=self._parse)

    def _repeats(self, name: str) -> bool:
        return name in JOINED or (name in LISTED and name in self.settings)

    def _flags(self) -> flags.FlagValues:
        values = flags.FlagValues()
        settings = {name: (getattr(Settings, name), help_of(name)) for name in self.settings}
        for name, (default, text) in (settings | self.extra).items():
            is_type = isinstance(default, type)
            kind, default = (default, None) if is_type else (type(default), default)
            define: Any = _DEFINERS.get(kind, flags.DEFINE_string)
            define = flags.DEFINE_multi_string if self._repeats(name) else define
            define(name, default, text, flag_values=values, module_name="Flags")
        return values

    def _parse(self, argv: list[str]) -> tuple[list[str], dict[str, Any]]:
        values = self._flags()
        if {"--help", "-h"} & set(argv):
            print(f"Usage: {self.usage}", inspect.getdoc(self.run), sep="\n\n")
            print(values.module_help("Flags"))
            sys.exit(0)
        # By default absl would let JAX and TFDS chatter.
        flags.FLAGS([argv[0], f"--verbosity={absl_logging.WARNING}"])
        try:
            paths = flags.FLAGS(values(argv, known_only=True))[1:]  # such as --pdb_post_mortem
        except flags.UnrecognizedFlagError as error:
            raise unknown("flag", f"--{error.flagname}", map("--{}".format, values)) from error
        except flags.Error as error:
            raise GerfjaxError(f"{error}. See --help.") from error
        takes_paths = inspect.getfullargspec(self.run).varargs
        require(takes_paths or not paths, f"Unexpected {paths[:1]}. Write flags as --name=value.")
        given = {}
        for name in (name for name in values if values[name].present or name in self.extra):
            value, times = values[name].value, values[name].present
            repeated = f"--{name} is given {times} times. Give it once."
            require(self._repeats(name) or times < 2, repeated)
            if isinstance(value, list) and (name in JOINED or len(value) == 1):
                value = ",".join(value)
            given[name] = value
        return paths, given

    def _start(self, parsed: tuple[list[str], dict[str, Any]]) -> None:
        """Makes the settings of the whole process, which only a program may, and runs."""
        keep_compiled_code()
        os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
        warnings.filterwarnings("ignore", module="PIL")  # of files that get a note of ours
        logger, handler = logging.getLogger("gerfjax"), logging.StreamHandler(_Plain(sys.stderr))
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False
        try:
            with contextlib.redirect_stdout(_Plain(sys.stdout)):
                self.run(*parsed[0], **parsed[1])
            sys.stdout.flush()
        finally:
            logger.removeHandler(handler)
            logger.propagate = True
        sys.exit(0)


class _Plain(wrapt.ObjectProxy):
    """A stream on which users' names stay text, and cannot steer a terminal."""

    def write(self, text: str) -> int:
        return self.__wrapped__.write(printable(text))


@contextlib.contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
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
            remedy = "Check the path, its permissions and the free space."
            sys.exit(f"error: {printable(str(cause))}. {remedy}")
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
