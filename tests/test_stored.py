"""What each format version stored must keep opening. The files hold synthetic walkers."""

import shutil
from pathlib import Path

import numpy as np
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
    assert (
        gerfjax.Gallery(v1 / "gallery.db").identify(walks[1], closed_set=True).subject == "walker 8"
    )
    assert gerfjax.Gallery(v1 / "gallery.db").identify(walks[1]).decision == "undecided"


def test_removal_erases_the_templates_in_a_version_1_model(v1):
    (templates,) = gerfjax.load_model(v1 / "model.safetensors").cohort.data.values()
    traces = [template[8:12].tobytes() for template in templates]
    assert any(trace in (v1 / "gallery.db").read_bytes() for trace in traces)
    gallery = gerfjax.Gallery(v1 / "gallery.db")
    gallery.remove("walker 8")
    assert not any(trace in (v1 / "gallery.db").read_bytes() for trace in traces)
    assert len(gallery.identify(gerfjax.synthetic_walk(1)).candidates) == 1


def test_a_gallery_that_an_old_numpy_broke_is_mended(v1):
    gallery = gerfjax.Gallery(v1 / "gallery.db")
    gallery.enroll_walks((str(n), gerfjax.align(gerfjax.synthetic_walk(n))) for n in range(5))
    with database.transaction(gallery.path, write=True) as connection:
        broken = database.pack(
            pair=np.zeros((5, 2)), search=np.zeros((5, 2)), extra=np.array(False)
        )
        connection.execute(
            "INSERT INTO derived SELECT revision || ' 0.1.0', ? FROM state", (broken,)
        )
        connection.execute("UPDATE state SET embedded_by = '0.1.0'")
    assert gerfjax.Gallery(gallery.path).identify(gerfjax.synthetic_walk(1)).threshold.false_accept
    assert broken not in gallery.path.read_bytes()


@pytest.mark.parametrize("dataset", ["synthetic", "synthetic/gei"])
def test_version_1_prepared_datasets(v1, dataset):
    found = gerfjax.extract(dataset=dataset, data_dir=v1 / "prepared")
    assert found["templates"].sum() == pytest.approx(1571.76, abs=0.05)


def test_version_2_model_and_prepared_dataset(v1):
    v2 = Path(__file__).parent / "stored" / "v2"
    with database.transaction(v1 / "gallery.db") as connection:  # the same under any OpenCV
        walks = [walk for _, _, walk in database.stored_walks(connection)]
    answer = gerfjax.verify(gerfjax.load_model(v2 / "model.safetensors"), *walks)
    assert answer.score == pytest.approx(-0.5176, abs=2e-3)
    found = gerfjax.extract(dataset="synthetic/gei", data_dir=v2 / "prepared")
    assert found["templates"].shape == (18, 32, 22)
    assert found["templates"].sum() == pytest.approx(2797.01, abs=0.05)


def test_version_2_network_and_voters(v1):
    v2 = Path(__file__).parent / "stored" / "v2"
    with database.transaction(v1 / "gallery.db") as connection:
        walks = [walk for _, _, walk in database.stored_walks(connection)]
    answer = gerfjax.verify(gerfjax.load_model(v2 / "network.safetensors"), *walks)
    assert answer.score == pytest.approx(-0.1401, abs=2e-3)
    images = np.random.default_rng(0).random((12, 16, 16))
    voters = gerfjax.load_model(v2 / "voters.safetensors").model
    found = voters.distances(images[:3] ** 2, images[6:], "ddeeff")[:, ::2]
    np.testing.assert_allclose(found, [[1, 0.4, 0.6], [0.8, 0.6, 0.6], [0.4, 0.8, 0.8]], atol=1e-6)


def test_version_3_model(v1):
    with database.transaction(v1 / "gallery.db") as connection:
        walks = [walk for _, _, walk in database.stored_walks(connection)]
    model = gerfjax.load_model(Path(__file__).parent / "stored" / "v3" / "model.safetensors")
    assert gerfjax.verify(model, *walks).score == pytest.approx(-4.9352, abs=5e-3)
