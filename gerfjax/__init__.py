"""Gait recognition in JAX that holds up when people change clothes or carry bags."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi, each imported at its first use, so that --help starts without JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
