import cv2
import jax
import numpy as np
import pytest

import gerfjax
from gerfjax.features.energy import fdf, gei, phases


def walk_of(count, period=10.0, size=(16, 12), numbers=None):
    frames = np.random.default_rng(0).integers(0, 256, (count, 16, 12), np.uint8)
    return gerfjax.Walk(frames, np.arange(count) if numbers is None else numbers, 10, period, size)


@pytest.mark.parametrize(
    ("count", "cycles", "used"),
    [
        (34, "all", slice(None)),
        (34, "whole", slice(2, 32)),
        (34, "one", slice(12, 22)),
        (7, "one", slice(None)),
        (600, "all", slice(None)),
    ],
)
def test_gei_is_equation_1(count, cycles, used):
    walk = walk_of(count)
    np.testing.assert_allclose(
        255 * gei(walk, cycles=cycles), walk.frames[used].mean(0), atol=0.501
    )
    assert walk.is_short == (count < 10)


def test_a_cycle_does_not_span_a_gap():
    walk = walk_of(18, numbers=np.r_[0:8, 20:30])
    np.testing.assert_allclose(255 * gei(walk, cycles="whole"), walk.frames[8:].mean(0), atol=0.501)


def test_enlarging_is_opencvs():
    walk = walk_of(20, size=(32, 24))
    np.testing.assert_allclose(
        255 * gei(walk), cv2.resize(walk.frames.mean(0), (24, 32)), atol=0.501
    )


def test_fdf_is_the_fourier_transform_of_a_cycle():
    walk = walk_of(10)
    np.testing.assert_allclose(
        fdf(walk), np.abs(np.fft.fft(walk.frames / 255, axis=0))[:3] / 10, atol=1e-6
    )


def test_phases_split_a_step_and_fall_back_on_the_gei(population):
    walk = population[0][0]
    stack = phases(walk)
    assert np.abs(stack.mean(0) - gei(walk)).mean() < 0.01
    middle = stack[:, 52:, 18:26].mean((1, 2))  # the legs are apart at phase 0, and pass at a half
    assert middle[2] > 2 * middle[0]
    np.testing.assert_allclose(
        phases(gerfjax.read_walk(gei(walk), (64, 44))), [gei(walk)] * 4, atol=1e-6
    )


def test_the_pure_function_takes_padded_walks_under_vmap_and_grad():
    walks = [walk_of(count) for count in (20, 31)]
    frames = np.stack([np.resize(walk.frames, (32, 16, 12)) for walk in walks]) / np.float32(255)
    weights = (np.arange(32) < [[20], [31]]).astype(np.float32)
    found = jax.vmap(gerfjax.gait_energy)(frames, weights)
    np.testing.assert_allclose(found, [*map(gei, walks)], atol=0.501 / 255)
    gradient = jax.grad(lambda one: gerfjax.gait_energy(one, weights[0]).sum())(frames[0])
    np.testing.assert_allclose(gradient[:, 0, 0], weights[0] / 20, rtol=1e-6)


def test_walks_of_any_length_share_what_is_compiled():
    compiled = gerfjax.gait_energy._cache_size()
    for count in range(20, 129, 3):
        gei(walk_of(count))
    assert gerfjax.gait_energy._cache_size() <= compiled + 2
