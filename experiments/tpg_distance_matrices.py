"""The Two-Point Gait paper's Fig. 3 and 4: one gait on many bodies, and in many textures."""

import itertools

import numpy as np
from matplotlib.figure import Figure

import gerfjax
from experiments.common import BVH, motions, save
from gerfjax.cli.command import Command
from gerfjax.core.errors import require
from gerfjax.core.recipe import parse_method
from gerfjax.synthetic.figure import Body
from gerfjax.synthetic.motion import Motion
from gerfjax.synthetic.render import Camera, render

VARIANTS = 5
METHODS = {"TPG, masks": "tpg", "TPG, grey frames": "tpg:frames=grey:flow=dis", "GEI": "gei"}


def one_take_each(takes: dict[str, Motion]) -> list[Motion]:
    """CMU's files are named person_take, and two takes of one person are nearly one gait."""
    people = itertools.groupby(sorted(takes), lambda name: name.split("_")[0])
    return [takes[next(names)] for _, names in people]


def walks_of(gaits: list[Motion], vary: str) -> list[gerfjax.Walk]:
    """Each gait in turn on the same five bodies, or in the same five textures."""
    bodies = [
        Body().varied(np.random.default_rng(n), 1.5 * (vary == "body")) for n in range(VARIANTS)
    ]
    return [
        gerfjax.align(
            render(
                gait, bodies[n], camera=Camera(128, treadmill=True, texture=n * (vary == "texture"))
            )
        )
        for gait, n in itertools.product(gaits, range(VARIANTS))
    ]


def distances(walks: list[gerfjax.Walk], recipe: str) -> np.ndarray:
    method = parse_method(recipe)
    templates = np.array([method.features[0].plugin(walk) for walk in walks])
    return gerfjax.fit_model(method, templates, range(len(walks))).distances(templates, templates)


def same_gait_rate(matrix: np.ndarray) -> float:
    """How often a walk's nearest other is its own gait, which is always on another body."""
    nearest = (matrix + np.diag(np.full(len(matrix), np.inf))).argmin(1)
    return float(np.mean(nearest // VARIANTS == np.arange(len(matrix)) // VARIANTS))


def run(bvh: str | None, out: str) -> None:
    """Draws the matrices of two gaits, and prints the nearest-neighbour rate of all."""
    takes = motions(bvh, 8)
    gaits = one_take_each(takes)
    require(len(gaits) > 1, "Give --bvh a folder or zip with walks of at least two people.")
    print(f"Nearest neighbour is the same take on another of {VARIANTS} synthetic bodies:")
    for what, chosen in (("one take a person", gaits), ("every take", list(takes.values()))):
        walks = walks_of(chosen, "body")
        rates = (
            f"{title} {same_gait_rate(distances(walks, recipe)):.1%}"
            for title, recipe in METHODS.items()
        )
        print(f"  {what} ({len(walks)} walks): {'; '.join(rates)}")
    figure = Figure(figsize=(10, 7), layout="constrained")
    for row, vary in zip(figure.subplots(2, len(METHODS)), ("body", "texture"), strict=True):
        walks = walks_of([gaits[0], gaits[-1]], vary)
        labels = [f"{gait}{n + 1}" for gait in "AB" for n in range(VARIANTS)]
        for axes, (title, recipe) in zip(row, METHODS.items(), strict=True):
            axes.imshow(distances(walks, recipe), cmap="viridis")
            axes.set_title(f"{title}; gaits A and B, {vary} 1 to 5", fontsize=9)
            axes.set_xticks(range(len(labels)), labels, fontsize=7)
            axes.set_yticks(range(len(labels)), labels, fontsize=7)
    save(figure, out)


COMMAND = Command(
    "python -m experiments.tpg_distance_matrices",
    run,
    (),
    BVH | {"out": ("runs/tpg_distance_matrices.png", "The figure.")},
)

if __name__ == "__main__":
    COMMAND.main()
