from pathlib import Path

from gerfjax.cli.command import GALLERY, Command
from gerfjax.errors import require

USAGE = "gerfjax gallery --gallery=FILE list | remove NAME"


def run(*words: str, gallery: str) -> None:
    """Lists who is enrolled, or erases all that the file holds of one person."""
    from gerfjax.recognition import database  # which, unlike a Gallery, needs no JAX

    path = Path(gallery).expanduser()
    if words == ("list",):
        for name, walks in database.people(path).items():
            print(f"{name}\t{walks} walk{'s' * (walks != 1)}")
        return
    require(len(words) == 2 and words[0] == "remove", f"Write {USAGE}.")
    print(f"Removed {words[1]} and their {database.remove(path, words[1])} walks.")


COMMAND = Command(USAGE, run, (), GALLERY, takes_paths=True)
