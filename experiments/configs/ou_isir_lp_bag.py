"""The GERF paper's Tables 1 and 2, on bags. Give --data."""

from typing import Any


def get_config() -> dict[str, Any]:
    return {
        "dataset": "ou_isir_lp_bag/beta",
        "methods": "gei,geni,masked_gei,global_gerf,sd_gerf,gei_lda,gei_2dlda,gabor_gei,geinet,"
        "gei_rank_svm,jis_ml,gabor_global_gerf,gabor_sd_gerf,best",
        "out": "runs/ou_isir_lp_bag",
    }
