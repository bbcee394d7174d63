import textwrap
from typing import Any

from tabulate import tabulate

from gerfjax.cli.command import Command
from gerfjax.config import resolve
from gerfjax.core import registry


def run(**flags: Any) -> None:
    """Shows everything that has a name, with each plugin's options and their defaults."""
    from gerfjax.core.step import Step

    resolve(**flags)
    datasets = {name: entry.target for name, entry in registry.DATASETS.entries().items()}
    sections = {
        "Datasets": {name: dataset.summary for name, dataset in datasets.items()},
        "Protocols": {
            f"{name} {protocol}": entry.summary
            for name, dataset in datasets.items()
            for protocol, entry in dataset.protocols.items()
        }
        | {"default": "for any data: its own roles, or a third of the subjects to train on"},
        "Methods": {name: entry.summary for name, entry in registry.METHODS.entries().items()},
    }
    for plugins in (registry.SEGMENTERS, registry.FEATURES, registry.TRANSFORMS, registry.METRICS):
        steps = (Step.with_defaults(plugins.kind, *pair) for pair in plugins.entries().items())
        sections[f"{plugins.kind.title()}s"] = {
            step.name: " ".join([step.entry.summary, *(f"{k}={v}" for k, v in step.options)])
            for step in steps
        }
    for title, rows in sections.items():
        print(title, textwrap.indent(tabulate(rows.items(), tablefmt="plain"), "  "), "", sep="\n")


COMMAND = Command("gerfjax list [--plugins=FILE]", run, ("plugins",))
