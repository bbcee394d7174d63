"""OU-ISIR Multi-View Large Population: 10,307 subjects from 14 views."""

from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import Protocol, Select, cross_view_means, numbered, table_of
from gerfjax.reading.layout import Layout
from gerfjax_datasets import ou_isir
from gerfjax_datasets.caveats import UNTRIED

VIEWS = numbered(0, 90, step=15) + numbered(180, 270, step=15)
_TABLE = table_of(
    "nm",
    {view: Select(("00",), view) for view in VIEWS},
    {view: Select(("01",), view) for view in VIEWS},
)
_SEQUENCE = r"(?P<view>\d{3})-(?P<walk>0[01])/(?P<subject>\d{5})"

DATASET = Dataset(
    name="ou_isir_mvlp",
    summary="OU-ISIR Multi-View Large Population: 10,307 subjects, 14 views",
    protocols={
        "cross_view": Protocol(
            "odd subjects to 10305 train; gallery 01 and probe 00, every view against every view",
            _TABLE,
            numbered(1, 10305, digits=5, step=2),
            (*numbered(2, 10306, digits=5, step=2), "10307"),
            means=cross_view_means(_TABLE, "nm", "nm_same_view"),
            caveat=f"{UNTRIED} A probe whose subject has no gallery walk counts as a miss.",
        )
    },
    layouts=(
        Layout(f"Silhouette_{_SEQUENCE}"),
        Layout(r"(?P<subject>\d{5})/(?P<walk>0[01])/(?P<view>\d{3})"),
        Layout(_SEQUENCE, averaged=True),
    ),
    example="Silhouette_000-00/00001/0001.png or GEI/000-00/00001.png",
    homepage=ou_isir.HOMEPAGE,
    citation="""@article{takemura2018multiview,
  author = {Takemura, Noriko and Makihara, Yasushi and Muramatsu, Daigo and Echigo, Tomio and
    Yagi, Yasushi},
  title = {Multi-View Large Population Gait Dataset and Its Performance Evaluation for Cross-View
    Gait Recognition},
  journal = {IPSJ Transactions on Computer Vision and Applications},
  year = {2018}
}""",
    instructions=ou_isir.INSTRUCTIONS,
)
