"""`best` with one part taken away at a time, on the development subjects. Give --data.

Add --dataset=casia_c --protocol=speed_bag, or --dataset=synthetic --protocol=covariates, for those.
"""

from typing import Any

import gerfjax

GABOR = "gabor:scales=4:orientations=4:window=13:sigma=1"
ABLATIONS = {
    "no_phases": "best:count=1",
    "no_straighten": f"phases/{GABOR}/pool_bank/strips",
    "no_gabor": "phases/straighten/strips",
    "no_pooling": f"phases/straighten/{GABOR}/strips",
    "no_strips": "best:strips=1",
    "no_whitening": "best:rank=0",
    "no_weighting": "best:weighting=0",
    "no_sharpening": "best:sharpness=1",
}
for name, recipe in ABLATIONS.items():
    gerfjax.register_method(name, recipe)


def get_config() -> dict[str, Any]:
    return {
        "dataset": "casia_b",
        "protocol": "dev_splits",
        "methods": ["best", *ABLATIONS],
        "out": "runs/ablation",
    }
