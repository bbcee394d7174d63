"""Li et al. 2018, section 3, against its equations written out in float64."""

import itertools

import jax
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, strategies as st

import gerfjax
from gerfjax.transforms import gerf
from gerfjax.transforms.entropy import geni, mask
from tests.support import relative_error

ROWS, COLUMNS = 16, 5


@pytest.fixture(scope="module")
def small(geis):
    """Subjects with unequal numbers of walks, over more than one batch."""
    keep = np.arange(48) % 7 != 3
    return np.rint(255 * geis[0][keep, 2::4, 12:32:4]).astype(int), geis[1][keep]


def batches(levels, subjects):
    return gerfjax.Batches.of(levels / np.float32(255), subjects)


def weights_of_equation_7(level, y):
    (i, w_i), (j, w_y) = divmod(level / 16, 1), divmod(y / 8, 1)
    weights, at = np.zeros(17 * 3), int(i + j * 17)
    weights[[at, at + 1, at + 17, at + 18]] = (
        (1 - w_i) * (1 - w_y),
        w_i * (1 - w_y),
        (1 - w_i) * w_y,
        w_i * w_y,
    )
    return weights


def equation_9(images, subjects, matrix):
    sums = {True: 0, False: 0}
    for a, b in itertools.combinations(range(len(images)), 2):
        sums[subjects[a] == subjects[b]] += matrix(images[a], images[b])
    return sums[True], sums[False]


def equation_4(first, second):
    matrix = np.zeros((256, 256))
    for one, other in zip(first.ravel(), second.ravel(), strict=True):
        for row, column, sign in (
            (one, one, 1),
            (other, other, 1),
            (one, other, -1),
            (other, one, -1),
        ):
            matrix[row, column] += sign
    return matrix


def equation_11(f, level_weight, row_weight):
    along_levels = np.sum((f[:, 1:] - f[:, :-1]) ** 2) + np.sum(
        (f[:, 2:] - 2 * f[:, 1:-1] + f[:, :-2]) ** 2
    )
    along_rows = np.sum((f[1:] - f[:-1]) ** 2) + np.sum((f[2:] - 2 * f[1:-1] + f[:-2]) ** 2)
    return level_weight * along_levels + row_weight * along_rows


def spatial_weights(levels):
    return np.array(
        [
            [weights_of_equation_7(image[y, x], y) for y, x in np.ndindex(ROWS, COLUMNS)]
            for image in levels
        ]
    )


@pytest.mark.parametrize("spatial", [False, True])
def test_scatters_and_eigenvalues(small, spatial):
    levels, subjects = small
    if spatial:
        same, different = equation_9(
            spatial_weights(levels), subjects, lambda a, b: (a - b).T @ (a - b)
        )
        found, shape = gerf.SdGerf().scatter(batches(*small)), (3, 17)
    else:
        same, different = equation_9(levels, subjects, equation_4)
        found, shape = gerf.pair_scatter(batches(*small), np.ones((1, 1)), 1), (1, 256)
    assert relative_error(found.same, same) < 1e-6
    assert relative_error(found.different, different) < 1e-6
    smoothing = gerf.regulariser(shape, 10, 10)
    values, vectors = gerf.solve(found, smoothing, 5)
    # Adding 11ᵀ lifts the constant out of the null space, and leaves the rest alone.
    expected = scipy.linalg.eigvalsh(different, same + smoothing + 1)[::-1][:5]
    np.testing.assert_allclose(values, expected, rtol=1e-5)
    assert (
        relative_error(vectors @ different, values[:, None] * vectors @ (same + smoothing)) < 1e-4
    )
    np.testing.assert_allclose([np.linalg.norm(vectors, axis=1), 1 + vectors.sum(1)], 1)


def test_float32_holds_with_a_hundred_walks_a_subject():
    rng = np.random.default_rng(0)
    levels = np.where(
        rng.random((300, ROWS, COLUMNS)) < 0.98, 255, rng.integers(0, 256, (300, ROWS, COLUMNS))
    )
    weights = np.tile(spatial_weights(levels).reshape(3, 100, -1, 51), (1, 1, 18, 1))
    deviations = (weights - weights.mean(1, keepdims=True)).reshape(-1, 51)
    found = gerf.SdGerf().scatter(batches(np.tile(levels, 18), np.repeat(range(3), 100)))
    assert relative_error(found.same, 100 * deviations.T @ deviations) < 1e-4


@given(st.integers(0, 100), st.sampled_from([(1, 256), (4, 6)]))
def test_the_regulariser_is_equations_10_and_11(seed, shape):
    f = np.random.default_rng(seed).standard_normal(shape)
    assert f.ravel() @ gerf.regulariser(shape, 3, 7) @ f.ravel() == pytest.approx(
        equation_11(f, 3, 7)
    )


@pytest.mark.parametrize("rule", ["sum", "min"])
def test_distances_are_equation_8_normalised_and_fused(small, rule):
    levels, subjects = small
    plugin = gerf.SdGerf(responses=3)
    controls = plugin.controls(plugin.scatter(batches(*small)), ROWS).reshape(3, -1)
    responses = spatial_weights(levels) @ controls.T
    distances = np.linalg.norm(responses[:9, None] - responses[9:], axis=2)
    normalised = (distances - distances.mean(1, keepdims=True)) / distances.std(1, keepdims=True)
    model = gerfjax.fit_model(f"sd_gerf:responses=3/{rule}", levels / 255, subjects)
    assert (
        relative_error(
            model.distances(levels[:9] / 255, levels[9:] / 255, normalise=True),
            getattr(normalised, rule)(2),
        )
        < 1e-4
    )


@given(st.integers(0, 100))
def test_the_response_is_equation_7_between_grey_levels_too(seed):
    rng = np.random.default_rng(seed)
    controls, energy = rng.standard_normal((2, 3, 17)), rng.random((ROWS, COLUMNS))
    expected = spatial_weights([255 * energy])[0] @ controls.reshape(2, -1).T
    np.testing.assert_allclose(
        gerfjax.respond(controls, energy).reshape(-1, 2), expected, atol=1e-4
    )
    gradient = jax.grad(lambda points: gerfjax.respond(points, energy).sum())(controls[0])
    np.testing.assert_allclose(
        gradient.ravel(), spatial_weights([255 * energy])[0].sum(0), atol=1e-4
    )


def test_global_distances_are_equation_3(small):
    levels, subjects = small
    model = gerfjax.fit_model("global_gerf", levels / 255, subjects)
    (f,) = np.asarray(model.channels[0][0].states[0].controls, float)
    expected = [[np.sqrt(f @ equation_4(a, b) @ f) for b in levels[3:9]] for a in levels[:3]]
    np.testing.assert_allclose(
        model.distances(levels[:3] / 255, levels[3:9] / 255), expected, rtol=1e-4
    )


def test_entropy_and_mask():
    p = np.arange(256) / 255
    entropy = np.array([-sum(q * np.log2(q) for q in (x, 1 - x) if q) for x in p])
    np.testing.assert_allclose(geni(p), entropy, atol=1e-6)
    np.testing.assert_allclose(mask(p), p * (entropy >= 0.75), atol=1e-6)
