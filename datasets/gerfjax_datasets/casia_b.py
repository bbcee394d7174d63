"""CASIA-B: 124 subjects from 11 views, walking normally, with a bag and in a coat."""

import hashlib

from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import (
    Cell,
    ProbeSet,
    Protocol,
    Select,
    cross_view_means,
    numbered,
    published,
    table_of,
)
from gerfjax.reading.layout import Layout

VIEWS = numbered(0, 180, step=18)
GALLERY = Select(("nm-0[1-4]",))
PROBES = {"nm": Select(("nm-0[56]",)), "bg": Select(("bg-*",)), "cl": Select(("cl-*",))}
EXCLUDED = {"005": "its silhouettes are broken"}
DEVELOPMENT = "Subjects 025–074 are also gerfjax's development data"
RANK1 = [(name, "rank1") for name in PROBES]
TABLE_3 = published(
    *RANK1,
    gei=(99, 60, 30),
    geni=(98.3, 80.1, 33.5),
    geinet=(97.5, 84.5, 71.8),
    gabor_global_gerf=(99, 91, 92),
    gabor_sd_gerf=(99, 100, 96),
)
SOURCE = "Li et al. 2018, Table 3: full resolution, one model per probe set."

_ONE_MODEL = {name: ProbeSet(probes, GALLERY) for name, probes in PROBES.items()}
_LATE = {
    f"{name}_late": ProbeSet(probes._replace(subjects=numbered(75, 124)), GALLERY)
    for name, probes in PROBES.items()
}
_OWN_MODEL = {
    name: ProbeSet(probes, GALLERY, train=Select(("nm-*", f"{name}-*")))
    for name, probes in PROBES.items()
}


def _side_view(summary: str, sets: dict[str, ProbeSet], last: int, caveat: str = "") -> Protocol:
    return Protocol(
        f"train 001–024, test 025–{last:03d}, {summary}",
        sets,
        numbered(1, 24),
        numbered(25, last),
        view="090",
        excluded=EXCLUDED,
        published=TABLE_3 if last == 124 else {},
        source=SOURCE,
        caveat=caveat,
    )


def _cross_view(last_trained: int, last: int = 124, **rivals: tuple[float, ...]) -> Protocol:
    """As OpenGait counts it: every subject up to the last trained trains, even 005."""
    galleries = {view: GALLERY._replace(view=view) for view in VIEWS}
    sets: dict[str, ProbeSet] = {}
    means: dict[str, tuple[str, ...]] = {}
    for name, probes in PROBES.items():
        table = table_of(name, {view: probes._replace(view=view) for view in VIEWS}, galleries)
        sets |= table
        means |= cross_view_means(table, name, f"{name}_same_view")
    return Protocol(
        f"train 001–{last_trained:03d}, test to {last:03d}, every view against every view",
        sets,
        numbered(1, last_trained),
        numbered(last_trained + 1, last),
        means=means,
        rivals=published(*RANK1, **rivals),
        skips_absent=True,
        caveat="Subjects up to 074 are also gerfjax's development data."
        * (last_trained < 74 < last),
    )


def _repeated_splits(count: int) -> Protocol:
    everyone = tuple(subject for subject in numbered(1, 74) if subject not in EXCLUDED)
    sets: dict[str, ProbeSet] = {}
    for split in map(str, range(1, count + 1)):
        order = sorted(
            everyone, key=lambda subject: hashlib.sha256(f"{split} {subject}".encode()).digest()
        )
        train, test = Select(subjects=tuple(order[:23])), tuple(order[23:])
        for name, probes in PROBES.items():
            gallery, cell = GALLERY._replace(subjects=test), Cell(name, "split", split)
            sets[f"{name} {split}"] = ProbeSet(probes._replace(subjects=test), gallery, train, cell)
    return Protocol(
        f"the mean of {count} splits of 001–074 into 23 training and 50 test subjects",
        sets,
        everyone,
        everyone,
        resplit=True,
        view="090",
        means={name: tuple(key for key in sets if key.startswith(name)) for name in PROBES},
    )


_WALK = r"(?P<walk>(?P<condition>nm|bg|cl)-\d\d)"

DATASET = Dataset(
    name="casia_b",
    summary="CASIA-B: 124 subjects, 11 views, with bags and coats",
    protocols={
        "side": _side_view(
            "one model",
            _ONE_MODEL | _LATE,
            124,
            f"{DEVELOPMENT}; the _late sets hold only 075–124.",
        ),
        "gerf": _side_view("one model per probe set", _OWN_MODEL, 124, f"{DEVELOPMENT}."),
        "dev": _side_view("one model, for design choices", _ONE_MODEL, 74),
        "dev_splits": _repeated_splits(6),
        "st": _cross_view(24, GaitSet=(79.5, 68.6, 40.9)),
        "mt": _cross_view(62),
        "lt": _cross_view(
            74, GaitSet=(95.0, 87.2, 70.4), GaitPart=(96.2, 91.5, 78.7), GaitGL=(97.4, 94.5, 83.6)
        ),
        "dev_views": _cross_view(45, 74),
    },
    layouts=(
        Layout(rf"(?P<subject>\d{{3}})/{_WALK}/(?P<view>\d{{3}})"),
        Layout(rf"(?P<subject>\d{{3}})-{_WALK}-(?P<view>\d{{3}})", averaged=True),
    ),
    example="001/nm-01/090/001-nm-01-090-001.png or 001/nm-01/090/090.pkl",
    homepage="http://www.cbsr.ia.ac.cn/english/Gait%20Databases.asp",
    citation="""@inproceedings{yu2006framework,
  author = {Yu, Shiqi and Tan, Daoliang and Tan, Tieniu},
  title = {A Framework for Evaluating the Effect of View Angle, Clothing and Carrying Condition on
    Gait Recognition},
  booktitle = {International Conference on Pattern Recognition},
  year = {2006}
}""",
    instructions="Download GaitDatasetB-silh.zip from the Institute of Automation, Chinese Academy "
    "of Sciences. It need not be unpacked.",
)
