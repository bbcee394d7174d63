from typing import Any

from gerfjax import registry
from gerfjax.cli.command import Command
from gerfjax.config import resolve


def run(**flags: Any) -> None:
    """Shows everything that has a name, with each plugin's options and their defaults."""
    from gerfjax.pipeline.step import Step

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
    for plugins in (registry.FEATURES, registry.TRANSFORMS, registry.METRICS):
        sections[f"{plugins.kind.title()}s"] = {
            name: " ".join(
                [entry.summary, *(f"{k}={v}" for k, v in Step.named(plugins, name).options)]
            )
            for name, entry in plugins.entries().items()
        }
    for title, rows in sections.items():
        width = max(map(len, rows), default=0)
        print(
            title,
            *(f"  {name:<{width}}  {summary}" for name, summary in rows.items()),
            "",
            sep="\n",
        )


COMMAND = Command("gerfjax list [--plugins=FILE]", run, ("plugins",))
