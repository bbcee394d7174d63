"""Leaks stop a run or mark its figures, and what a run says of itself is true."""

import csv
import json
import shutil

import numpy as np
import pytest

import gerfjax
from gerfjax import ProbeSet, Protocol, Select
from tests import support

QUICK = {"methods": "gei", "size": "32x22"}


def manifest(tmp_path, tree, extra):
    rows = [
        f"{tree}/00{s}/w{w},{s},{role},,"
        for s in (1, 2)
        for w, role in ((1, "gallery"), (2, "probe"))
    ]
    (tmp_path / "walks.csv").write_text("\n".join(["path,subject,role,first,last", *rows, *extra]))
    return tmp_path / "walks.csv"


@pytest.mark.parametrize(
    ("extra", "roles"),
    [
        (["{}/003/w1,3,gallery,1,30", "{}/003/w1,3,probe,30,60"], "gallery and probe"),
        (["{}/003/w1,3,gallery,,", "{}/003/../003/w1/,3,probe,9,"], "gallery and probe"),
        (["{}/003/w1,3,gallery,,", "{}/003/w1/001.png,3,probe,,"], "gallery and probe"),
        (["{}/002/w2,9,train,1,40"], "training and test"),
    ],
)
def test_frames_that_paths_show_to_be_shared_stop_the_run(tree, tmp_path, extra, roles):
    data = manifest(tmp_path, tree, [row.format(tree) for row in extra])
    for command in (gerfjax.evaluate, gerfjax.inspect, *[gerfjax.fit] * ("training" in roles)):
        with pytest.raises(gerfjax.GerfjaxError, match=f"share the same frames, as {roles}"):
            command(data)


def test_ranges_that_only_touch_are_no_leak(tree, tmp_path):
    data = manifest(tmp_path, tree, [f"{tree}/003/w1,3,gallery,1,27", f"{tree}/003/w1,3,probe,28,"])
    assert gerfjax.evaluate(data, **QUICK).records[0]["warning"] == ""


def test_a_link_to_a_gallery_walk_stops_the_run(tree, tmp_path):
    data = shutil.copytree(tree, tmp_path / "data")
    (data / "009" / "w5").symlink_to(data / "009" / "w1")
    with pytest.raises(gerfjax.GerfjaxError, match="share the same frames"):
        gerfjax.evaluate(data, **QUICK)


def test_overlapping_selections_stop_the_run(tree, scratch_registry):
    sets = {"all": ProbeSet(Select(("w*",)), Select(("w1",)))}
    protocols = {"all": Protocol("", sets, (), ("001", "002"))}
    layout = gerfjax.Layout(r"(?P<subject>\d+)/(?P<walk>\w+)")
    gerfjax.register_dataset(gerfjax.Dataset("mine", "", protocols, [layout]))
    with pytest.raises(gerfjax.GerfjaxError, match="selections overlap: 001/w1, 002/w1"):
        gerfjax.evaluate(tree, dataset="mine", **QUICK)


def test_copied_frames_are_marked_on_every_output(tree, tmp_path):
    data = shutil.copytree(tree, tmp_path / "data")
    support.write_frames(data / "009" / "w5", support.clip(8).masks[12:, :, ::-1])
    results = gerfjax.evaluate(data, out=(out := tmp_path / "out"), **QUICK)
    mark = "identical frames across gallery and probe"
    assert mark in str(results) and mark in str(np.load(out / "scores" / "gei.npz")["warning"])
    plots = [f"plots/{name}.svg" for name in ("det", "roc", "cmc")]
    for name in ("results.csv", "results.tex", "report.html", "notes.csv", *plots):
        assert mark in (out / name).read_text(), name
    assert "z-normalised" in (out / "plots" / "det.svg").read_text()


def test_names_that_differ_in_case_are_marked(geis):
    records = gerfjax.from_arrays(geis[0][:12], np.repeat(["Ann", "ann", "Ben"], 4))
    assert "differ only in case" in gerfjax.evaluate(records, **QUICK).records[0]["warning"]


def test_one_test_subject_is_refused(geis):
    with pytest.raises(gerfjax.GerfjaxError, match="one test subject"):
        gerfjax.evaluate(gerfjax.from_arrays(geis[0][:4], "aaaa"), **QUICK)
    blank = np.concatenate([geis[0][:4], 0 * geis[0][:4]])
    with pytest.raises(gerfjax.GerfjaxError, match="under two subjects"):
        gerfjax.evaluate(gerfjax.from_arrays(blank, "aaaabbbb"), **QUICK)


def test_six_of_six_is_not_certain(geis):
    records = gerfjax.from_arrays(
        geis[0][:12][[0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11]], geis[1][:12]
    )
    (record,) = gerfjax.evaluate(records, methods="untrained").records
    assert record["rank1"] == 100 and record["rank1_low"] == pytest.approx(100 * 0.025 ** (1 / 3))


def test_the_users_own_files_stay_where_they_are(tree, tmp_path):
    mine = {"plots/mine.txt": b"a", "scores/gei-mine.txt": b"b", "scores/old.npz": b"c"}
    for name, data in mine.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    for _ in range(2):
        gerfjax.evaluate(tree, out=tmp_path, **QUICK)
    assert mine.items() <= support.files_of(tmp_path).items()
    assert (tmp_path / "earlier" / "1" / "plots" / "det.svg").is_file()


@pytest.mark.parametrize("name", ["results.csv", "config.json", "plots/det.svg", "plots"])
def test_a_users_file_in_the_way_stops_the_run(tree, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(gerfjax.GerfjaxError, match="no run wrote this"):
        gerfjax.evaluate(tree, out=tmp_path, **QUICK)
    assert support.files_of(tmp_path) == {name: b"{}"}


@pytest.mark.slow
def test_a_changed_helper_module_is_not_resumed_from(tree, tmp_path):
    (tmp_path / "mine.py").write_text("""
import os, gerfjax

@gerfjax.register_transform("helped")
def helped(template):
    import helper
    return template * helper.GAIN

@gerfjax.register_transform("stop")
def stop(template):
    return os._exit(9) if os.path.exists("stop") else template
""")
    flags = ["--plugins=mine.py", "--methods=gei/helped/euclidean,gei/stop/euclidean"]

    def run():
        return support.python("-m", "gerfjax", "evaluate", f"--data={tree}", *flags, cwd=tmp_path)

    (tmp_path / "helper.py").write_text("GAIN = 1")
    (tmp_path / "stop").touch()
    assert run().returncode == 9
    assert "taken from the interrupted run" in run().stderr
    (tmp_path / "helper.py").write_text("GAIN = 0.0")
    (tmp_path / "stop").unlink()
    assert run().returncode == 0
    rows = csv.DictReader((tmp_path / "runs" / "latest" / "results.csv").read_text().splitlines())
    assert float(next(rows)["rank1"]) == 0


def test_other_methods_keep_the_configs_options(tree, tmp_path):
    options = {"sd_gerf.responses": 2, "gabor.scales": 1}
    (config := tmp_path / "c.json").write_text(
        json.dumps({"methods": "gabor_sd_gerf", "set": options})
    )
    results = gerfjax.evaluate(tree, config=config, methods="sd_gerf", size="32x22")
    assert "responses=2" in results.outcomes["sd_gerf"].recipes[0]
    assert results.config["set"] == {"sd_gerf.responses": 2}
