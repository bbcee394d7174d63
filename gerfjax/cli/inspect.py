from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Reads every walk, names what is left out or duplicated, and draws a contact sheet."""
    print(gerfjax.inspect(**flags))


USAGE = "gerfjax inspect --data=PATH [--dataset=NAME]"
FLAGS = {
    "out": ("runs/inspect", "Where to write the tables and the sheet."),
    "video": (False, "Write each walk's masks as a video too."),
}
COMMAND = Command(USAGE, run, (*DATA, "protocol", "split", "view"), FLAGS)
