"""On real data, where GERFJAX_DATA has it. Accuracy is held on the development subjects only."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import gerfjax
from experiments import strangers, tpg_distance_matrices, video
from experiments.common import motions


@pytest.mark.slow
def test_geis_from_raw_frames_are_nearest_to_their_aligned_copy(real_data):
    raw, aligned = (
        gerfjax.extract(real_data / name, dataset="casia_b", view="090")
        for name in ("casia-b-raw-two-subjects.zip", "casia-b-64-side.zip")
    )
    nearest = cdist(*(found["templates"].reshape(-1, 128 * 88) for found in (raw, aligned))).argmin(
        1
    )
    assert len(nearest) == 20
    for field in ("subjects", "walks"):
        np.testing.assert_array_equal(aligned[field][nearest], raw[field])


@pytest.mark.slow
def test_accuracy_on_the_development_subjects(real_data):
    floors = {"gabor_sd_gerf": (98, 98, 88), "tpg_whitened": (97, 93, 88), "best": (99, 100, 97)}
    results = gerfjax.evaluate(
        real_data / "casia-b-64-side.zip", dataset="casia_b", protocol="dev", methods=list(floors)
    )
    assert np.all(
        np.array([r["rank1"] for r in results.records]) >= np.ravel(list(floors.values()))
    ), str(results)


def test_the_period_is_the_same_from_every_angle(real_data):
    found = gerfjax.inspect(real_data / "casia-b-raw-two-subjects.zip", dataset="casia_b").walks
    from_the_side = {label[:2]: period for label, _, period in found if label.view == "090"}
    ratios = np.array([period / from_the_side[label[:2]] for label, _, period in found])
    assert len(ratios) == 220 and np.mean(np.abs(ratios - 1) < 0.15) > 0.95


def test_casia_c_names_its_flaws(real_data):
    report = str(gerfjax.inspect(real_data / "casia-c-30-subjects.zip", dataset="casia_c"))
    assert "005/fb01: duplicate walks" in report and "012/fq00: shorter than a gait cycle" in report


def test_masks_overlap_weizmanns(real_data):
    assert video.overlap(real_data / "weizmann-ido.zip") > 0.9


def test_kth_passes_are_found(real_data):
    walk = gerfjax.read_walk(real_data / "kth" / "person01_walking_d4_uncomp.avi")
    assert (
        video.passes_found(real_data / "kth" / "00sequences.txt", "person01_walking_d4", walk)
        == [True] * 4
    )


def test_captured_gaits_are_told_apart_on_other_bodies(real_data):
    takes = motions(real_data / "cmu-walks-bvh.zip", 0)
    walks = tpg_distance_matrices.walks_of(tpg_distance_matrices.one_take_each(takes), "body")
    assert (
        tpg_distance_matrices.same_gait_rate(tpg_distance_matrices.distances(walks, "tpg")) >= 0.9
    )


@pytest.mark.slow
def test_people_on_another_camera_are_named_and_strangers_are_not(real_data):
    cameras = strangers.sources(real_data, None)
    model = gerfjax.fit(**cameras["CASIA-B"].settings, protocol="side")
    people = strangers.embed(model, cameras["CASIA-C"], strangers.read(cameras["CASIA-C"]))
    few, ten = strangers.tally(model, people, 2, 10), strangers.tally(model, people, 10, 60)
    for tally in (few, ten):
        assert np.mean([answer.decision == "match" for answer in tally.strangers]) <= 0.05
    assert np.mean(ten.right) >= 0.7
