import pickle

import numpy as np
import pytest

import gerfjax
from tests import support


@pytest.fixture
def opengait(tmp_path):
    walks = [f"nm-0{n}" for n in (1, 2, 5)] + ["cl-01"]
    files = {
        f"{s:03d}/{w}/090/090.pkl": pickle.dumps(gerfjax.align(support.clip(s, w), (64, 64)).frames)
        for s in (1, 2, 25, 26, 27)
        for w in walks
    }
    files["027/cl-01/090/090.pkl"] = b"damaged"
    files["001/nm-01/090/090.pkl"] = pickle.dumps(support.clip(1).masks[:5])
    (tmp_path / "data.zip").write_bytes(support.zipped(files))
    return tmp_path / "data.zip"


@pytest.mark.parametrize(
    ("name", "methods"), [("casia_b", "gei_lda,best,tpg"), ("casia_b/gei", "gei_lda")]
)
def test_a_prepared_dataset_gives_the_same_figures(opengait, tmp_path, name, methods):
    import tensorflow_datasets as tfds

    gerfjax.prepare(opengait, dataset=name, data_dir=tmp_path / "tfds")
    raw, prepared = (
        gerfjax.evaluate(dataset=name, methods=methods, **where)
        for where in ({"data": opengait}, {"data_dir": tmp_path / "tfds"})
    )
    assert str(prepared.records) == str(raw.records)
    assert [note.what for note in prepared.notes] == [note.what for note in raw.notes]
    source = tfds.data_source(name, split="walks", data_dir=tmp_path / "tfds")
    assert (len(source), source[4]["subject"]) == (19, b"002")
    np.testing.assert_array_equal(
        gerfjax.extract(source)["templates"],
        gerfjax.extract(opengait, dataset="casia_b")["templates"],
    )
    with pytest.raises(gerfjax.GerfjaxError, match="prepared already"):
        gerfjax.prepare(opengait, dataset=name, data_dir=tmp_path / "tfds")


def test_an_interrupted_prepare_leaves_nothing_that_looks_complete(opengait, tmp_path, monkeypatch):
    from gerfjax.data import prepared

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(prepared, "write_index", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        gerfjax.prepare(opengait, dataset="casia_b", data_dir=tmp_path / "tfds")
    with pytest.raises(gerfjax.GerfjaxError, match="not prepared"):
        gerfjax.evaluate(dataset="casia_b", data_dir=tmp_path / "tfds")
    assert gerfjax.prepare(opengait, dataset="casia_b", data_dir=tmp_path / "tfds").is_dir()


@pytest.mark.parametrize(
    "imports",
    [
        "gerfjax_datasets, tensorflow_datasets as tfds",
        "tensorflow_datasets as tfds, gerfjax_datasets",
    ],
)
def test_importing_registers_the_builders_and_needs_no_network(tmp_path, imports):
    code = f"""
import sys
network = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in network and sys.exit(event))
import {imports}
for dataset in gerfjax_datasets.DATASETS:
    assert tfds.builder(dataset.name, data_dir=sys.argv[1]).info.description
import gerfjax
gerfjax.prepare(dataset="synthetic/gei", subjects=2, data_dir=sys.argv[1])
source = tfds.data_source("synthetic/gei", split="walks", data_dir=sys.argv[1])
print(len(source), "tensorflow" in sys.modules)
"""
    done = support.python("-c", code, tmp_path)
    assert done.stdout.split()[-2:] == ["18", "False"], done.stderr
