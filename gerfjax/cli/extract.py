from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Saves the arrays templates, subjects, walks, views and notes in one .npz file.

    With --method or --model it has embeddings in place of templates.
    """
    arrays = gerfjax.extract(**flags)
    kind = next(iter(arrays))
    print(f"Wrote {kind} of shape {arrays[kind].shape} to {flags['out']}")


USAGE = "gerfjax extract --data=PATH [--feature=gei, --method=NAME or --model=FILE] [--out=FILE]"
FLAGS = {
    "feature": (str, "A feature, with any options, such as gei:cycles=one (gei)."),
    "method": (str, "A method, which is fitted as `evaluate` would fit it."),
    "model": (str, "A saved model."),
    "out": ("templates.npz", "The file to write."),
    "overwrite": (False, "Replace that file if it exists."),
}
COMMAND = Command(USAGE, run, (*DATA, "protocol", "split", "view", "set"), FLAGS)
