from typing import Any

from gerfjax.cli import evaluate
from gerfjax.cli.command import Command


def run(**flags: Any) -> None:
    """Compares methods on synthetic walkers: from the side in coats, and then from five angles."""
    evaluate.run(dataset="synthetic", **flags)
    views: dict[str, Any] = {"methods": "gei,best", "out": f"{flags['out']}/views", "set": None}
    views["subjects"] = max(flags.get("subjects", 0) // 2 or 24, 6)
    print()
    evaluate.run(dataset="synthetic_views", **flags | views)


FLAGS = {
    "methods": ("gei,geni,sd_gerf,gabor_sd_gerf,tpg_whitened,best", "Methods to compare."),
    "out": ("runs/demo", "Where to write the results."),
}
COMMAND = Command("gerfjax demo", run, ("subjects", "seed", "plugins", "set"), FLAGS)
