from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Segments and aligns every walk once, and writes a sequence for each pass."""
    print(f"Wrote {gerfjax.export(**flags)}")


USAGE = "gerfjax export --data=PATH [--format=png|opengait] --out=DIR"
FLAGS = {
    "format": ("png", "png for folders of frames, or opengait for its pickles."),
    "out": (str, "A new or empty folder."),
}
COMMAND = Command(USAGE, run, (*DATA, "view"), FLAGS)
