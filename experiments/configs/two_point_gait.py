"""The Two-Point Gait paper's Fig. 6, on Treadmill B. Give --data and --split."""

from typing import Any


def get_config() -> dict[str, Any]:
    return {
        "dataset": "ou_isir_treadmill_b",
        "methods": "gei,gei_lda,tpg,tpg_metric,tpg_gei,tpg_gei_lda,tpg_whitened",
        "out": "runs/two_point_gait",
    }
