from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, Command
from gerfjax.config import resolve
from gerfjax.settings import OUTSIDE


def run(coordinator: str | None = None, hosts: int = 1, host: int = 0, **flags: Any) -> None:
    """Fits each method on the training subjects, scores the probes, and writes a report."""
    if coordinator:
        from gerfjax.runtime import devices

        devices.join(coordinator, hosts, host)
    out = resolve(**flags).out or "runs/latest"
    results = gerfjax.evaluate(**flags | {"out": out})
    if host == 0:
        print(f"{results}\n\nWrote {out}/report.html")


CHOICES = ("protocol", "split", "folds", "repeats", "view", "methods", "set", "tune", "sweep")
OUTPUTS = ("out", "pictures", "pdf", "all_scores", "keep_models")
USAGE = "gerfjax evaluate --data=PATH [--dataset=NAME] [--methods=A,B] [--out=DIR]"
FLAGS = {
    "config": (str, "A .py file with get_config(), or a run's config.json. Flags override it."),
    "coordinator": (str, "ADDRESS:PORT of host 0, to share the work between several hosts."),
    "hosts": (1, "How many hosts run this command."),
    "host": (0, "Which of them this is, from 0."),
}
COMMAND = Command(USAGE, run, (*DATA, *CHOICES, *OUTSIDE, "distance", *OUTPUTS), FLAGS)
