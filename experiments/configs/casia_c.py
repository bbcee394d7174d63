"""Every named method on CASIA-C. Give --data."""

from typing import Any

from gerfjax.core.registry import METHODS


def get_config() -> dict[str, Any]:
    return {"dataset": "casia_c", "methods": list(METHODS.entries()), "out": "runs/casia_c"}
