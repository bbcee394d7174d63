import cv2
import numpy as np
import pytest
from hypothesis import given, strategies as st

import gerfjax
from gerfjax.features.energy import gei
from gerfjax.preprocessing.period import autocorrelation, find_phase
from gerfjax.preprocessing.warping import Placed, warp
from gerfjax.synthetic.motion import Gait
from gerfjax.synthetic.render import Camera, render
from tests import support

MASKS = support.clip(0, noise=0).masks


def aligned(masks, **keywords):
    return gerfjax.align(gerfjax.Clip(masks, **keywords))


@given(st.integers(0, 25), st.integers(0, 400), st.integers(1, 4))
def test_a_speck_changes_nothing(top, left, side):
    masks = np.pad(MASKS, ((0, 0), (30, 0), (0, 0)))
    specked = masks.copy()
    specked[::2, top : top + side, left % (masks.shape[2] - 4) :][..., :side] = 255
    np.testing.assert_array_equal(aligned(specked).frames, aligned(masks).frames)


def test_bodies_cut_by_the_edge_are_left_out_and_named():
    whole, cut = aligned(MASKS), aligned(MASKS[:, :, 22:-22])
    assert 20 < len(cut.frames) < len(whole.frames)
    np.testing.assert_array_equal(cut.frames, whole.frames[cut.numbers])
    assert "cut by the frame's edge" in cut.notes[0].what


def test_size_and_bags_do_not_move_the_body():
    large = [cv2.resize(mask, None, fx=5, fy=5, interpolation=cv2.INTER_NEAREST) for mask in MASKS]
    assert np.abs(gei(aligned(large)) - gei(aligned(MASKS))).mean() < 0.01
    laden = np.maximum(
        MASKS,
        np.roll(MASKS, 8, 2) * ((np.arange(MASKS.shape[1]) // 10) == 3)[:, None].astype(np.uint8),
    )
    np.testing.assert_allclose(gei(aligned(laden))[80:], gei(aligned(MASKS))[80:], atol=1.1 / 255)


@pytest.mark.parametrize("subject", range(4))
def test_frames_that_follow_the_walker_are_faced_by_their_feet(subject):
    frames = aligned(support.clip(subject).masks).frames
    np.testing.assert_allclose(
        gei(aligned(frames[:, :, ::-1])), gei(aligned(frames)), atol=1.1 / 255
    )
    np.testing.assert_allclose(gei(aligned(frames)), frames.mean(0) / 255, atol=0.15)


def test_there_and_back_is_two_passes_facing_one_way():
    walk = aligned([*MASKS, *[MASKS[-1]] * 20, *MASKS[:, :, ::-1]])
    assert len(walk.runs) == 2
    assert np.abs(gei(walk) - gei(aligned(MASKS))).mean() < 0.01


@given(st.floats(-5, 60))
def test_the_quick_shift_is_linear_interpolation(centre):
    image = np.random.default_rng(0).integers(0, 256, (16, 50), np.uint8)
    (found,) = warp([image], Placed(np.array([centre]), np.zeros(1), np.array([16])), (16, 11))
    expected = [
        np.interp(centre - 5.5 + np.arange(11), np.arange(-1, 51), np.pad(row, 1)) for row in image
    ]
    np.testing.assert_allclose(found, expected, atol=1.01)


@given(st.floats(0.75, 1.8), st.sampled_from([15, 25, 60]), st.floats(1.1, 3))
def test_the_period_is_a_cycle_and_not_a_step(cycle, fps, cycles):
    walk = gerfjax.align(render(Gait(cycle).motion(cycles, fps), camera=Camera(64)))
    assert walk.period == pytest.approx(cycle * fps, rel=0.06)


def test_still_and_random_frames_have_no_period():
    assert aligned([MASKS[10]] * 50).period is None
    frames = aligned(MASKS).frames
    noise = np.random.default_rng(0).random((60, *frames.shape[1:])) < frames.mean(0) / 255
    assert aligned(noise.astype(np.uint8) * 255).period is None


def test_autocorrelation_is_its_definition():
    x = np.random.default_rng(0).standard_normal((20, 7))
    expected = [
        np.sum(x[: 20 - n] * x[n:]) / np.linalg.norm(x[: 20 - n]) / np.linalg.norm(x[n:])
        for n in range(15)
    ]
    np.testing.assert_allclose(autocorrelation(x, np.arange(20), 15), expected)
    times = np.delete(np.arange(23), [3, 9, 10])
    first, second = np.nonzero(times[:, None] + 6 == times)
    expected = np.sum(x[first] * x[second]) / np.linalg.norm(x[first]) / np.linalg.norm(x[second])
    assert autocorrelation(x, times, 15)[6] == pytest.approx(expected)


@given(st.floats(0, 1))
def test_the_phase_follows_the_walk_up_to_half_a_cycle(start):
    walks = [gerfjax.align(render(Gait().motion(start=at), camera=Camera(64))) for at in (0, start)]
    first, second = (find_phase(walk, walk.period) for walk in walks)
    assert np.abs((second - first - start + 0.25) % 0.5 - 0.25).max() < 0.03


@pytest.mark.parametrize("view", [0, 18, 36, 72, 144, 162, 180, 225, 270])
@pytest.mark.parametrize("cycle", [0.85, 0.9, 1.1, 1.5])
def test_the_period_holds_at_every_angle(view, cycle):
    motion = Gait(cycle=cycle).motion(3.5)
    walk = gerfjax.align(gerfjax.synthetic_walk(2, motion=motion, view=view, height=64), (64, 44))
    assert walk.period / 25 == pytest.approx(cycle, rel=0.06) and not walk.flaw
