from pathlib import Path
from typing import Any

from gerfjax.cli.command import GALLERY, Command
from gerfjax.config import resolve
from gerfjax.core.errors import require

USAGE = "gerfjax gallery --gallery=FILE list | remove NAME"


def run(*words: str, gallery: str, **flags: Any) -> None:
    """Lists who is enrolled, or erases all that the file holds of one person."""
    from gerfjax.recognition import database, removal  # which, unlike a Gallery, need no JAX

    resolve(**flags)
    path = Path(gallery).expanduser()
    if words == ("list",):
        for name, walks in database.people(path).items():
            print(f"{name}\t{walks} walk{'s' * (walks != 1)}")
        return
    require(len(words) == 2 and words[0] == "remove", f"Write {USAGE}.")
    print(f"Removed {words[1]} and their {removal.remove(path, words[1])} walks.")


COMMAND = Command(USAGE, run, ("plugins",), GALLERY)
