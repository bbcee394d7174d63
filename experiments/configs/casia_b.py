"""The GERF paper's Table 3. Give --data, or prepare the dataset first."""

from typing import Any


def get_config() -> dict[str, Any]:
    return {
        "dataset": "casia_b",
        "protocol": "gerf",
        "methods": "gei,geni,masked_gei,global_gerf,sd_gerf,gei_lda,gei_2dlda,gabor_gei,"
        "gabor_global_gerf,gabor_sd_gerf",
        "out": "runs/casia_b",
    }
