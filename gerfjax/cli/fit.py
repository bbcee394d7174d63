from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Fits on the training subjects of a dataset's protocol or of a split, or on all of your own.

    --protocol=all fits on every subject of a dataset.
    """
    print(gerfjax.fit(**flags), f"Wrote {flags['out']}", sep="\n")


USAGE = "gerfjax fit --data=PATH [--dataset=NAME] [--method=best] [--out=FILE]"
FLAGS = {
    "method": ("best", "A named method or a recipe."),
    "fmr": (float, "The false-match rate for its decisions, as a fraction (0.01)."),
    "out": ("model.safetensors", "The file to write."),
    "overwrite": (False, "Replace that file if it exists."),
}
COMMAND = Command(USAGE, run, (*DATA, "protocol", "split", "view", "set", "tune", "sweep"), FLAGS)
