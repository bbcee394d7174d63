from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Saves the arrays templates, subjects, walks, views and notes in one .npz file."""
    shape = gerfjax.extract(**flags)["templates"].shape
    print(f"Wrote templates of shape {shape} to {flags['out']}")


USAGE = "gerfjax extract --data=PATH [--feature=gei] [--out=FILE]"
FLAGS = {
    "feature": ("gei", "A feature, with any options, such as gei:cycles=one."),
    "out": ("templates.npz", "The file to write."),
    "overwrite": (False, "Replace that file if it exists."),
}
COMMAND = Command(USAGE, run, (*DATA, "view", "set"), FLAGS)
