from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Aligns every walk and stores it for TFDS. --dataset=NAME/gei stores GEIs alone."""
    print(f"Prepared {gerfjax.prepare(**flags)}")


COMMAND = Command("gerfjax prepare --dataset=NAME --data=PATH [--data_dir=DIR]", run, DATA)
