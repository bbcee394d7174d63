from typing import Any

from gerfjax.cli import evaluate
from gerfjax.cli.command import Command


def run(**flags: Any) -> None:
    """Draws synthetic walkers in coats and with bags, and compares methods on them."""
    evaluate.run(dataset="synthetic", **flags)


FLAGS = {
    "methods": ("gei,geni,sd_gerf,gabor_sd_gerf,tpg_whitened,best", "Methods to compare."),
    "out": ("runs/demo", "Where to write the results."),
}
COMMAND = Command("gerfjax demo", run, ("subjects", "seed", "plugins", "set"), FLAGS)
