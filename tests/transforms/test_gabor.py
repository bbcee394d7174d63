import jax
import numpy as np
import pytest
from scipy.signal import convolve2d

from gerfjax.transforms.gabor import Gabor
from gerfjax.transforms.geometry import PoolBank, fold_steps, straighten
from tests.support import relative_error


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, (32, 22)),
        ({"stride": 1, "window": 5}, (9, 8)),
        ({"stride": 4, "window": 3}, (12, 9)),
        ({"orientations": 2, "stride": 3, "window": 9, "sigma": 1}, (17, 13)),
    ],
)
def test_the_bank_is_two_dimensional_convolution(options, shape):
    bank, image = Gabor(**options), np.random.default_rng(0).random(shape)
    found, sigma = jax.jit(bank.transform)(None, image), bank.sigma * np.pi
    y, x = np.mgrid[: bank.window, : bank.window] - bank.window // 2
    for scale, turn in np.ndindex(bank.scales, bank.orientations):
        k, angle = np.pi / 2 / np.sqrt(2) ** scale, np.pi * turn / bank.orientations
        kernel = (
            k**2
            / sigma**2
            * np.exp(
                -(k**2) * (x**2 + y**2) / 2 / sigma**2
                + 1j * k * (x * np.cos(angle) + y * np.sin(angle))
            )
        )
        expected = np.abs(convolve2d(image, kernel, "same"))[:: bank.stride, :: bank.stride]
        assert relative_error(found[scale, :, turn], expected) < 1e-4


def test_the_papers_size():
    assert jax.eval_shape(Gabor().transform, None, np.zeros((128, 88))).shape == (5, 64, 8, 44)


def test_straighten_undoes_a_shift(geis):
    energy = np.pad(geis[0][0], ((0, 0), (4, 4)))
    np.testing.assert_allclose(straighten(np.roll(energy, 3, 1)), straighten(energy), atol=1e-4)


def test_pooling_and_folding():
    bank = np.random.default_rng(0).random((2, 4, 3, 6))
    np.testing.assert_allclose(
        PoolBank().transform(None, bank), bank.reshape(2, 2, 2, 3, 3, 2).mean((2, 5)), atol=1e-6
    )
    np.testing.assert_allclose(fold_steps(bank), np.sqrt(bank.mean(0, keepdims=True)), atol=1e-4)
