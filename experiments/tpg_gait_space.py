"""The Two-Point Gait paper's Fig. 5: the space of gaits, by locally linear embedding."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import LocallyLinearEmbedding

import gerfjax
from experiments.common import save
from gerfjax.cli.command import DATA, Command
from gerfjax.core.errors import require
from gerfjax.transforms.geometry import fold_steps


def run(out: str, walks: str, **flags: Any) -> None:
    """Embeds each subject's mean Two-Point Gait. With no data, the subjects are synthetic."""
    if not flags.keys() & {"data", "dataset"}:
        flags["dataset"] = "synthetic"
    found = gerfjax.extract(feature="tpg", **flags)
    chosen = np.char.startswith(found["walks"], walks)
    names = np.unique(found["subjects"][chosen])
    require(
        len(names) > 4,
        f"Fewer than five subjects have walks that start with '{walks}'. Give --walks.",
    )
    means = [found["templates"][chosen & (found["subjects"] == name)].mean(0) for name in names]
    # Folded, so that which leg leads makes no difference.
    gaits = np.array([fold_steps(mean, power=1).ravel() for mean in means])
    points = LocallyLinearEmbedding(
        n_neighbors=min(10, len(names) - 1), random_state=0
    ).fit_transform(gaits)
    figure = Figure(figsize=(8, 6.5), layout="constrained")
    axes = figure.subplots(subplot_kw={"xticks": [], "yticks": []})
    dots = axes.scatter(points[:, 0], points[:, 1], c=np.linalg.norm(gaits, axis=1))
    for name, point in zip(names, points, strict=True):
        axes.annotate(name, point, (4, 3), textcoords="offset points", fontsize=7, parse_math=False)
    figure.colorbar(dots, label="Amount of motion")
    axes.set_title(f"Gait space of {len(names)} subjects ({flags.get('dataset', 'own data')})")
    save(figure, out)


COMMAND = Command(
    "python -m experiments.tpg_gait_space",
    run,
    (*DATA, "view"),
    {
        "walks": ("nm", "Use the walks whose names start so."),
        "out": ("runs/tpg_gait_space.png", "The figure."),
    },
)

if __name__ == "__main__":
    COMMAND.main()
