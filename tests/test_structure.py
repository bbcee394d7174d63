import ast
import re
from pathlib import Path

import gerfjax
from tests import support

PACKAGE = Path(gerfjax.__file__).parent
# Data flows down this list, so a module imports only from its own line and those above it.
LAYERS = [
    ["errors", "progress", "parallel"],
    ["registry", "files", "settings", "walk"],
    ["reading"],
    ["preprocessing", "synthetic"],
    ["devices", "contract", "linear"],
    ["features"],
    ["transforms"],
    ["metrics"],
    ["methods", "pipeline"],
    ["config", "data"],
    ["evaluation"],
    ["recognition"],
    ["cli", "__main__", "__init__"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def test_imports_follow_the_datas_direction():
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    name = ".".join(filter(None, (getattr(node, "module", None), alias.name)))
                    assert not name.startswith(("gerfjax_datasets", "experiments")), path
                    if match := re.match(r"gerfjax\.(\w+)", name):
                        assert DEPTH[match[1]] <= DEPTH[own], f"{path} imports {name}"


def test_the_numerical_core_needs_no_other_library():
    code = """
import sys
absent = "cv2 av matplotlib jinja2 safetensors tensorflow_datasets jaxtyping threadpoolctl sklearn"
for name in absent.split():
    sys.modules[name] = None
import importlib.metadata, jax, numpy, gerfjax
importlib.metadata.entry_points = lambda group: []
geis = numpy.random.default_rng(0).random((8, 16, 16))
model = gerfjax.fit_model("gabor_sd_gerf:responses=2", geis, "aabbccdd")
print(model.distances(geis, geis).shape, jax.config.x64_enabled)
"""
    done = support.python("-c", code)
    assert done.stdout == "(8, 8) False\n", done.stderr


def test_every_public_name_exists_and_is_documented():
    page = (PACKAGE.parent / "docs" / "api.md").read_text()
    for name in gerfjax.__all__:
        assert getattr(gerfjax, name).__doc__ and f"`{name}" in page, name
