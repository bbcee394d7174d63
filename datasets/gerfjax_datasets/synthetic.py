"""Seeded walkers, drawn when they are read. A third of the subjects train."""

import functools
import itertools
from pathlib import Path

from gerfjax.core.errors import require
from gerfjax.core.walk import Label, Recording
from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import (
    Names,
    ProbeSet,
    Protocol,
    Select,
    cross_view_means,
    numbered,
    table_of,
)
from gerfjax.reading.layout import Found
from gerfjax.settings import Settings

GALLERY = ("nm-01", "nm-02")
PROBES = ("nm-03", "bg-01", "bg-02", "cl-01", "cl-02", "slow-01", "fast-01")
VIEWS = numbered(0, 180, step=45)
CAVEAT = "These walkers are synthetic: the figures say nothing about real people."


def find(settings: Settings, probes: Names = PROBES, views: Names = ("",)) -> Found:
    """Each subject's walks from each view, drawn only when they are read."""
    from gerfjax.synthetic.people import synthetic_walk  # which needs OpenCV

    require(settings.data is None, "The synthetic dataset draws its own walks. Drop --data.")
    motions: list = [None]
    if settings.bvh:
        from gerfjax.synthetic.bvh import read_motions

        motions = list(read_motions(Path(settings.bvh).expanduser()).values())
    recordings = []
    for number in range(1, settings.subjects + 1):
        for walk, view in itertools.product(GALLERY + probes, views):
            tested = "gallery" if walk in GALLERY else "probe"
            role = "train" if number <= settings.subjects // 3 else tested
            condition = ("condition", walk.partition("-")[0])
            label = Label(f"{number:03d}", walk, view, role, further=(condition,))
            draw = functools.partial(
                synthetic_walk,
                number,
                walk,
                settings.seed,
                motions[number % len(motions)],
                view=int(view or 90),
            )
            recordings.append(Recording(label, str(label), draw))
    return Found(recordings, [])


def _probes(*patterns: str) -> Select:
    return Select(patterns, role="probe")


_ENROLLED = Select(role="gallery")
_SETS = {name: ProbeSet(_probes(f"{name}-*"), _ENROLLED) for name in ("nm", "bg", "cl")}

DATASET = Dataset(
    name="synthetic",
    summary="Synthetic walkers with coats, bags and changes of speed; --subjects says how many",
    protocols={
        "covariates": Protocol(
            "a third of the subjects train; two normal walks are gallery",
            _SETS | {"speed": ProbeSet(_probes("slow-*", "fast-*"), _ENROLLED)},
            caveat=CAVEAT,
        ),
    },
    find=find,
)

_TABLE = table_of(
    "all",
    {view: Select(role="probe", view=view) for view in VIEWS},
    {view: Select(role="gallery", view=view) for view in VIEWS},
)

FROM_ALL_SIDES = Dataset(
    name="synthetic_views",
    summary="The same walkers from five angles: normal, with a bag and in a coat",
    protocols={
        "views": Protocol(
            "a third of the subjects train; every view against every view",
            _TABLE,
            means=cross_view_means(_TABLE, "cross_view", "same_view"),
            caveat=CAVEAT,
        ),
    },
    find=functools.partial(find, probes=("nm-03", "bg-01", "cl-01"), views=VIEWS),
)
