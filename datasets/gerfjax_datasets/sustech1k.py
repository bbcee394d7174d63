"""SUSTech1K: 1,050 subjects from twelve views. Only the camera's silhouettes are read."""

from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select
from gerfjax.reading.layout import Layout
from gerfjax_datasets.caveats import UNTRIED

# What a walk's name holds, such as 01-bg-nt. One walk can be in several probe sets.
PROBES = {
    "normal": ("01-nm",),
    "bag": ("bg",),
    "clothing": ("cl",),
    "carrying": ("cr",),
    "umbrella": ("ub",),
    "uniform": ("uf",),
    "occlusion": ("oc",),
    "night": ("nt",),
    "overall": ("01", "02", "03", "04"),
}


def _holding(*parts: str) -> Select:
    return Select(tuple(f"*{part}*" for part in parts))


_WALK = r"(?P<subject>\d{4})/(?P<walk>\d\d-[a-z0-9-]+)/(?P<view>\d{3}(?:-[a-z]+)?)"
_OTHER_FOLDERS = r"/(?:PCDs\w*|Pose|RGB_raw|Sils_raw)/[^/]*$"
# The synchronised silhouettes have a third of the frames, under a name with the same ending.
_OTHER_PICKLES = r"/\d\d-(?:sync-[^/]*|[^/]*(?<!-Camera-Sils_aligned))\.pkl$"

DATASET = Dataset(
    name="sustech1k",
    summary="SUSTech1K: 1,050 subjects, twelve views, with bags, umbrellas, occlusion and night",
    protocols={
        "views": Protocol(
            "gallery 00-nm; the mean over pairs of different views; needs --split",
            {name: ProbeSet(_holding(*parts), _holding("00-nm")) for name, parts in PROBES.items()},
            by_view=True,
            ranks_walks=True,
            skips_absent=True,
            caveat=UNTRIED,
        )
    },
    layouts=(Layout(f"{_WALK}(?:/Sils_aligned)?"),),
    ignores=f"{_OTHER_FOLDERS}|{_OTHER_PICKLES}",
    example="0000/00-nm/000/Sils_aligned/… or 0000/00-nm/000/06-000-Camera-Sils_aligned.pkl",
    fps=30,
    homepage="https://lidargait.github.io",
    instructions="Ask the authors of SUSTech1K for it, and give the unpacked folder. Its split is "
    "SUSTech1K.json.",
)
