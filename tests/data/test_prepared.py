import itertools
import pickle
import shutil

import numpy as np
import pyarrow.parquet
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


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """270 GEIs in shards of 250, which is past two of TFDS's batches."""
    from gerfjax.data import builder

    root = tmp_path_factory.mktemp("tfds")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builder, "GEIS_PER_SHARD", 250)
        return gerfjax.prepare(dataset="synthetic/gei", subjects=30, size="32x32", data_dir=root)


def source_of(folder, split="walks", name="synthetic/gei"):
    import tensorflow_datasets as tfds

    return tfds.data_source(name, split=split, data_dir=folder.parents[2])


def extracted(folder, **flags):
    return gerfjax.extract(dataset="synthetic/gei", data_dir=folder.parents[2], **flags)


@pytest.fixture
def copy(many, tmp_path):
    return shutil.copytree(many, tmp_path.joinpath(*many.parts[-3:]))


def test_every_walk_is_stored_at_its_own_size(many):
    raw = gerfjax.extract(dataset="synthetic", subjects=30, size="32x32")
    for found in (extracted(many), gerfjax.extract(source_of(many))):
        for name in ("templates", "subjects", "walks"):
            np.testing.assert_array_equal(found[name], raw[name])
    with pytest.raises(gerfjax.GerfjaxError, match="prepared at 32x32"):
        extracted(many, size="128x88")


@pytest.mark.parametrize("name", ["synthetic/gei", "synthetic/gei:1.0.0"])
def test_slices_part_the_split(many, name):
    slices = [source_of(many, f"walks{part}", name) for part in ("[:7]", "[7:255]", "[255:]", "")]
    *parts, whole = ([(one["subject"], one["walk"]) for one in source] for source in slices)
    assert [*map(len, parts)] == [7, 248, 15] and [*itertools.chain(*parts)] == whole


def test_a_stray_copy_of_a_shard_changes_nothing(many, copy):
    first, last = sorted(copy.glob("*.parquet-*"))
    shutil.copy(first, f"{first} copy")
    np.testing.assert_array_equal(extracted(copy)["templates"], extracted(many)["templates"])
    last.unlink()
    with pytest.raises(gerfjax.GerfjaxError, match="missing or damaged shard"):
        extracted(copy)


def test_rows_lost_in_writing_fail_the_prepare(tmp_path, monkeypatch):
    from gerfjax.data import builder

    monkeypatch.delattr(builder.GaitBuilder, "_example_writer")
    with pytest.raises(gerfjax.GerfjaxError, match="holds 100 of its 108 walks"):
        gerfjax.prepare(dataset="synthetic/gei", subjects=12, size="16x16", data_dir=tmp_path)
    assert not list(tmp_path.rglob("*.parquet-*"))


def test_the_owner_of_a_copy_that_lost_rows_is_told(copy):
    first = min(copy.glob("*.parquet-*"))
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(first).slice(0, 100), first)
    for read in (extracted, source_of):
        with pytest.raises(gerfjax.GerfjaxError, match=r"120 of its 270 walks.*prepare it again"):
            read(copy)
