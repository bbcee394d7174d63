"""What each format version stored must keep opening. The files hold synthetic walkers."""

import shutil
from pathlib import Path

import pytest

import gerfjax
from gerfjax.recognition import database


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stored" / "v1", tmp_path / "v1")


def test_version_1_model_and_gallery(v1):
    with database.transaction(v1 / "gallery.db") as connection:
        walks = [walk for _, _, walk in database.stored_walks(connection)]
    assert [walk.frames.sum() for walk in walks] == [1444555, 1069147]
    model = gerfjax.load_model(v1 / "model.safetensors")
    assert gerfjax.verify(model, *walks).score == pytest.approx(1.0131, abs=1e-3)
    assert gerfjax.Gallery(v1 / "gallery.db").identify(walks[1]).subject == "walker 8"


@pytest.mark.parametrize("dataset", ["synthetic", "synthetic/gei"])
def test_version_1_prepared_datasets(v1, dataset):
    found = gerfjax.extract(dataset=dataset, data_dir=v1 / "prepared", size="24x16")
    assert found["templates"].sum() == pytest.approx(1571.76, abs=0.05)
