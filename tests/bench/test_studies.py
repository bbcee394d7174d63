"""Folds, splits as objects, several sources, and sweeps."""

import collections

import numpy as np
import pytest

import gerfjax
from gerfjax.features.energy import gei
from tests import support
from tests.support import figures


def spied_on(seen):
    """A transform that reports how much it is fitted on."""

    class Spy:
        def __init__(self, gain=1.0):
            self.gain = gain

        def fit(self, batches, key):
            seen.append((self.gain, batches.subject_count, batches.walk_count))

        def transform(self, state, template):
            return template**self.gain

    return Spy


def test_folds_test_everyone_once_and_compute_each_feature_once(study):
    calls, seen = [], []

    def counted(walk):
        calls.append(1)
        return gei(walk)

    method = {"m": gerfjax.chain(counted, spied_on(seen), "euclidean")}
    results = gerfjax.evaluate(**study, methods=method, folds=4)
    assert len(calls) == 48 and seen == [(1, 9, 36)] * 4
    assert set(collections.Counter(one["subject"] for one in results.probes).values()) == {2}
    for matrix in results.scores["m"]:
        assert {*matrix["probe_subjects"]} == {*matrix["gallery_subjects"]}
    (record,) = results.records
    assert record["probes"] == 24
    assert record["rank1"] == pytest.approx(100 * np.mean([p["rank"] == 1 for p in results.probes]))
    genuine, impostor = (
        np.concatenate(
            [
                m["scores"][(m["probe_subjects"][:, None] == m["gallery_subjects"]) == same]
                for m in results.scores["m"]
            ]
        )
        for same in (True, False)
    )
    assert record["eer"] == pytest.approx(100 * gerfjax.det_curve(genuine, impostor).eer)


def test_leaving_one_out_keeps_the_gallery_from_training_and_says_what_is_left(study):
    seen = []
    results = gerfjax.evaluate(
        **study, methods=gerfjax.chain("gei", spied_on(seen), "euclidean"), folds="all"
    )
    assert seen == [(1, 11, 22)] * 12 and "may flatter" in results.bias
    plain = (
        gerfjax.evaluate(**study, methods="gei", **keys)
        for keys in ({"folds": "all"}, {"protocol": "all"})
    )
    assert (
        len({(round(one.records[0]["eer"], 6), one.records[0]["rank1"], one.bias) for one in plain})
        == 1
    )


def test_repeats_do_not_narrow_an_interval_as_new_people_would(study):
    once, often = (
        gerfjax.evaluate(**study, methods="gei", folds=2, repeats=n).records[0] for n in (1, 8)
    )
    widths = [one["rank1_high"] - one["rank1_low"] for one in (once, often)]
    assert often["probes"] == 8 * once["probes"] and widths[1] > 0.8 * widths[0]
    assert gerfjax.evaluate(**study, methods="gei_lda", repeats=3).records[0]["probes"] == 48


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"folds": 1}, "2 or more"),
        ({"folds": 13}, "need more than these 12"),
        ({"folds": 2, "split": ([0], [1, 2])}, "Drop --split"),
        ({"sweep": "lda.nonsense=1,2"}, "Unknown option of lda"),
        ({"sweep": "1,2"}, "plugin.option=a,b,c"),
        ({"sweep": "gei.cycles="}, "some values"),
    ],
)
def test_what_cannot_be_done_says_why(study, keys, message):
    with pytest.raises(gerfjax.GerfjaxError, match=message):
        gerfjax.evaluate(**study, methods="gei_lda", **keys)


def test_folds_reach_the_subjects_whom_the_data_marks_for_training():
    results = gerfjax.evaluate(
        dataset="synthetic", subjects=6, methods="gei", folds=4, size="32x22"
    )
    assert len({one["subject"] for one in results.probes}) == 6


def test_a_protocol_and_a_split_as_objects(study):
    coats = gerfjax.ProbeSet(gerfjax.Select(("w4",)), gerfjax.Select(("w1",)))
    protocol = gerfjax.Protocol("coats", {"coat": coats})
    results = gerfjax.evaluate(
        **study, methods="gei_lda", protocol=protocol, split=(range(3), range(3, 10))
    )
    assert "Training: 12 walks of 3" in results.description and results.records[0]["probes"] == 7
    assert gerfjax.evaluate(**study, methods="gei", protocol=protocol).records[0]["probes"] == 8


def test_several_sources_combine(tmp_path, run):
    for day, walk in (("monday", "nm-01"), ("tuesday", "nm-02")):
        support.write_tree(tmp_path / day, range(3), [walk])
    code, out, err = run("evaluate", "--data=monday", "--data=tuesday", "--methods=gei")
    assert code == 0 and "Gallery: 3 walks of 3" in out and "taken to be one person" in err
    assert "tuesday/w1" in (tmp_path / "runs" / "latest" / "probes.csv").read_text()


def test_a_sweep_shares_earlier_steps_and_sees_training_subjects_only(study, tmp_path):
    seen = []
    method = {"m": gerfjax.chain("gei", spied_on(seen), "parts")}
    keys = {"methods": method, "split": (range(9), range(9, 12))}
    sweep = "Spy.gain=0.5,2,parts.axis=0,1,parts.cosine=true,false"
    results = gerfjax.evaluate(**study, **keys, sweep=sweep, out=tmp_path)
    (chosen,) = (one for one in results.sweeps if one["chosen"])
    assert [one[1] for one in seen] == [6, 6, 9] and len(results.sweeps) == 8
    assert chosen["separation"] == max(one["separation"] for one in results.sweeps)
    assert (
        f"chose {chosen['setting']}" in str(results) and (tmp_path / "plots" / "sweep.svg").exists()
    )
    plain = gerfjax.evaluate(**study, **keys, set=chosen["setting"].replace(" ", ","))
    assert figures(plain) == figures(results)


def test_a_sweep_of_a_features_option(tree):
    keys = {"methods": "gei", "size": "32x22", "split": (range(1, 7), range(7, 10))}
    results = gerfjax.evaluate(tree, sweep={"gei.cycles": ["all", "one"]}, **keys)
    assert len({one["separation"] for one in results.sweeps}) == 2


def test_values_within_a_plugins_own_grid_score_as_separate_fits_do(study):
    keys = study | {"methods": "gei_2dlda", "split": (range(9), range(9, 12))}
    shared, apart = (
        gerfjax.evaluate(**keys, sweep={"2dlda.dimensions": v}).sweeps for v in ([10, 20], [10, 21])
    )
    assert len(shared) == 2 and shared[0]["separation"] == pytest.approx(
        apart[0]["separation"], rel=1e-3
    )
