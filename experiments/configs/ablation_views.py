"""`best` with one part taken away at a time, across views of the development subjects.

Give --data: CASIA-B with all its views.
"""

from typing import Any

ABLATIONS = {
    "best": "best",
    "no_motion": "best:motion=false",
    "no_curvature": "best:curvature=false",
    "no_widths": "best:widths=false",
    "no_doubt": "best:doubt=0",
    "edges_of_the_gei": "best:per_frame=false",
    "no_view_maps": "best:views=false",
    "no_view_labels": "best:use_labels=false",
    "no_shifts": "best:shifts=0",
    "no_pairing": "best:paired=0:occasions=0",
    "no_commonness": "best:commonness=0",
}


def get_config() -> dict[str, Any]:
    return {"dataset": "casia_b", "protocol": "dev_views", "methods": ABLATIONS}
