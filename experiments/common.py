"""What the figure binaries share."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from gerfjax.files import atomic
from gerfjax.synthetic.bvh import read_motions
from gerfjax.synthetic.motion import Gait, Motion

BVH = {
    "bvh": (
        str,
        "Motion capture: a .bvh file, or a folder or zip of them. Without it, modelled gaits.",
    )
}


def motions(bvh: str | None, count: int) -> dict[str, Motion]:
    if bvh:
        return read_motions(Path(bvh))
    return {f"gait{n}": Gait().varied(np.random.default_rng(n)).motion(2.5) for n in range(count)}


def save(figure: Figure, out: str) -> None:
    with atomic(Path(out)) as draft:
        figure.savefig(draft, dpi=110)
    print(f"Wrote {out}")
