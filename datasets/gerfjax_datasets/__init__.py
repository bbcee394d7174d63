"""The datasets that gerfjax knows. Importing this registers them with gerfjax and with TFDS."""

import importlib
from types import ModuleType

import wrapt

from gerfjax.core.registry import register_dataset
from gerfjax_datasets import (
    casia_b,
    casia_c,
    ccpg,
    gait3d,
    grew,
    ou_isir_lp_bag,
    ou_isir_mvlp,
    ou_isir_treadmill_a,
    ou_isir_treadmill_b,
    sustech1k,
    synthetic,
)

DATASETS = tuple(
    module.DATASET
    for module in (
        casia_b,
        casia_c,
        ou_isir_treadmill_a,
        ou_isir_treadmill_b,
        ou_isir_lp_bag,
        ou_isir_mvlp,
        ccpg,
        sustech1k,
        gait3d,
        grew,
        synthetic,
    )
)
for _dataset in (*DATASETS, synthetic.FROM_ALL_SIDES):
    register_dataset(_dataset)


@wrapt.when_imported("tensorflow_datasets")
def _register_builders(_: ModuleType) -> None:
    """At once if TFDS is loaded, else when it is, so that runs without it do not pay for it."""
    importlib.import_module("gerfjax.data.builder")
