import ast
import importlib.metadata
import re
import sys
import tomllib
from pathlib import Path

import jaxtyping
import numpy as np
import pytest

import gerfjax
from tests import support

PACKAGE = Path(gerfjax.__file__).parent
PLUGINS = ("features", "transforms", "metrics")
# Data flows down this list, so a module imports only from its own line and those above it.
LAYERS = [
    ["core", "files", "settings"],
    ["reading"],
    ["preprocessing", "synthetic"],
    ["runtime"],
    ["training"],
    *([name] for name in PLUGINS),
    ["methods", "pipeline", "scoring"],
    ["protocols"],
    ["config", "data"],
    ["evaluation"],
    ["recognition"],
    ["bench"],
    ["cli", "__main__", "__init__"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def nodes(root=PACKAGE):
    for path in root.rglob("*.py"):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        yield from ((path, own, node) for node in ast.walk(ast.parse(path.read_text())))


def imports(root=PACKAGE):
    for path, own, node in nodes(root):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            yield path, own, ".".join(filter(None, (getattr(node, "module", None), alias.name)))


def test_imports_follow_the_datas_direction():
    for path, own, name in imports():
        assert not name.startswith(("gerfjax_datasets", "experiments")), path
        if match := re.match(r"gerfjax\.(\w+)", name):
            assert DEPTH[match[1]] <= DEPTH[own], f"{path} imports {name}"
            assert not (own in PLUGINS and match[1] == "runtime"), f"{path} imports the runtime"
            is_harness = own in ("evaluation", "pipeline", "scoring", "protocols")
            assert not (is_harness and match[1] in PLUGINS), f"{path} knows a plugin"


def test_nothing_goes_by_an_objects_address():
    calls = [(path, node) for path, _, node in nodes() if isinstance(node, ast.Call)]
    assert [path for path, call in calls if getattr(call.func, "id", "") == "id"] == []


def test_whatever_is_imported_is_declared():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())["project"]
    needed = project["dependencies"] + project["optional-dependencies"]["pose"]
    declared = {re.match(r"[\w-]+", one)[0].replace("_", "-") for one in needed}
    homes = importlib.metadata.packages_distributions()
    for path, _, name in (*imports(), *imports(PACKAGE.parent / "datasets")):
        top = name.partition(".")[0]
        if top not in (*sys.stdlib_module_names, "gerfjax", "gerfjax_datasets"):
            assert declared & {home.lower().replace("_", "-") for home in homes[top]}, (path, name)


def test_the_numerical_core_needs_no_library_for_files_or_plots():
    code = """
import sys
for name in "cv2 av matplotlib jinja2 safetensors tensorflow_datasets sklearn".split():
    sys.modules[name] = None
import jax, numpy, gerfjax
geis = numpy.random.default_rng(0).random((8, 16, 16))
model = gerfjax.fit_model("gabor_sd_gerf:responses=2", geis, "aabbccdd")
print(model.distances(geis, geis).shape, jax.config.x64_enabled, "gerfjax_datasets" in sys.modules)
"""
    done = support.python("-c", code)
    assert done.stdout == "(8, 8) False True\n", done.stderr


def test_annotated_shapes_are_checked():
    with pytest.raises(jaxtyping.TypeCheckError):
        gerfjax.det_curve(np.zeros((2, 2)), np.ones(3))
