import dataclasses

import numpy as np
import pytest

import gerfjax
from gerfjax.features.edges import edge_sums, edges
from gerfjax.preprocessing.agreement import agreement
from gerfjax.synthetic.motion import Gait
from tests import support


@pytest.fixture(scope="module")
def walk():
    return gerfjax.align(support.clip(1), (64, 44))


def literal(frames):
    """The mean maps in float64, one frame and one formula at a time."""

    def gaussians(centres, places, blur):
        apart = places - centres[:, None]
        bell = np.exp(-(apart**2) / 2 / blur**2) / blur / np.sqrt(2 * np.pi)
        return bell, bell * apart / blur**2, bell * (apart**2 - blur**2) / blur**4

    down = gaussians(np.arange(32) + 0.5, (np.arange(64) + 0.5) / 2, 0.55)
    across = gaussians(np.arange(22) + 0.5, (np.arange(44) + 0.5) / 2, 0.55)
    pool = gaussians((np.arange(8) + 0.5) * 22 / 8, np.arange(22) + 0.5, 1.5)[0]

    def derivative(frame, x, y):
        shift = round(frame.sum(0) @ (np.arange(44) - 21.5) / (frame.sum() + 1))
        centred = np.pad(frame, ((0, 0), (11, 11)))[:, 11 + shift : 55 + shift]
        return down[y] @ centred @ across[x].T / 4 / 255

    total = 0
    for frame, following in zip(frames[:-1].astype(float), frames[1:].astype(float), strict=True):
        orders = (0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
        body, dx, dy, xx, xy, yy = (derivative(frame, *order) for order in orders)
        strength = np.sqrt(dx**2 + dy**2 + 1e-8)
        a, b = dx / strength, dy / strength
        change = 2 * (derivative(following, 0, 0) - body)
        bend = 1.5 * (xx * b**2 - 2 * xy * a * b + yy * a**2)
        maps = [strength * (a * np.cos(t) + b * np.sin(t)) ** 3 for t in np.arange(4) * np.pi / 4]
        maps += [change * a, change * b, bend * a**2, bend * b**2]
        pooled = [np.maximum(sign * one, 0) @ pool.T for one in maps for sign in (1, -1)]
        near = np.exp(-((body.sum(1)[:, None] - 0.5 - 0.75 * np.arange(16)) ** 2) / 2 / 0.6**2)
        total += np.array([*pooled, *np.split(0.2 * near, 2, 1)])
    return total / (len(frames) - 1)


def test_against_a_literal_version_past_a_chunk(walk):
    assert len(walk.frames) > 34
    assert support.relative_error(edges(walk) ** (1 / 0.35), literal(walk.frames)) < 1e-4


def test_a_shift_changes_nothing(walk):
    frames = np.pad(walk.frames[:9, :, 3:-3], ((0, 0), (0, 0), (3, 3)))
    weights = np.ones((2, 8), np.float32)
    shifted = edge_sums(np.roll(frames, 2, 2), weights)
    assert support.relative_error(shifted, np.asarray(edge_sums(frames, weights))) < 1e-4


def test_no_motion_spans_a_gap_and_a_gei_has_none(walk):
    apart = dataclasses.replace(walk, numbers=3 * np.arange(len(walk.frames)))
    np.testing.assert_array_equal(edges(apart)[8:12], 0)
    np.testing.assert_allclose(edges(apart)[:8], edges(walk)[:8], rtol=1e-5)
    gei = gerfjax.read_walk(walk.portrait() / 255, (64, 44))
    np.testing.assert_allclose(edges(gei), edges(walk, per_frame=False), atol=1e-6)


def test_frame_rate_and_size_matter_less_than_the_person():
    def of(subject, fps, size):
        clip = gerfjax.synthetic_walk(subject, motion=Gait().motion(2, fps), noise=0)
        return edges(gerfjax.align(clip, size))

    usual, others = of(1, 25, (64, 44)), [of(1, 50, (128, 88)), of(2, 25, (64, 44))]
    same, different = (np.linalg.norm(other - usual) for other in others)
    assert same < 0.7 * different


def test_doubt_plays_down_frames_that_are_like_no_other(walk):
    frames = walk.frames.copy()
    for at, top in zip(range(3, len(frames), 9), range(0, 60, 11), strict=False):
        frames[at, top : top + 12] = 255
    ruined = dataclasses.replace(walk, frames=frames)
    plain, doubting = (
        np.linalg.norm(edges(ruined, doubt=doubt) - edges(walk, doubt=doubt)) for doubt in (0, 1.5)
    )
    assert doubting < 0.7 * plain


def test_agreement_against_a_literal_version_past_a_window():
    frames = np.random.default_rng(0).integers(0, 256, (300, 8, 5), np.uint8)
    apart = []
    for half in np.split(frames.reshape(300, -1) / 255, 2):
        apart += [np.sort(((half - one) ** 2).sum(1))[1:9].mean() + 1e-3 for one in half]
    np.testing.assert_allclose(agreement(frames), np.minimum(np.median(apart) / apart, 1), 1e-4)
