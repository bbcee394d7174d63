"""Every dataset end to end, on synthetic trees of the published shape and counts."""

import collections
import functools
import json
from pathlib import Path

import numpy as np
import pytest

import gerfjax
from gerfjax.core.walk import Label, Recording
from gerfjax.data.loading import open_data, plan_for, training_recordings
from gerfjax.protocols.plan import make_plan
from gerfjax.protocols.splits import Split
from gerfjax.settings import Settings
from gerfjax_datasets import ou_isir_lp_bag
from tests import support

CONFIGS = Path(__file__).parents[2] / "experiments" / "configs"
SIZE = (32, 22)


@functools.cache
def frames(subject):
    return gerfjax.align(support.clip(subject % 12), SIZE).frames


def energy(subject, walk):
    """A GEI with a pattern that only this subject has."""
    image = frames(0).mean(0) * np.random.default_rng(subject).uniform(0.5, 1, SIZE)
    return support.png(
        (image * np.random.default_rng([subject, walk]).uniform(0.97, 1, SIZE)).astype(np.uint8)
    )


def archive(tmp_path, files):
    (tmp_path / "data.zip").write_bytes(support.zipped(files))
    return tmp_path / "data.zip"


def treadmill(folders):
    """Just over a cycle at 60 frames a second in each folder."""
    encoded = [
        [support.png(frame) for frame in frames(subject)[np.arange(74) * 5 // 12]]
        for subject in range(12)
    ]
    return {
        f"{folder}/{n:08d}.png": data
        for folder, subject in folders
        for n, data in enumerate(encoded[subject % 12], 1)
    }


def split(tmp_path, train, test):
    (tmp_path / "split.json").write_text(
        json.dumps({"TRAIN_SET": list(train), "TEST_SET": list(test)})
    )
    return tmp_path / "split.json"


def figures(results):
    return {(r["method"], r["probe_set"]): r for r in results.records}


@pytest.fixture(scope="module")
def casia_b(tmp_path_factory):
    walks = [f"nm-0{n}" for n in range(1, 7)] + ["bg-01", "bg-02", "cl-01", "cl-02"]
    files = {
        f"gei/{s:03d}/{walk}/{s:03d}-{walk}-{view:03d}.png": energy(s, 200 * number + view)
        for s in (1, 2, 3, 5, 25, 26, 70, 75, 124)
        for number, walk in enumerate(walks)
        for view in range(0, 181, 18)
    }
    return archive(tmp_path_factory.mktemp("casia_b"), files)


def test_casia_b_side_protocols(casia_b):
    def rounds(protocol):
        plan = plan_for(
            settings := Settings.of(data=casia_b, dataset="casia_b", protocol=protocol),
            open_data(settings),
        )
        labels = [one.label for one in plan.walks.data]
        assert {label.view for label in labels} == {"090"}
        return [
            (
                {labels[row].subject for row in r.train},
                {labels[row].walk[:2] for row in r.train},
                len(r.probes),
            )
            for r in plan.rounds
        ]

    trained = {"001", "002", "003"}
    assert rounds("gerf") == [
        (trained, {"nm"}, 10),
        (trained, {"nm", "bg"}, 10),
        (trained, {"nm", "cl"}, 10),
    ]
    assert rounds("side") == [(trained, {"nm", "bg", "cl"}, 30)]
    assert rounds("dev") == [(trained, {"nm", "bg", "cl"}, 18)]
    results = gerfjax.evaluate(casia_b, dataset="casia_b", methods="gei", size=SIZE)
    assert (
        figures(results)["gei", "cl"]["paper_rank1"] == 30
        and figures(results)["gei", "cl_late"]["probes"] == 4
    )
    assert "95 of its 100 test subjects are not in the data" in results.description
    assert any(note.where == "subject 005" for note in results.notes)
    other_view = gerfjax.evaluate(casia_b, dataset="casia_b", methods="gei", size=SIZE, view="18")
    assert "view 018" in other_view.description and np.isnan(other_view.records[0]["paper_rank1"])


def test_casia_b_cross_view(casia_b, tmp_path):
    results = gerfjax.evaluate(
        casia_b, dataset="casia_b", protocol="lt", methods="gei", size=SIZE, out=tmp_path
    )
    cells = np.array(
        [
            [row.value("map") for row in line.values()]
            for line in results.tables("gei")["cl"].values()
        ]
    )
    assert cells.shape == (11, 11)
    assert figures(results)["gei", "cl"]["map"] == pytest.approx(
        cells[~np.eye(11, dtype=bool)].mean()
    )
    assert [figures(results)["gei", name]["probes"] for name in ("cl", "cl_same_view")] == [
        4 * 110,
        4 * 11,
    ]
    assert len((tmp_path / "cells.csv").read_text().splitlines()) == 1 + 3 * 121


@pytest.mark.parametrize(
    ("views", "names"),
    [
        (3, ["nm_partial", "nm_same_view_partial"]),
        (1, ["nm_same_view_partial", "bg_same_view_partial"]),
    ],
)
def test_means_over_some_of_the_views_get_another_name(casia_b, tmp_path, views, names):
    pattern = (
        rf"(?P<subject>\d+)-(?P<walk>..-..)-(?P<view>{'|'.join(['090', '072', '108'][:views])})"
    )
    results = gerfjax.evaluate(
        casia_b,
        dataset="casia_b",
        protocol="lt",
        pattern=pattern,
        methods="gei",
        size=SIZE,
        out=tmp_path,
    )
    assert results.probe_sets[:2] == names and "ends in _partial" in str(results)


def test_counts_are_those_of_each_model(casia_b):
    results = gerfjax.evaluate(
        casia_b, dataset="casia_b", protocol="gerf", methods="gei", size=SIZE
    )
    assert "For each of 3 models: Training: 18 to 24 walks of 3 subjects" in results.description


@pytest.mark.parametrize("protocol", ["side", "gerf", "lt", "default"])
def test_fit_trains_on_what_evaluate_trains_on(casia_b, protocol):
    settings = Settings.of(data=casia_b, dataset="casia_b", protocol=protocol)
    plan = plan_for(settings, open_data(settings))
    expected = {plan.walks.data[row].where for round_ in plan.rounds for row in round_.train}
    assert {one.where for one in training_recordings(settings).recordings} == expected


def test_fit_refuses_where_evaluate_does(casia_b, geis, tmp_path):
    with pytest.raises(gerfjax.GerfjaxError, match="no one training set"):
        gerfjax.fit(casia_b, dataset="casia_b", protocol="dev_splits")
    speeds = archive(tmp_path, treadmill((f"{s:05d}/probe_2km", s) for s in range(7)))
    with pytest.raises(gerfjax.GerfjaxError, match="give it as --split"):
        gerfjax.fit(speeds, dataset="ou_isir_treadmill_a")
    with pytest.raises(gerfjax.GerfjaxError, match="In both training and test: 11"):
        gerfjax.fit(gerfjax.from_arrays(*geis, role=["train"] * 47 + ["probe"]))


@pytest.mark.parametrize(
    "layout", ["{s:03d}/nm-01/090", "{s:03d}/w/090 {s:03d}/w/018", "{s:03d}/w"]
)
@pytest.mark.parametrize("follows", [False, True])
def test_a_walk_faces_left_whatever_it_is_named_or_lies_beside(tmp_path, layout, follows):
    masks = gerfjax.align(support.clip(0)).frames if follows else support.clip(0).masks
    for folder in layout.split():
        for subject, turn in ((1, 1), (2, -1)):
            support.write_frames(tmp_path / folder.format(s=subject), masks[:, :, ::turn])
    found = gerfjax.extract(tmp_path, dataset="casia_b" if "nm" in layout else None)["templates"]
    assert (
        np.abs(found - gerfjax.extract(gerfjax.from_arrays([masks], "a"))["templates"]).max() < 0.01
    )


def test_casia_c(tmp_path):
    walks = ["fn00", "fn01", "fn02", "fs00", "fq00", "fb00"]
    inner = {
        f"{s:03d}.zip": support.zipped(
            {
                f"{s:03d}/{w}/{n:03d}.png": support.png(m)
                for w in walks
                for n, m in enumerate(support.clip(s, w).masks, 52)
            }
        )
        for s in range(1, 7)
    }
    results = gerfjax.evaluate(
        archive(tmp_path, inner), dataset="casia_c", methods="gei_lda", size=SIZE
    )
    assert [(r["probe_set"], r["probes"], r["gallery"]) for r in results.records] == [
        (name, 4, 8) for name in ("normal", "slow", "fast", "bag")
    ]


@pytest.mark.slow
def test_treadmill_b(tmp_path):
    types = "902345678ABCDEFGHIJKLMNPRSTUVXYZ"
    counts = [23] * 6 + [22] * 14 + [19] * 40 + [18] * 8
    files = treadmill(
        (f"{s:05d}M4000A{kind}", s) for s, count in enumerate(counts, 1) for kind in types[:count]
    )
    run = functools.partial(
        gerfjax.evaluate,
        archive(tmp_path, files),
        config=CONFIGS / "ou_isir_treadmill_b.py",
        size=SIZE,
        out=tmp_path / "out",
    )
    with pytest.raises(gerfjax.GerfjaxError, match="give it as --split"):
        run()
    with pytest.raises(gerfjax.GerfjaxError, match="19 training subjects, not 20"):
        run(split=split(tmp_path, range(1, 20), range(20, 69)))
    results = run(split=split(tmp_path, range(1, 21), range(21, 69)), methods="sd_gerf")
    (record,) = results.records
    assert (record["probes"], record["gallery"], record["paper_rank1"]) == (856, 48, 71.5)
    assert (
        "Training: 446 walks" in results.description
        and "never on the real files" in results.description
    )


@pytest.mark.slow
def test_treadmill_a(tmp_path):
    ids = [2 * n + 1 for n in range(34)]
    files = treadmill(
        (f"TreadmillDatasetA/{s:05d}/{side}_{speed}km", s)
        for s in ids
        for side in ("gallery", "probe")
        for speed in range(2, 11)
    )
    config = CONFIGS / "ou_isir_treadmill_a.py"
    results = gerfjax.evaluate(
        archive(tmp_path, files),
        config=config,
        split=split(tmp_path, ids[:9], ids[9:]),
        methods="gei",
        size=SIZE,
        out=tmp_path / "out",
    )
    assert [(r["probe_set"], r["probes"], r["gallery"]) for r in results.records] == [
        ("small", 50, 25),
        ("large", 50, 25),
        ("all", 900, 25),
    ]
    assert "Training: 108 walks of 9" in results.description and "2km  3km" in str(results).replace(
        "   ", "  "
    )


def test_lp_bag_beta(tmp_path):
    files = {}
    for part, subjects in (("train", range(1034)), ("test", range(1034, 2070))):
        for walk, side in enumerate(("gallery", "probe")):
            files |= {f"bag/{side}/{s:05d}.png": energy(s, walk) for s in subjects}
            files[f"bag/{side}_{part}_list.txt"] = "".join(
                f"{s} C:\\data\\{side}\\{s:05d}.png\r\n" for s in subjects
            )
    results = gerfjax.evaluate(
        archive(tmp_path, files),
        config=CONFIGS / "ou_isir_lp_bag.py",
        methods="gei",
        size=SIZE,
        out=tmp_path / "out",
    )
    assert [results.records[0][key] for key in ("probes", "gallery", "rank1", "paper_rank1")] == [
        1036,
        1036,
        100,
        24.6,
    ]


def test_lp_bag_full(tmp_path):
    files = {
        f"GEI/{s:06d}/{s:06d}{walk}.png": energy(s, walk)
        for s in range(1, 13)
        for walk in (1, 2, 3)
        if (s, walk) != (12, 2)
    }
    files["id_list.csv"] = "legend\r\nlegend\r\nSubject_id,A1,A2,A3,NoCO\r\n" + "".join(
        f"{s},1,1,1,0\r\n" for s in range(1, 13)
    )
    results = gerfjax.evaluate(
        archive(tmp_path, files),
        dataset="ou_isir_lp_bag/full",
        split=split(tmp_path, range(1, 7), range(7, 13)),
        methods="gei",
        size=SIZE,
    )
    assert [results.records[0][key] for key in ("probes", "gallery", "rank1")] == [
        6,
        6,
        100,
    ]
    assert any("lists A2, which is missing" in note.what for note in results.notes)


def test_lp_bag_full_enrols_everyone_in_the_real_list(real_data):
    rows = (real_data / "ou-isir-lp-bag-id-list.csv").read_text().splitlines()[3:]
    walks = {
        row[:5]: [w for w, mark in zip("123", row.split(",")[1:], strict=False) if mark == "1"]
        for row in rows
    }
    tested = {s: own for s, own in walks.items() if "1" in own and len(own) > 1}
    recordings = [Recording(Label(s, w), "", None) for s, own in tested.items() for w in own]
    protocol = ou_isir_lp_bag.DATASET.protocols["full"]
    plan = make_plan(protocol, recordings, Split((), tuple(tested)), None)
    (gallery,) = plan.rounds[0].galleries
    enrolled = collections.Counter(plan.walks.data[row].label.walk for row in gallery)
    assert enrolled == {"2": 57_059, "3": 1_141} and len(plan.rounds[0].probes) == 58_200


@pytest.mark.parametrize("ready", [True, False])
def test_mvlp(tmp_path, ready):
    places = [
        (f"{view:03d}-0{walk}", s)
        for view in (*range(0, 91, 15), *range(180, 271, 15))
        for walk in (0, 1)
        for s in (1, 2, 3, 4, 10307)
    ]
    files = {f"GEI/{place}/{s:05d}.png": energy(s, n) for n, (place, s) in enumerate(places)}
    if not ready:
        files = {
            f"Silhouette_{place}/{s:05d}/{n:04d}.png": support.png(f)
            for place, s in places
            for n, f in enumerate(frames(s)[:32], 1)
        }
    results = gerfjax.evaluate(
        archive(tmp_path, files), dataset="ou_isir_mvlp", methods="gei", size=SIZE
    )
    assert [(r["probe_set"], r["probes"], r["rank1"]) for r in results.records] == [
        ("nm", 3 * 14 * 13, 100),
        ("nm_same_view", 3 * 14, 100),
    ]


@pytest.mark.parametrize("config", sorted(CONFIGS.glob("*.py")), ids=lambda path: path.stem)
def test_every_config_names_what_exists(config, scratch_registry):
    from gerfjax.config import resolve
    from gerfjax.core.recipe import parse_methods
    from gerfjax.data.loading import protocol_name

    settings = resolve(config)
    assert protocol_name(settings) != "default" and len(parse_methods(settings.methods, {})) > 2
