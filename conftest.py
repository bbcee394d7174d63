"""Checks gerfjax's annotations, array shapes included, on every call that the tests make."""

import jaxtyping

from tests import checker

# All that annotates a shape. The rest would gain nothing, and is called too often.
CHECKED = (
    "bench core.arrays core.channel core.step core.table evaluation features metrics pipeline "
    "preprocessing protocols reading.images recognition runtime scoring synthetic training "
    "transforms"
)
jaxtyping.install_import_hook(
    [f"gerfjax.{name}" for name in CHECKED.split()], f"{checker.__name__}.check"
)
