import csv
import json
import shutil

import numpy as np
import pytest

import gerfjax
from gerfjax.bench import keeping, run as running
from tests import support

QUICK = {"methods": "gei,sd_gerf:responses=2", "size": "32x22"}


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_what_a_run_writes_and_that_its_config_repeats_it(tree, tmp_path):
    results = gerfjax.evaluate(tree, out=tmp_path / "a", pdf=True, **QUICK)
    rows = table(tmp_path / "a" / "results.csv")
    assert list(rows[0])[:9] == [
        "method",
        "probe_set",
        "probes",
        "gallery",
        "rank1",
        "rank5",
        "map",
        "eer",
        "z_eer",
    ]
    assert (rows[0]["probes"], rows[0]["gallery"], rows[0]["rank1_diff_p"]) == ("12", "12", "")
    assert float(rows[1]["rank1_diff"]) == pytest.approx(
        float(rows[1]["rank1"]) - float(rows[0]["rank1"]), abs=1e-3
    )
    saved = np.load(tmp_path / "a" / "scores" / "gei.npz")
    hits = saved["gallery_subjects"][saved["scores"].argmin(1)] == saved["probe_subjects"]
    assert 100 * hits.mean() == pytest.approx(results.records[0]["rank1"])
    assert (tmp_path / "a" / "plots" / "det.pdf").read_bytes().startswith(b"%PDF")
    assert "data:image/png" in (tmp_path / "a" / "report.html").read_text()
    gerfjax.evaluate(config=tmp_path / "a" / "config.json", out=tmp_path / "b", pictures=False)
    assert table(tmp_path / "b" / "results.csv") == rows
    assert "data:image/png" not in (tmp_path / "b" / "report.html").read_text()


def test_an_existing_folder_loses_nothing(tree, tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    gerfjax.evaluate(tree, out=tmp_path, methods="geni", size="32x22")
    before = support.files_of(tmp_path)
    gerfjax.evaluate(tree, out=tmp_path, methods="gei", size="32x22")
    assert (
        support.files_of(tmp_path / "earlier" / "1")
        | {"mine.txt": (tmp_path / "mine.txt").read_bytes()}
        == before
    )


def test_an_interrupted_run_resumes_unless_its_input_changed(tree, tmp_path, monkeypatch):
    ran, run_method = [], running.run_method

    def interruptible(method, *rest):
        ran.append(method.method.chains[0].steps[0].name)
        if len(ran) in (2, 4):
            raise KeyboardInterrupt
        return run_method(method, *rest)

    monkeypatch.setattr(running, "run_method", interruptible)
    for seed in (1, 0):
        with pytest.raises(KeyboardInterrupt):
            gerfjax.evaluate(tree, out=tmp_path, seed=seed, **QUICK)
        assert not (tmp_path / "results.csv").exists()
    resumed = gerfjax.evaluate(tree, out=tmp_path, **QUICK)
    assert ran == ["euclidean", "sd_gerf"] * 2 + ["sd_gerf"]
    assert str(resumed.records) == str(gerfjax.evaluate(tree, **QUICK).records)
    assert len(list((tmp_path / "scores").iterdir())) == 2


def test_large_score_matrices_are_saved_only_on_request(tree, tmp_path, monkeypatch):
    monkeypatch.setattr(keeping, "MAX_SAVED_SCORES", 100)
    for wanted in (False, True):
        gerfjax.evaluate(tree, out=tmp_path, methods="gei", size="32x22", all_scores=wanted)
        assert (tmp_path / "scores").exists() == wanted


def test_users_text_stays_text(geis, tmp_path):
    nasty = ["=cmd|' /C calc'!A0<script>alert(1)</script>", r"\input{x}$^_%&#"]
    records = gerfjax.from_arrays(
        geis[0],
        [nasty[s % 2] + str(s) for s in geis[1]],
        role=["gallery", "gallery", "probe", "probe"] * 12,
        probe_set=["", "", *nasty] * 12,
    )
    gerfjax.evaluate(records, methods="gei", size="64x44", out=tmp_path)
    gerfjax.inspect(records, out=tmp_path / "inspect")
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    assert (
        r"\textbackslash{}input\{x\}\$\textasciicircum{}\_\%\&\#"
        in (tmp_path / "results.tex").read_text()
    )
    assert table(tmp_path / "results.csv")[0]["probe_set"] == "'" + nasty[0]
    assert table(tmp_path / "inspect" / "walks.csv")[0]["subject"].startswith("'=")


def test_an_unreadable_probe_counts_and_a_duplicate_is_flagged(tree, tmp_path):
    data = shutil.copytree(tree, tmp_path / "data")
    for frame in (data / "009" / "w4").iterdir():
        frame.write_bytes(b"")
    shutil.copytree(data / "008" / "w1", data / "008" / "w5")
    results = gerfjax.evaluate(data, methods="gei")
    assert results.records[0]["probes"] == 12 and results.records[0]["rank5"] <= 100 * 11 / 12
    assert any("009/w4" in note.where and "counts as a miss" in note.what for note in results.notes)
    assert "duplicate walks across gallery and probe" in str(gerfjax.inspect(data))


def test_a_method_that_votes_has_no_error_rate(tree, tmp_path):
    (record,) = gerfjax.evaluate(
        tree, methods="gei/rsm:voters=9", size="32x22", out=tmp_path
    ).records
    assert record["rank5"] > 0 and np.isnan([record["eer"], record["z_eer"]]).all()


def test_a_split_file_says_who_trains_and_a_leak_is_an_error(tree, tmp_path):
    split = tmp_path / "split.json"
    split.write_text(json.dumps({"TRAIN_SET": [8, "009"], "TEST_SET": ["001", "002", "003"]}))
    results = gerfjax.evaluate(tree, split=split, **QUICK)
    assert "Training: 8 walks of 2 subjects. Gallery: 6 walks of 3" in results.description
    assert "4 subjects are in neither list" in results.notes[0].what
    split.write_text(json.dumps({"TRAIN_SET": ["001", "009"], "TEST_SET": ["001", "002"]}))
    for command in (gerfjax.evaluate, gerfjax.inspect, gerfjax.fit):
        with pytest.raises(gerfjax.GerfjaxError, match="In both training and test: 001"):
            command(tree, split=split)


def test_inspect_counts_and_never_overwrites(tree, tmp_path):
    first, second = (gerfjax.inspect(tree, out=tmp_path) for _ in range(2))
    assert str(first).startswith("36 walks of 9 subjects; 0 cannot be used.")
    assert (first.folder / "sheet.png").read_bytes() == (second.folder / "sheet.png").read_bytes()
    assert first.folder != second.folder
