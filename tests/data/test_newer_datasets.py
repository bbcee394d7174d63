"""CCPG, SUSTech1K, Gait3D and GREW, on synthetic trees.

The expected figures are what OpenGait's evaluator gave for the embeddings that `codes` makes.
"""

import csv
import functools
import itertools
import pickle
import zlib

import numpy as np
import pytest

import gerfjax
from gerfjax.data.loading import open_data, plan_for, training_recordings
from gerfjax.settings import Settings
from tests import support

OUTFITS = ("U0_D0", "U0_D0_BG", "U1_D1", "U2_D2", "U3_D3", "U0_D3", "U1_D0")
TYPES = ("00-nm", "01-nm", "01-bg-nt", "02-cl-ub", "03-cr-oc", "04-uf-bg")
PEOPLE = range(15)

# Each walk as OpenGait's subject, type and view. Some lack a true match in places.
WALKS = {
    "ccpg": [
        (f"{100 + s}", outfit, view)
        for s, outfit, view in itertools.product(PEOPLE, OUTFITS, ("01_0", "02_0", "02_1", "10_0"))
        if not (s == 0 and outfit == "U0_D3" and view != "01_0")
    ],
    "sustech1k": [
        (f"{s:04d}", kind, view)
        for s, kind, view in itertools.product(range(9), TYPES, ("000", "000-far", "090"))
        if (s, kind, view) != (1, "00-nm", "090")
    ],
    "gait3d": [
        (f"{s:04d}", f"camid{camera}_videoid2", f"seq{n}")
        for s, camera, n in itertools.product(range(14), (3, 33), (0, 1))
        if s or (camera, n) == (33, 0)
    ],
    "grew": [
        *((f"{s:05d}", kind, f"{kind}Ab{s:04d}") for s in range(1, 25) for kind in ("01", "02")),
        *(("probe", "03", f"xY{n}aaaaa") for n in range(3)),
    ],
}
SPLITS = {
    "sustech1k": {"TRAIN_SET": [], "TEST_SET": [f"{s:04d}" for s in range(9)]},
    "gait3d": {
        "TRAIN_SET": [],
        "TEST_SET": [f"{s:04d}" for s in range(14)],
        "PROBE_SET": [f"{s:04d}-camid33_videoid2-seq0" for s in range(14)],
    },
}
# The pickle of silhouettes in a walk's folder, and then the others beside it.
PICKLES = {
    "ccpg": ("{}-aligned-sils", "{}-sils", "{}-rgbs", "{}-ratios"),
    "sustech1k": (
        "06-{}-Camera-Sils_aligned",
        "14-sync-{}-Camera-Sils_aligned",
        "07-{}-Camera-Sils_raw",
        "02-{}-LiDAR-PCDs_sils",
    ),
    "gait3d": ("sils-{}", "smpls-{}"),
    "grew": ("{}",),
}


def codes(dataset):
    def noise(text):
        return np.random.default_rng(zlib.crc32(text.encode())).normal(size=6)

    return np.array([noise(w[0]) + 0.9 * noise("/".join(w)) for w in WALKS[dataset]], np.float32)


def labels(dataset, subject, kind, view):
    """Ours, for OpenGait's."""
    if dataset == "sustech1k":
        return subject, kind, view
    return subject, f"{kind.lower()}/{view}", view[:2] if dataset == "ccpg" else ""


@functools.cache
def frames(subject=0):
    return gerfjax.align(support.clip(subject), (32, 22)).frames[:30]


def archive(tmp_path, files, name="data.zip"):
    (tmp_path / name).write_bytes(support.zipped(files))
    return tmp_path / name


def opengait_tree(dataset, walks):
    files = {}
    for at, walk in enumerate(walks):
        for other, name in enumerate(PICKLES[dataset]):
            content = b"another modality" if other else pickle.dumps(frames(at % 3))
            files[f"{'/'.join(walk)}/{name.format(walk[2])}.pkl"] = content
    return files


def judged(tmp_path, dataset, **settings):
    subjects, walks, views = zip(*(labels(dataset, *walk) for walk in WALKS[dataset]), strict=True)
    theirs = {"embeddings": codes(dataset), "subjects": subjects, "walks": walks, "views": views}
    data = archive(tmp_path, opengait_tree(dataset, WALKS[dataset]))
    settings |= {"dataset": dataset, "split": SPLITS.get(dataset), "size": (32, 22)}
    return gerfjax.evaluate(data, embeddings=theirs, **settings)


def figures(results, *measures):
    rows = (row for row in results.records if not row["probe_set"].endswith("same_view"))
    return [row[measure] for row in rows for measure in measures]


def test_ccpg_by_pairs_of_cameras(tmp_path):
    results = judged(tmp_path, "ccpg")
    assert results.probe_sets[::2] == ["cl", "up", "dn", "bg"]
    assert figures(results, "rank1") == pytest.approx([35.28, 31.67, 31.11, 31.11], abs=0.01)


def test_ccpg_as_retrieval_with_the_camera_rule(tmp_path):
    results = judged(tmp_path, "ccpg", protocol="reid")
    expected = [
        *(31.67, 25.55, 10.59, 27.12, 32.19, 23.48),
        *(23.33, 32.41, 20.95, 25.0, 34.36, 23.66),
    ]
    assert figures(results, "rank1", "map", "minp") == pytest.approx(expected, abs=0.01)
    assert "1 probes have no true match" in results.description and "mINP" in str(results)


def test_sustech1k(tmp_path):
    expected = [
        *(55.56, 92.59, 50.0, 93.52, 61.11, 94.44),
        *(42.59, 94.44, 61.11, 94.44, 50.0, 96.3),
        *(42.59, 94.44, 50.0, 90.74, 51.85, 93.7),
    ]
    assert figures(judged(tmp_path, "sustech1k"), "rank1", "rank5") == pytest.approx(
        expected, abs=0.011
    )


def test_gait3d(tmp_path):
    results = judged(tmp_path, "gait3d")
    found = figures(results, "rank1", "rank5", "rank10", "map", "minp")
    assert found == pytest.approx([46.15, 84.62, 92.31, 41.65, 27.51], abs=0.01)
    assert results.records[0]["probes"] == 13


def test_gait3d_needs_its_probes(tmp_path):
    data = archive(tmp_path, opengait_tree("gait3d", WALKS["gait3d"][:9]))
    lacking = SPLITS["gait3d"] | {"PROBE_SET": ["0001-camid9_videoid2-seq0"]}
    splits = {"OpenGait": None, "no PROBE_SET": ([], ["0001", "0002"]), "data lacks": lacking}
    for message, split in splits.items():
        with pytest.raises(gerfjax.GerfjaxError, match=message):
            gerfjax.evaluate(data, dataset="gait3d", split=split, methods="gei")


def test_grew_and_its_submission(tmp_path):
    results = judged(tmp_path, "grew", out=tmp_path / "run")
    found = figures(results, "rank1", "rank5", "rank10", "rank20")
    assert found == pytest.approx([29.17, 70.83, 87.5, 100.0], abs=0.01)
    with (tmp_path / "run/submissions/outside.csv").open(newline="") as file:
        header, *rows = map(",".join, csv.reader(file))
    assert header == "videoId," + ",".join(f"rank{rank}" for rank in range(1, 21))
    assert rows == [
        "xY0aaaaa,1,13,8,16,15,15,3,8,4,20,1,14,24,16,9,6,12,20,24,23",
        "xY1aaaaa,16,13,8,15,4,13,21,22,12,23,23,10,11,22,20,18,11,10,17,4",
        "xY2aaaaa,20,20,16,21,23,4,10,17,8,3,5,15,7,24,18,16,1,5,13,15",
    ]
    assert not [note for note in results.notes if "miss" in note.what]
    assert "Rank-20" in str(gerfjax.load_results(tmp_path / "run"))


def pngs(folder, name="{:05d}.png", subject=0):
    return {f"{folder}/{name.format(n)}": support.png(f) for n, f in enumerate(frames(subject), 1)}


PHOTO = b"a photograph"
RAW = {
    "ccpg": (
        ("100", "U0_D0_BG", "07_0"),
        pngs("CCPG_G_SIL/100/U0_D0_BG/07_0")
        | {"CCPG_D_MASK_FACE_SHOE/100/U0_D0_BG/07_0/00001.jpg": PHOTO},
    ),
    "sustech1k": (
        ("0000", "01-bg", "090-near"),
        pngs("0000/01-bg/090-near/Sils_aligned", "16576943{0:02d}{0:03d}.png")
        | pngs("0000/01-bg/090-near/Sils_raw", subject=1)
        | pngs("0000/01-bg/090-near/PCDs_sils", subject=1)
        | {"0000/01-bg/090-near/RGB_raw/1657694301001.jpg": PHOTO},
    ),
    "gait3d": (
        ("0002", "camid33_videoid2", "seq0"),
        pngs("2D_Silhouettes/0002/camid33_videoid2/seq0", "human_crop_f{}.png")
        | {"3D_SMPLs/0002/camid33_videoid2/seq0/human_crop_f1.npz": PHOTO},
    ),
    "grew": (
        ("00001train", "00", "4XPn5Z28"),
        pngs("train/00001/4XPn5Z28") | {"train/00001/4XPn5Z28/4XPn5Z28_gei.png": PHOTO},
    ),
}


@pytest.mark.parametrize("dataset", RAW)
def test_raw_pickled_and_prepared_copies_agree(tmp_path, dataset):
    walk, files = RAW[dataset]
    raw = archive(tmp_path, files, "raw.zip")
    gerfjax.prepare(raw, dataset=dataset, data_dir=tmp_path / "tfds")
    sources = raw, archive(tmp_path, opengait_tree(dataset, [walk])), None
    copies = [
        gerfjax.extract(data, dataset=dataset, data_dir=tmp_path / "tfds", feature="edges")
        for data in sources
    ]
    for found in copies:
        assert (*found["subjects"], *found["walks"], *found["views"]) == labels(dataset, *walk)
        np.testing.assert_allclose(found["templates"], copies[0]["templates"], atol=1e-5)
    for data in sources[:2]:
        assert all(
            note.routine for note in open_data(Settings.of(data=data, dataset=dataset)).notes
        )


def test_raw_grew_with_distractors(tmp_path):
    folders = {f"test/gallery/0000{s}/{name}": s for s in (1, 2) for name in (f"b{s}", f"a{s}")}
    folders |= {"train/00001/t": 3, "test/probe/p": 1, "distractor/part1/d": 4, "extra/x": 5}
    files = {
        k: v for path, s in folders.items() for k, v in pngs(f"GREW/{path}", subject=s).items()
    }
    settings = {"dataset": "grew", "methods": "gei", "size": (32, 22)}
    found = open_data(Settings.of(data=archive(tmp_path, files), dataset="grew"))
    assert {str(one.label) for one in found.recordings} == {
        *("00001/01/a1", "00001/02/b1", "00002/01/a2", "00002/02/b2"),
        *("00001train/00/t", "probe/03/p", "distractor-d/distractor/d"),
    }
    assert ["extra/x" in note.where for note in found.notes] == [True]
    for protocol, enrolled in (("local", 2), ("distractors", 3)):
        (record,) = gerfjax.evaluate(tmp_path / "data.zip", protocol=protocol, **settings).records
        assert (record["probes"], record["gallery"]) == (2, enrolled)
    without = archive(tmp_path, {k: v for k, v in files.items() if "distractor" not in k})
    with pytest.raises(gerfjax.GerfjaxError, match="needs distractors"):
        gerfjax.evaluate(without, protocol="distractors", **settings)


def test_grews_withheld_probes_never_train_as_one_person(tmp_path):
    data = archive(tmp_path, opengait_tree("grew", WALKS["grew"]))
    folded = Settings.of(data=data, dataset="grew", folds=2)
    assert "probe" not in plan_for(folded, open_data(folded)).walks.subjects
    everyone = training_recordings(Settings.of(data=data, dataset="grew", protocol="all"))
    assert len({one.label.subject for one in everyone.recordings}) == 24
