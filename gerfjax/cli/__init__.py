"""The command line: a small absl module for each command. JAX loads only when one runs."""

import atexit
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

import gerfjax
from gerfjax.core.errors import unknown

COMMANDS = {
    "demo": "Compare methods on synthetic walkers; needs no data",
    "list": "Show the datasets, protocols, methods and plugins",
    "inspect": "Count, picture and check the walks of some data",
    "prepare": "Build a dataset for TFDS",
    "evaluate": "Fit and score methods under a protocol, and write a report",
    "report": "Make a finished run's tables and plots again, as you want them",
    "explain": "Show which parts of the body draw two walks together or apart",
    "extract": "Save templates or embeddings, with their labels, for use elsewhere",
    "export": "Save aligned silhouettes as PNG folders or an OpenGait tree",
    "fit": "Fit a method, calibrate its thresholds, and save it",
    "enroll": "Add someone's walks to a gallery",
    "identify": "Say who in a gallery is walking: a name, unknown or undecided",
    "verify": "Say whether two walks are of one person",
    "gallery": "List a gallery's people, or remove one",
}


def main(argv: Sequence[str] | None = None) -> NoReturn:
    """Runs the command that the first argument names, and exits."""
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name == "--version":
        print(gerfjax.__version__)
    elif name in ("--help", "-h", "help"):
        listed = "\n".join(f"  {command:<9} {summary}" for command, summary in COMMANDS.items())
        print(f"{gerfjax.__doc__}\n\nUsage: gerfjax COMMAND [--help]\n\n{listed}")
    elif name not in COMMANDS:
        sys.exit(f"error: {unknown('command', name, COMMANDS)}")
    else:
        if argv is None:
            _collect_less()
        importlib.import_module(f"gerfjax.cli.{name}").COMMAND.main(arguments)
    sys.exit(0)


def _collect_less() -> None:
    """Searching JAX's and matplotlib's modules for garbage is wasted work, also at exit."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
