from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Reads every walk, names what is left out or duplicated, and draws a contact sheet."""
    print(gerfjax.inspect(**flags))


COMMAND = Command(
    "gerfjax inspect --data=PATH [--dataset=NAME]",
    run,
    (*DATA, "protocol", "split", "view"),
    {"out": ("runs/inspect", "Where to write the tables and the sheet.")},
)
