import pytest

import gerfjax


@pytest.fixture(scope="session")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    gerfjax.fit(dataset="synthetic", subjects=24, protocol="all", out=path)
    return path


@pytest.fixture(scope="session")
def model(model_path):
    return gerfjax.load_model(model_path)
