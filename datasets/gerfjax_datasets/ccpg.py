"""CCPG: 200 subjects in seven outfits, seen by ten cameras."""

import dataclasses

from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select, numbered
from gerfjax.reading.layout import Layout
from gerfjax_datasets.caveats import UNTRIED

# The probes' outfits and the gallery's. U is the top, D the trousers and BG a bag.
CHANGES = {
    "cl": (("u0_d0", "u0_d0_bg"), ("u1_d1", "u2_d2", "u3_d3")),
    "up": (("u3_d3",), ("u0_d3",)),
    "dn": (("u1_d0",), ("u1_d1",)),
    "bg": (("u0_d0_bg",), ("u0_d0",)),
}


def _wearing(outfits: tuple[str, ...]) -> Select:
    return Select(tuple(f"{outfit}/*" for outfit in outfits))


_GAIT = Protocol(
    "train 000–099, test 100–199; the mean over pairs of different cameras",
    {name: ProbeSet(_wearing(probes), _wearing(worn)) for name, (probes, worn) in CHANGES.items()},
    numbered(0, 99),
    numbered(100, 199),
    by_view=True,
    ranks_walks=True,
    skips_absent=True,
    caveat=UNTRIED,
)
_REID = dataclasses.replace(
    _GAIT,
    summary="train 000–099, test 100–199; one gallery, less true matches from the probe's camera",
    probe_sets={name: one._replace(apart_by="view") for name, one in _GAIT.probe_sets.items()},
    by_view=False,
    skips_unmatched=True,
    shows=("minp",),
)

DATASET = Dataset(
    name="ccpg",
    summary="CCPG: 200 subjects who change tops, trousers and bags, from ten cameras",
    protocols={"gait": _GAIT, "reid": _REID},
    layouts=(
        Layout(r"(?P<subject>\d{3})/(?P<walk>(?P<outfit>U\d_D\d(?:_BG)?)/(?P<view>\d+)_\d+)"),
    ),
    ignores=r"/CCPG_D_|-(?:ratios|rgbs)\.pkl$|(?<!aligned)-sils\.pkl$|\.jpg$",
    example="006/U0_D0_BG/07_0/00000005.png or 006/U0_D0_BG/07_0/07_0-aligned-sils.pkl",
    homepage="https://github.com/BNU-IVC/CCPG",
    instructions="Ask the authors of CCPG for it, and give the folder CCPG_G_SIL.",
)
