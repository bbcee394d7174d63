"""Gait recognition in JAX that holds up when people change clothes or carry bags."""

import importlib
from typing import Any

__version__ = "0.2.0"

# Each name is imported when it is first used, so that the command line starts without JAX.
_HOMES = {
    "contract": ("Batches", "Channels"),
    "data.builder": ("prepare",),
    "data.dataset": ("Dataset",),
    "data.protocol": ("ProbeSet", "Protocol", "Select"),
    "errors": ("GerfjaxError", "UnusableWalkError"),
    "evaluation.export": ("extract",),
    "evaluation.inspection": ("inspect",),
    "evaluation.rates": ("det_curve",),
    "evaluation.results": ("Results",),
    "evaluation.run": ("evaluate",),
    "pipeline.model": ("Model", "fit_model"),
    "preprocessing.alignment": ("align",),
    "preprocessing.boxes": ("walk_from_boxes",),
    "recognition.cohort": ("Cohort",),
    "recognition.gallery": ("Gallery",),
    "recognition.model_file": ("load_model", "save_model"),
    "recognition.decisions": ("verify",),
    "recognition.recogniser": ("Recogniser", "read_walk"),
    "recognition.training": ("default_recogniser", "fit"),
    "recognition.enrolment": ("enroll_all",),
    "reading.layout": ("Layout",),
    "reading.records": ("from_arrays",),
    "registry": (
        "register_dataset",
        "register_feature",
        "register_method",
        "register_metric",
        "register_transform",
    ),
    "synthetic.film": ("write_video",),
    "synthetic.people": ("synthetic_walk",),
    "walk": ("Clip", "Walk"),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'gerfjax' has no attribute '{name}'")
    return getattr(importlib.import_module(f"gerfjax.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
