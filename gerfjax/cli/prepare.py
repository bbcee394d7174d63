from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command


def run(**flags: Any) -> None:
    """Aligns every walk and stores it for TFDS. --dataset=NAME/gei stores GEIs alone.

    Your own data is stored as the dataset `own`. Give the folder that is printed as --data.
    """
    print(f"Prepared {gerfjax.prepare(**flags)}")


COMMAND = Command("gerfjax prepare --data=PATH [--dataset=NAME] [--data_dir=DIR]", run, DATA)
