import os
from pathlib import Path

import jax
import numpy as np
import pytest
import threadpoolctl
from hypothesis import HealthCheck, settings

import gerfjax
from gerfjax import cli
from gerfjax.core import registry
from gerfjax.features.energy import gei
from tests import support

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


LONGEST = ("test_docs", "test_contract", "test_devices", "test_training", "test_gallery")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in LONGEST)
    for item in items:
        if item.name.endswith("without_jit"):  # which compiles every operation on its own
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Workers and their subprocesses compile many of the same programs, so they share a cache."""
    own = tmp_path_factory.getbasetemp()
    cache = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache"
    os.environ["XDG_CACHE_HOME"] = str(cache)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache / "gerfjax")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    jax.config.update("jax_compilation_cache_dir", str(cache / "gerfjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers fill the cores already
    threadpoolctl.threadpool_limits(1, "blas")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("GERFJAX_DATA", "unset"))
    if not (folder / "casia-b-64-side.zip").is_file():
        pytest.skip("GERFJAX_DATA does not name the folder of real data")
    return folder


@pytest.fixture(scope="session")
def population():
    """Aligned walks of 12 subjects, and whose they are."""
    pairs = [(subject, walk) for subject in range(12) for walk in support.WALKS]
    return [gerfjax.align(support.clip(*pair), (64, 44)) for pair in pairs], np.array(
        [s for s, _ in pairs]
    )


@pytest.fixture(scope="session")
def geis(population):
    return np.array([gei(walk) for walk in population[0]]), population[1]


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    """Nine subjects as subject/walk/frames. Tests must not change it."""
    return support.write_tree(tmp_path_factory.mktemp("tree") / "walks", range(9))


@pytest.fixture
def scratch_registry():
    """Whatever a test registers is gone after it."""
    registries = (
        registry.SEGMENTERS,
        registry.FEATURES,
        registry.TRANSFORMS,
        registry.METRICS,
        registry.METHODS,
        registry.DATASETS,
    )
    before = [dict(one.entries()) for one in registries]
    yield
    for one, entries in zip(registries, before, strict=True):
        one.entries().clear()
        one.entries().update(entries)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """The command line, in this process: its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            cli.main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        code = stop.value.code
        return (1, out, err + code) if isinstance(code, str) else (code, out, err)

    return run
