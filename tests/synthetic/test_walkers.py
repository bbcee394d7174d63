import numpy as np
import pytest

import gerfjax
from gerfjax.synthetic.bvh import parse_bvh
from gerfjax.synthetic.motion import BONES
from tests import support


def test_walks_are_seeded():
    first, again, other = (gerfjax.synthetic_walk(3, seed=seed).masks for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert first.shape != other.shape or (first != other).any()


def test_each_condition_changes_what_it_names():
    walks = {
        name: gerfjax.align(gerfjax.synthetic_walk(2, name, noise=0))
        for name in ("nm", "cl", "bg", "slow", "fast")
    }
    area = {name: walk.frames[:, 24:80].mean() for name, walk in walks.items()}
    assert min(area["cl"], area["bg"]) > 1.08 * area["nm"]
    assert walks["slow"].period > walks["nm"].period > walks["fast"].period


def test_bvh_angles_come_out_in_the_side_view():
    motion = parse_bvh(support.bvh().encode(), "test", fps=30)
    angles = dict(zip(BONES, np.degrees(np.angle(motion.directions[15])), strict=True))
    assert [
        angles[bone] for bone in ("trunk", "near_thigh", "far_thigh", "near_arm")
    ] == pytest.approx([90, -65, -115, -90], abs=0.01)


def test_bvh_drives_the_synthetic_dataset(tmp_path):
    (tmp_path / "walk.bvh").write_text(support.bvh())
    report = gerfjax.inspect(dataset="synthetic", subjects=2, bvh=tmp_path / "walk.bvh")
    assert [period for _, _, period in report.walks] == pytest.approx([1.0] * 18, abs=0.03)


def test_bvh_with_other_joints_says_which_it_lacks():
    with pytest.raises(gerfjax.GerfjaxError, match="lacks the joints leftfoot"):
        parse_bvh(support.bvh().replace("LeftFoot", "Ankle").encode(), "test")
