"""The Two-Point Gait paper's Fig. 1 and 2, on a synthetic walker."""

import numpy as np
from matplotlib.figure import Figure

import gerfjax
from experiments.common import BVH, motions, save
from gerfjax.cli.command import Command
from gerfjax.features.correlation import orientation_pairs
from gerfjax.features.flow import opencv_flow
from gerfjax.features.two_point import TwoPointGait
from gerfjax.preprocessing.period import find_phase
from gerfjax.synthetic.render import Camera, render

NAMES = ("right", "down", "left", "up")
SHOWN = ((0, 0), (2, 2), (0, 2), (1, 2))
BINS = (0, 2, 4, 6)


def run(bvh: str | None, out: str) -> None:
    """Draws frames over one step, their flow, and four orientation pairs of their statistics."""
    motion = next(iter(motions(bvh, 1).values()))
    walk = gerfjax.align(render(motion, camera=Camera(height=160, treadmill=True, texture=0)))
    assert walk.grey is not None and walk.period
    feature = TwoPointGait("dis", "grey", height=128, block=4, reach_down=31, reach_across=21)
    template, pairs = np.asarray(feature(walk)), list(zip(*orientation_pairs(4), strict=True))
    phase = find_phase(walk, walk.period)[:-1]
    figure = Figure(figsize=(10, 9.5), layout="constrained")
    grid = figure.subplots(len(BINS), 2 + len(SHOWN), subplot_kw={"xticks": [], "yticks": []})
    for row, time in zip(grid, BINS, strict=True):
        frame = np.abs((phase - time / feature.bins + 0.5) % 1 - 0.5).argmin()
        flow = opencv_flow("dis", walk.grey[frame : frame + 2])[0] * (walk.frames[frame] > 0)
        row[0].imshow(walk.grey[frame], cmap="gray", vmin=0, vmax=255)
        row[0].set_ylabel(f"{time}/{feature.bins} of a cycle")
        row[1].imshow(flow[0], cmap="coolwarm", vmin=-6, vmax=6)
        for axes, pair in zip(row[2:], SHOWN, strict=True):
            statistics = template[:, pairs.index(pair)]
            axes.imshow(statistics[time], cmap="magma", vmin=0, vmax=statistics.max())
    titles = ["Frame", "Flow: right is red", *(f"({NAMES[a]}, {NAMES[b]})" for a, b in SHOWN)]
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title, fontsize=10)
    save(figure, out)


COMMAND = Command(
    "python -m experiments.tpg_orientation_pairs",
    run,
    (),
    BVH | {"out": ("runs/tpg_orientation_pairs.png", "The figure.")},
)

if __name__ == "__main__":
    COMMAND.main()
