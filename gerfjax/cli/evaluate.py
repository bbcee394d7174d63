from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command
from gerfjax.config import resolve


def run(config: str | None, **flags: Any) -> None:
    """Fits each method on the training subjects, scores the probes, and writes a report."""
    out = resolve(config, **flags).out or "runs/latest"
    print(gerfjax.evaluate(config=config, **flags | {"out": out}))
    print(f"\nWrote {out}/report.html")


COMMAND = Command(
    "gerfjax evaluate --data=PATH [--dataset=NAME] [--methods=A,B] [--out=DIR]",
    run,
    (
        *DATA,
        "protocol",
        "split",
        "view",
        "methods",
        "set",
        "tune",
        "out",
        "pictures",
        "pdf",
        "all_scores",
    ),
    {"config": (None, "A .py file with get_config(), or a run's config.json. Flags override it.")},
)
