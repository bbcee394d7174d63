"""Every named method on CASIA-C, but for the two that train for many minutes. Give --data."""

from typing import Any

from gerfjax.core.registry import METHODS


def quick_methods() -> list[str]:
    return [name for name in METHODS.entries() if name not in ("set_net", "best_deep")]


def get_config() -> dict[str, Any]:
    return {"dataset": "casia_c", "methods": quick_methods(), "out": "runs/casia_c"}
