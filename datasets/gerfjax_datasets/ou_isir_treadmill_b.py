"""OU-ISIR Treadmill B: 68 subjects in up to 32 combinations of clothes."""

from gerfjax.data.dataset import Dataset
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select, published
from gerfjax.reading.layout import Layout
from gerfjax_datasets import ou_isir
from gerfjax_datasets.caveats import UNTRIED

DATASET = Dataset(
    name="ou_isir_treadmill_b",
    summary="OU-ISIR Treadmill B: 68 subjects in up to 32 kinds of clothes",
    protocols={
        "clothes": Protocol(
            "20 subjects train and 48 test, gallery in clothes type 9; needs --split",
            {"clothes": ProbeSet(Select(("[!9]",)), Select(("9",)))},
            counts={
                "training walks": 446,
                "training subjects": 20,
                "gallery subjects": 48,
                "probes": 856,
            },
            published=published(
                ("clothes", "z_eer"),
                ("clothes", "rank1"),
                ("clothes", "eer"),
                gei=(16.12, 52.8, 16.5),
                geni=(12.81, 59.0, None),
                masked_gei=(28.15, 28.0, None),
                global_gerf=(11.68, 60.6, None),
                sd_gerf=(7.41, 71.5, None),
                fdf=(14.88, 58.1, None),
                part_fdf=(10.26, 66.3, None),
                gei_csa=(16.00, None, None),
                gei_dater=(8.72, None, None),
                gei_rank_svm=(10.75, 58.4, None),
                jis_ml=(6.66, 74.5, None),
                gabor_rsm=(None, 90.7, None),
                gabor_gei=(11.80, 62.3, None),
                gei_lda=(15.63, 54.3, 9.1),
                gei_2dlda=(8.91, 70.7, None),
                geinet=(8.38, 60.2, None),
                gabor_global_gerf=(5.14, 82.7, None),
                gabor_sd_gerf=(4.61, 87.4, None),
                tpg=(None, None, 23.2),
                tpg_metric=(None, None, 21.6),
                tpg_gei_lda=(None, None, 7.1),
            ),
            source="rank-1 and z-EER from Li et al. 2018, Tables 1 and 2; EER from Lombardi et al. "
            "2013, section 5.2, whose flow comes from colour video.",
            caveat=UNTRIED,
        )
    },
    layouts=(Layout(r"(?P<subject>\d{5})[0-9A-Z]{6}(?P<walk>[0-9A-Z])"),),
    example="00001M4000A0/00000001.png",
    fps=60,
    homepage=ou_isir.HOMEPAGE,
    citation=ou_isir.TREADMILL_CITATION,
    instructions=ou_isir.INSTRUCTIONS,
)
