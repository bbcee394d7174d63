"""Gait3D: 4,000 subjects filmed in a supermarket. Only the silhouettes are read."""

from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select
from gerfjax.reading.layout import Layout
from gerfjax_datasets.caveats import UNTRIED

DATASET = Dataset(
    name="gait3d",
    summary="Gait3D: 4,000 subjects in the wild",
    protocols={
        "retrieval": Protocol(
            "the listed probes against all other test walks; needs --split",
            {"all": ProbeSet(Select(role="probe"), Select(role="gallery"))},
            lists_probes=True,
            ranks_walks=True,
            skips_absent=True,
            skips_unmatched=True,
            shows=("rank10", "minp"),
            caveat=UNTRIED,
        )
    },
    # People walk every way before each camera, so a camera is no view.
    layouts=(Layout(r"(?P<subject>\d{4})/(?P<walk>camid(?P<camera>\d+)_videoid\d+/seq\d+)"),),
    ignores=r"/(?:[23]D_Poses|3D_SMPLs|2D_Parsings?)/|/(?!sils-)[a-z]+-seq\d+\.pkl$",
    example="0000/camid0_videoid2/seq0/human_crop_f1.png or 0000/camid0_videoid2/seq0/seq0.pkl",
    homepage="https://gait3d.github.io",
    citation="""@inproceedings{zheng2022gait3d,
  author = {Zheng, Jinkai and Liu, Xinchen and Liu, Wu and He, Lingxiao and Yan, Chenggang and
    Mei, Tao},
  title = {Gait Recognition in the Wild with Dense {3D} Representations and a Benchmark},
  booktitle = {IEEE Conference on Computer Vision and Pattern Recognition},
  year = {2022}
}""",
    instructions="Ask the authors of Gait3D for it, and give the folder 2D_Silhouettes. Its split "
    "is Gait3D.json.",
)
