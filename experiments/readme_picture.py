"""The README's picture: one synthetic walker under three conditions, with their GEIs."""

import numpy as np
from matplotlib.figure import Figure

import gerfjax
from experiments.common import save
from gerfjax.cli.command import Command
from gerfjax.features.energy import gei

CONDITIONS = {"nm": "normal", "bg": "bag", "cl": "coat"}


def run(out: str) -> None:
    """Draws three frames and the GEI of each walk."""
    figure = Figure(figsize=(10, 1.5), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(1, 3), CONDITIONS.items(), strict=True):
        walk = gerfjax.align(gerfjax.synthetic_walk(3, name, height=256, noise=0))
        axes.imshow(np.hstack([*walk.frames[:12:4], 255 * gei(walk)]), cmap="gray")
        axes.set(title=f"{title}: frames and GEI", xticks=[], yticks=[])
    save(figure, out)


COMMAND = Command(
    "python -m experiments.readme_picture", run, (), {"out": ("docs/walkers.png", "The picture.")}
)

if __name__ == "__main__":
    COMMAND.main()
