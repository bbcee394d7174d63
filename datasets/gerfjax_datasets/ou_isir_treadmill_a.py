"""OU-ISIR Treadmill A: 34 subjects at speeds from 2 to 10 km/h."""

from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import Protocol, Select, cell_name, published, table_of
from gerfjax.reading.layout import Layout
from gerfjax_datasets import ou_isir
from gerfjax_datasets.caveats import UNTRIED

SPEEDS = tuple(f"{speed}km" for speed in range(2, 8))  # above 7 km/h the subjects run
_CELLS = table_of(
    "speed",
    {speed: Select((f"probe_{speed}",)) for speed in SPEEDS},
    {speed: Select((f"gallery_{speed}",)) for speed in SPEEDS},
)
_WALKING = Select(tuple(f"*_{speed}" for speed in SPEEDS))


def _both_ways(slow: str, fast: str) -> tuple[str, str]:
    return cell_name("speed", slow, fast), cell_name("speed", fast, slow)


DATASET = Dataset(
    name="ou_isir_treadmill_a",
    summary="OU-ISIR Treadmill A: 34 subjects at different speeds",
    protocols={
        "speed": Protocol(
            "9 subjects train and 25 test, every pair of speeds from 2 to 7 km/h; needs --split",
            {name: cell._replace(train=_WALKING) for name, cell in _CELLS.items()},
            means={
                "small": _both_ways("3km", "4km"),
                "large": _both_ways("2km", "6km"),
                "all": tuple(_CELLS),
            },
            counts={"training subjects": 9, "gallery subjects": 25},
            published=published(
                ("small", "rank1"),
                ("large", "rank1"),
                ("all", "rank1"),
                ssgei=(100, 98, 99.33),
                gabor_global_gerf=(100, 92, 96.89),
                gabor_sd_gerf=(100, 96, 98.11),
            ),
            source="Li et al. 2018, Table 4.",
            caveat=UNTRIED,
        )
    },
    layouts=(Layout(r"(?P<subject>\d{5})/(?P<walk>(?:gallery|probe)_\d+km)"),),
    example="00001/gallery_2km/00000001.png",
    fps=60,
    homepage=ou_isir.HOMEPAGE,
    citation=ou_isir.TREADMILL_CITATION,
    instructions=ou_isir.INSTRUCTIONS,
)
