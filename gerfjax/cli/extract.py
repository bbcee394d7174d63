from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Saves the arrays templates, subjects, walks, views and notes in one .npz file."""
    print(
        f"Wrote templates of shape {gerfjax.extract(**flags)['templates'].shape} to {flags['out']}"
    )


COMMAND = Command(
    "gerfjax extract --data=PATH [--feature=gei] [--out=FILE]",
    run,
    (*DATA, "view", "set"),
    {
        "feature": ("gei", "A feature, with any options, such as gei:cycles=one."),
        "out": ("templates.npz", "The file to write."),
        "overwrite": (False, "Replace that file if it exists."),
    },
)
