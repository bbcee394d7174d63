"""`gabor_strips` with one part taken away at a time, on the development subjects. Give --data.

Add --dataset=casia_c --protocol=speed_bag, or --dataset=synthetic --protocol=covariates, for those.
"""

from typing import Any

import gerfjax

GABOR = "gabor:scales=4:orientations=4:window=13:sigma=1"
ABLATIONS = {
    "no_phases": "gabor_strips:count=1",
    "no_straighten": f"phases/{GABOR}/pool_bank/strips",
    "no_gabor": "phases/straighten/strips",
    "no_pooling": f"phases/straighten/{GABOR}/strips",
    "no_strips": "gabor_strips:strips=1",
    "no_whitening": "gabor_strips:rank=0",
    "no_weighting": "gabor_strips:weighting=0",
    "no_sharpening": "gabor_strips:sharpness=1",
}
for name, recipe in ABLATIONS.items():
    gerfjax.register_method(name, recipe)


def get_config() -> dict[str, Any]:
    return {
        "dataset": "casia_b",
        "protocol": "dev_splits",
        "methods": ["gabor_strips", *ABLATIONS],
        "out": "runs/ablation",
    }
