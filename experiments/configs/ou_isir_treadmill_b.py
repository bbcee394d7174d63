"""The GERF paper's Tables 1 and 2, on clothes. Give --data and --split."""

from typing import Any


def get_config() -> dict[str, Any]:
    return {
        "dataset": "ou_isir_treadmill_b",
        "methods": "gei,geni,masked_gei,global_gerf,sd_gerf,gei_lda,gei_2dlda,gabor_gei,geinet,"
        "gabor_global_gerf,gabor_sd_gerf,best,fdf,part_fdf,gabor_rsm,gei_csa,gei_dater,"
        "gei_rank_svm,jis_ml",
        "out": "runs/ou_isir_treadmill_b",
    }
