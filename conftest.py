"""Checks gerfjax's annotations, array shapes included, on every call that the tests make."""

import importlib.metadata
import os

import jaxtyping

from tests import checker

# Most of the tests' time is compiling, and these save a third of it. XLA stops at an unknown flag.
if importlib.metadata.version("jaxlib").startswith("0.10."):
    os.environ.setdefault(
        "XLA_FLAGS",
        "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1 "
        "--xla_llvm_disable_expensive_passes=true",
    )

# All that annotates a shape. The rest would gain nothing, and is called too often.
CHECKED = (
    "bench core.arrays core.channel core.step core.table evaluation features metrics pipeline "
    "preprocessing protocols reading.images recognition runtime scoring synthetic training "
    "transforms"
)
jaxtyping.install_import_hook(
    [f"gerfjax.{name}" for name in CHECKED.split()], f"{checker.__name__}.check"
)
