"""Walks that are segmented once give the same figures ever after."""

import pickle
import shutil

import numpy as np
import pytest

import gerfjax
from tests.support import figures

KEYS = {"methods": "gei,fdf", "size": "64x44"}


@pytest.mark.parametrize("format", ["png", "opengait"])
def test_an_export_gives_the_same_figures(tree, tmp_path, format):
    size = {"size": "64x44"} if format == "png" else {}
    out = gerfjax.export(tree, format=format, out=tmp_path / "out", **size)
    assert figures(gerfjax.evaluate(out, **KEYS)) == figures(gerfjax.evaluate(tree, **KEYS))
    with pytest.raises(gerfjax.GerfjaxError, match="not an empty folder"):
        gerfjax.export(tree, out=out)
    shutil.rmtree(out / "009" / "w4")
    assert "not those that were exported" in str(gerfjax.inspect(out))
    (out / "gerfjax-export.json").unlink()
    assert len(gerfjax.inspect(out).walks) == 35


def test_each_pass_of_a_video_is_a_sequence(tmp_path):
    gerfjax.write_video(tmp_path / "data" / "ann" / "monday.mp4", 1)
    out = gerfjax.export(tmp_path / "data", format="opengait", out=tmp_path / "out")
    files = sorted(out.glob("*/*/*/*.pkl"))
    assert [file.parts[-3] for file in files] == ["monday-pass1", "monday-pass2"]
    assert pickle.loads(files[0].read_bytes()).shape[1:] == (64, 64)
    templates = (
        gerfjax.extract(one, size="64x44")["templates"] for one in (out, tmp_path / "data")
    )
    np.testing.assert_array_equal(*templates)


def test_names_cannot_leave_the_folder(population, tmp_path):
    records = gerfjax.from_arrays(population[0][:2], ["../up", "/root"], walk=["..", "a/b"])
    out = gerfjax.export(records, out=tmp_path / "out", size="64x44")
    assert [*tmp_path.iterdir()] == [out]
    assert {*gerfjax.extract(out)["subjects"]} == {"../up", "/root"}


def test_prepare_takes_ones_own_data(tree, tmp_path):
    folder = gerfjax.prepare(tree, data_dir=tmp_path, size="64x44")
    expected = figures(gerfjax.evaluate(tree, **KEYS))
    for where in ({"data": folder}, {"data_dir": tmp_path}):
        assert figures(gerfjax.evaluate(**where, methods=KEYS["methods"])) == expected
