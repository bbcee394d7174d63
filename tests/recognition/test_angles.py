import itertools

import numpy as np
import pytest

import gerfjax
from gerfjax.recognition import angles, camera
from gerfjax.recognition.calibration import Pairs
from tests.support import NORMAL, QUICK, seen_from


@pytest.mark.slow
def test_a_gallery_names_people_from_another_angle(tmp_path):
    labels = list(itertools.product(range(22), NORMAL, (40, 80, 90, 100)))
    subjects, walks, views = zip(*labels, strict=True)
    data = gerfjax.from_arrays(
        [seen_from(*one).masks for one in labels], subjects, walk=walks, view=views
    )
    gerfjax.fit(data, method=QUICK, size="64x44", out=tmp_path / "m")
    gallery = gerfjax.Gallery(tmp_path / "g.db", tmp_path / "m")
    for subject in range(22, 26):
        gallery.enroll(str(subject), *(seen_from(subject, walk, 90) for walk in NORMAL[:2]))
    answers = {n: gallery.identify(seen_from(n, "nm-03", 40)) for n in range(22, 34)}
    assert sum(answers[n].subject == str(n) for n in range(22, 26)) >= 3
    assert gerfjax.load_model(tmp_path / "m").angles.is_far[0, 2]
    assert {answers[n].subject for n in range(26, 34)} == {None}
    assert "no match" not in {answers[n].decision for n in range(22, 26)}


def test_strangers_come_as_near_from_far_angles_as_from_one():
    rng, seen = np.random.default_rng(0), np.tile([0, 1, 2], 60)
    outlines = rng.normal(np.array([0, 1, 6])[seen, None, None], 0.1, (180, 4, 3)).astype("f")
    check = camera.CameraCheck.fit(outlines, np.arange(180) // 6)
    pairs = Pairs.of([(rng.normal(size=(180, 180)), np.arange(180))])
    sides = seen[pairs.walks].T
    is_far = (sides == 2).sum(0) == 1
    pairs = pairs._replace(distances=np.where(is_far, 3 + pairs.distances / 2, pairs.distances))
    found = angles.Angles.fit(check, outlines, seen, pairs)
    evened = found.evened(pairs.distances, *sides)
    np.testing.assert_array_equal(evened[~is_far], pairs.distances[~is_far])
    assert evened[is_far].std() == pytest.approx(1, abs=0.1) and abs(evened[is_far].mean()) < 0.1
    assert found.of(
        check.whitening.apply(outlines[:3] + np.array([0, 0, 50])[:, None, None])
    ).tolist() == [
        0,
        1,
        -1,
    ]
