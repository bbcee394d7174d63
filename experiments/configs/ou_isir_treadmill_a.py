"""The GERF paper's Table 4, on speed. Give --data and --split."""

from typing import Any


def get_config() -> dict[str, Any]:
    return {
        "dataset": "ou_isir_treadmill_a",
        "methods": "ssgei,gabor_global_gerf,gabor_sd_gerf,best",
        "out": "runs/ou_isir_treadmill_a",
    }
