import functools
import itertools

import cv2
import jax
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import gerfjax
from gerfjax.features import two_point
from gerfjax.features.correlation import orientation_pairs
from gerfjax.features.flow import lucas_kanade, opencv_flow
from gerfjax.features.two_point import TwoPointGait, statistics_of_flow
from gerfjax.preprocessing.period import find_phase, temporal_deposit
from gerfjax.synthetic.motion import Gait
from gerfjax.synthetic.render import Camera, render
from tests import support

OTHER = Gait().varied(np.random.default_rng(1), 1.5)


@pytest.mark.parametrize(("orientations", "reach"), [(4, (3, 2)), (3, (1, 4))])
def test_the_correlation_is_equations_2_and_3_as_loops(orientations, reach):
    rng = np.random.default_rng(0)
    flow, weights = rng.standard_normal((35, 2, 8, 6)), rng.random((2, 35))
    options = TwoPointGait(
        orientations=orientations, bins=2, block=2, reach_down=reach[0], reach_across=reach[1]
    )
    angles = 2 * np.pi * np.arange(orientations) / orientations
    h = [
        np.maximum(flow[:, 0] * np.cos(a) + flow[:, 1] * np.sin(a), 0)
        .reshape(35, 4, 2, 3, 2)
        .mean((2, 4))
        for a in angles
    ]
    expected = np.zeros(
        (2, orientations * (orientations + 1) // 2, 2 * reach[0] + 1, 2 * reach[1] + 1)
    )
    for pair, (a, b) in enumerate(zip(*orientation_pairs(orientations), strict=True)):
        for y, x, dy, dx in itertools.product(
            range(4), range(3), *(range(-far, far + 1) for far in reach)
        ):
            if 0 <= y + dy < 4 and 0 <= x + dx < 3:
                product = weights @ (h[a][:, y, x] * h[b][:, y + dy, x + dx])
                expected[:, pair, dy + reach[0], dx + reach[1]] += product * (
                    1 if a == b else np.sqrt(2)
                )
    assert (
        support.relative_error(
            statistics_of_flow(options, flow.astype(np.float32), weights), expected
        )
        < 1e-5
    )


def test_each_frame_is_shared_between_its_two_nearest_bins():
    np.testing.assert_allclose(
        temporal_deposit(np.array([0.3125, 1.875]), 4).T, [[0, 0.75, 0.25, 0], [0.5, 0, 0, 0.5]]
    )


@pytest.mark.parametrize("method", ["lucas_kanade", "dis", "farneback", "simple_flow"])
def test_every_flow_follows_a_moving_texture(method):
    texture = gaussian_filter(np.random.default_rng(0).random((64, 44)), 2, mode="wrap")
    texture = (texture - texture.min()) / np.ptp(texture)
    frames = np.stack([texture, np.roll(texture, (-1, 1), (0, 1))])
    if method == "lucas_kanade":
        flow = np.asarray(lucas_kanade(frames, 1, 1e-7))
    else:
        flow = opencv_flow(method, (255 * frames).astype(np.uint8))
    np.testing.assert_allclose(np.median(flow[0], (1, 2)), [1, -1], atol=0.25)


@pytest.mark.parametrize("method", ["dis", "farneback", "simple_flow"])
def test_no_nan_gets_through(population, method):
    assert np.isfinite(opencv_flow(method, population[0][0].frames[:3])).all()


def distance(first, second):
    return gerfjax.fit_model("tpg", first[None], [0]).distances(first[None], second[None]).item()


@functools.cache
def template(gait=None, fps=25, start=0.0, cycles=2.2, height=120, change=None):
    clip = render((gait or Gait()).motion(cycles, fps, start), camera=Camera(height))
    masks = [change(mask) for mask in clip.masks] if change else clip.masks
    return np.asarray(TwoPointGait()(gerfjax.align(gerfjax.Clip(masks, fps))))


@pytest.mark.parametrize(
    ("changes", "most"),
    [
        ({"change": lambda mask: np.pad(mask, ((31, 0), (17, 5)))}, 0.01),
        ({"change": lambda mask: cv2.flip(mask, 1)}, 0.01),
        ({"height": 200}, 0.15),
        ({"fps": 30}, 0.15),
        ({"fps": 60}, 0.15),
        ({"fps": 18}, 0.18),
        ({"start": 0.37}, 0.15),
        ({"start": 0.6, "cycles": 1.4}, 0.15),
    ],
    ids=[
        "shifted",
        "mirrored",
        "scaled",
        "30 fps",
        "60 fps",
        "18 fps",
        "another phase",
        "cut short",
    ],
)
def test_it_barely_moves(changes, most):
    moved = distance(template(), template(**changes))
    assert moved < most * np.linalg.norm(template())
    assert moved < 0.5 * distance(template(), template(OTHER))


def test_a_loose_box_on_colour_frames_is_enough():
    def boxed(gait, texture, rng):
        clip = render(gait.motion(), camera=Camera(texture=texture, margin=0.3))
        boxes = np.array([cv2.boundingRect(mask) for mask in clip.masks]) + rng.integers(
            -2, 3, (len(clip.masks), 4)
        )
        walk = gerfjax.walk_from_boxes(
            np.stack([clip.grey] * 3, -1), boxes + np.array([-4, -3, 8, 6])
        )
        return np.asarray(TwoPointGait(frames="grey")(walk))

    rng = np.random.default_rng(0)
    first, same, other = boxed(Gait(), 0, rng), boxed(Gait(), 1, rng), boxed(OTHER, 0, rng)
    assert distance(first, same) < distance(first, other)


def test_walks_of_any_length_share_what_is_compiled(population):
    feature = TwoPointGait()
    feature(population[0][0])
    compiled = two_point._add_chunk._cache_size()
    assert len({len(walk.frames) for walk in population[0][:12] if feature(walk).size}) > 5
    assert two_point._add_chunk._cache_size() == compiled


def test_a_still_or_short_clip_is_named_and_the_run_goes_on():
    masks = [
        support.clip(subject, walk).masks for subject in range(3) for walk in ("nm-01", "nm-02")
    ]
    masks[1], masks[3] = masks[1][[20] * 50], masks[3][:9]
    results = gerfjax.evaluate(gerfjax.from_arrays(masks, "aabbcc"), methods="tpg")
    notes = "\n".join(map(str, results.notes))
    assert "the clip is still" in notes and "too short to have a phase" in notes
    assert (results.records[0]["probes"], results.records[0]["rank5"]) == (
        3,
        pytest.approx(100 / 3),
    )


def test_the_pure_function_is_the_feature_and_has_a_gradient(population):
    walk = population[0][0]
    phase = find_phase(walk, walk.period)
    deposit = temporal_deposit((phase[:-1] + phase[1:]) / 2, 16)
    weights = (walk.period / 64) ** 2 * deposit / deposit.sum(1, keepdims=True)
    pure = functools.partial(gerfjax.two_point_gait, weights=weights)
    assert support.relative_error(pure(walk.frames), TwoPointGait()(walk)) < 1e-4
    gradient = jax.vmap(jax.grad(lambda frames: pure(frames).sum()))(walk.frames[None] * 1.0)
    assert np.isfinite(gradient).all() and gradient.any()
