"""The Two-Point Gait paper's Fig. 6: ROC curves of motion, shape and their fusion."""

from pathlib import Path
from typing import Any

from gerfjax.cli import evaluate
from gerfjax.cli.command import Command


def run(**flags: Any) -> None:
    """Runs configs/two_point_gait.py, on any --dataset. The curves are plots/roc.svg and .pdf."""
    flags.setdefault("pdf", True)
    evaluate.run(config=str(Path(__file__).parent / "configs" / "two_point_gait.py"), **flags)


COMMAND = Command(
    "python -m experiments.tpg_roc --data=PATH [--dataset=NAME]", run, evaluate.COMMAND.settings
)

if __name__ == "__main__":
    COMMAND.main()
