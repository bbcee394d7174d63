"""The manual's pictures, all of synthetic walkers."""

import numpy as np
from matplotlib.figure import Figure

import gerfjax
from experiments.common import save
from gerfjax.cli.command import Command
from gerfjax.evaluation.figures import own_style
from gerfjax.features.edges import edges
from gerfjax.features.energy import gei
from gerfjax.features.two_point import TwoPointGait

OUTFITS = {"nm": "Normal", "cl": "Coat"}


def _walk(outfit: str, view: int = 90) -> gerfjax.Walk:
    return gerfjax.align(gerfjax.synthetic_walk(3, outfit, view=view, height=256, noise=0))


def a_run() -> Figure:
    """What goes in, and two of the plots that come out."""
    results = gerfjax.evaluate(dataset="synthetic_views", subjects=36, methods="gei,gei_lda,best")
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    walkers, ranks, errors = figure.subplots(1, 3)
    rows = [[_walk(outfit, view).frames[4] for view in (0, 45, 90, 135)] for outfit in ("bg", "cl")]
    walkers.imshow(np.block(rows), cmap="gray")
    walkers.set_axis_off()
    walkers.set_title("Synthetic walkers, from any angle")
    results.plot("cmc", "cross_view", ax=ranks).set_title("Found from another angle")
    results.plot("det", "cross_view", ax=errors).set_title("Errors at every threshold")
    return figure


def templates() -> Figure:
    """One person with and without a coat, as each family of methods sees them."""
    found = gerfjax.extract(dataset="synthetic", subjects=20)
    model = gerfjax.fit_model("sd_gerf:responses=1", found["templates"], found["subjects"])
    figure = Figure(figsize=(9, 4), layout="constrained")
    grid = figure.subplots(2, 5, width_ratios=(3, 1, 1, 1, 1))
    for row, outfit in zip(grid, OUTFITS, strict=True):
        walk = _walk(outfit)
        pictures = {
            "Aligned silhouettes": np.hstack([*walk.frames[:12:4]]),
            "GEI": gei(walk),
            "After SD-GERF": model.embed(gei(walk))[0],
            "Two-Point Gait": TwoPointGait()(walk)[4].sum(0),
            "Edges": edges(walk)[:8].sum(0),
        }
        for axes, (title, picture) in zip(row, pictures.items(), strict=True):
            axes.imshow(picture, cmap="gray", aspect="auto")
            axes.set(title=title * (outfit == "nm"), xticks=[], yticks=[])
        row[0].set_ylabel(OUTFITS[outfit])
    return figure


def run(out: str) -> None:
    """Draws run.png and templates.png."""
    with own_style():
        save(a_run(), f"{out}/run.png")
        save(templates(), f"{out}/templates.png")


COMMAND = Command("python -m experiments.pictures", run, (), {"out": ("docs", "Their folder.")})

if __name__ == "__main__":
    COMMAND.main()
