import jax
import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import gerfjax
from gerfjax.metrics.strips import sharpened_cosines
from gerfjax.metrics.two_point import learn_weights
from gerfjax.training import linear
from tests import support
from tests.support import relative_error


def flat(array):
    return array.reshape(len(array), -1).astype(float)


def ours(method, templates, subjects):
    """Trained on eight subjects, from half of the other walks to the rest."""
    return gerfjax.fit_model(method, templates[:32], subjects[:32]).distances(
        templates[32::2], templates[33::2]
    )


def theirs(embedded):
    return cdist(flat(embedded[32::2]), flat(embedded[33::2]))


def within_subjects(rows, subjects):
    return rows - np.array([rows[subjects == subject].mean(0) for subject in subjects])


def test_euclidean_holds_far_from_the_origin(geis):
    templates = 0.9 + geis[0] / 10
    np.testing.assert_allclose(ours("gei", templates, geis[1]), theirs(templates), rtol=5e-4)


def test_lda_is_scikit_learns(geis):
    rows, subjects = flat(geis[0]), geis[1]
    reduced = PCA(16, svd_solver="full").fit(rows[:32]).transform(rows)
    embedded = (
        LinearDiscriminantAnalysis(solver="eigen")
        .fit(reduced[:32], subjects[:32])
        .transform(reduced)
    )
    assert (
        relative_error(
            ours("gei_lda:components=16:variance=1:ridge=1e-9", *geis), theirs(embedded[:, :7])
        )
        < 1e-4
    )


@pytest.mark.parametrize("shape", [(20, 14), (130, 140)])
def test_2dpca_and_2dlda_are_their_definitions(shape):
    rng, subjects = np.random.default_rng(0), np.repeat(range(12), 4)
    images = (
        rng.random((12, *shape))[subjects] * 0.6 + rng.random((48, *shape)) * 0.4
    ) * np.geomspace(1, 0.02, shape[1])
    images *= np.linspace(1, 0.5, shape[0])[:, None]
    centred = images[:32] - images[:32].mean(0)
    variances, axes = np.linalg.eigh(sum(image.T @ image for image in centred))
    right = axes[:, ::-1][:, : np.argmax(np.cumsum(variances[::-1]) >= 0.99 * variances.sum()) + 1]
    deviations = within_subjects(centred @ right, subjects[:32])
    within, between = (
        sum(y @ y.T for y in part) / 32 for part in (deviations, centred @ right - deviations)
    )
    left = scipy.linalg.eigh(between, within)[1][:, -5:].T
    assert (
        relative_error(
            ours("gei_2dlda:dimensions=5", images, subjects), theirs(left @ images @ right)
        )
        < 1e-4
    )


def test_strips_are_cosines_under_the_shrunk_within_subject_scatter(geis):
    images, subjects = geis[0][:, :, 10:34].astype(float), geis[1]
    total, weights = 0, []
    for strip in np.split(images, 16, 1):
        rows = flat(strip) - flat(strip)[:32].mean(0)
        deviations = within_subjects(rows[:32], subjects[:32])
        scatter = deviations.T @ deviations
        whitened = rows @ np.linalg.cholesky(
            np.linalg.inv(scatter + 0.03 * scatter.trace() / 24 * np.eye(len(scatter)))
        )
        cosines = 1 - cdist(whitened[32::2], whitened[33::2], "cosine")
        weights.append(np.sqrt(max(1 - scatter.trace() / 24 / (np.sum(rows[:32] ** 2) / 31), 0.01)))
        total += weights[-1] * np.sign(cosines) * np.abs(cosines) ** 1.5
    assert relative_error(ours("gei/strips", images, subjects), 1 - total / sum(weights)) < 1e-4


def test_streamed_principal_axes_find_the_leading_ones():
    rng = np.random.default_rng(0)
    rows = (rng.standard_normal((400, 60)) * 0.7 ** np.arange(60)).astype(np.float32)
    (variances,), (axes,), _ = linear.principal_axes(
        (block[None] for block in np.split(rows, 40)), 16
    )
    _, singular, expected = np.linalg.svd(rows.astype(float))
    np.testing.assert_allclose(variances[:5], singular[:5] ** 2, rtol=1e-3)
    np.testing.assert_allclose(np.abs(np.sum(axes[:5] * expected[:5], 1)), 1, atol=1e-3)


def test_two_point_distances_are_equation_4_at_the_nearer_alignment():
    rng, subjects = np.random.default_rng(0), np.repeat(range(12), 4)
    templates = rng.random((12, 4, 3, 2, 2))[subjects] + rng.random((48, 4, 3, 2, 2))
    model = gerfjax.fit_model("tpg_metric", templates[:32], subjects[:32])
    for method, weights in (("tpg", np.ones(3)), ("tpg_metric", model.channels[0][0].states[0])):
        expected = [
            [
                min(
                    np.sqrt(((a - np.roll(b, by, 0)) ** 2).sum((0, 2, 3)) @ weights)
                    for by in (0, 2)
                )
                for b in templates[33::2]
            ]
            for a in templates[32::2]
        ]
        assert relative_error(ours(method, templates, subjects), np.array(expected)) < 1e-4


@pytest.mark.parametrize("seed", range(4))
def test_the_pair_weights_reach_scipys_optimum(seed):
    rng = np.random.default_rng(seed)
    scale = rng.uniform(0.1, 10, 10)
    same, different = rng.gamma(2, 1, (60, 10)) * scale, rng.gamma(0.3, 20, (500, 10)) * scale

    def spread(weights):
        return np.sqrt(different @ weights).mean()

    best = scipy.optimize.minimize(
        lambda weights: same.mean(0) @ weights,
        np.ones(10),
        bounds=[(1e-12, None)] * 10,
        constraints={"type": "ineq", "fun": lambda weights: spread(weights) - 1},
        tol=1e-12,
        options={"maxiter": 500},
    )
    found = np.asarray(learn_weights(same, different), float)
    assert spread(found) == pytest.approx(1, abs=1e-4)
    assert same.mean(0) @ found == pytest.approx(best.fun, rel=1e-4)
    assert relative_error(found, best.x) < 0.01


def test_evenness_adds_the_shares_entropy_to_equation_5():
    rng = np.random.default_rng(0)
    same, different = rng.gamma(2, 1, (60, 10)), rng.gamma(2, 1, (500, 10)) * np.linspace(1, 2, 10)

    def loss(logits):
        shares = scipy.special.softmax(logits)
        return 0.1 * shares @ np.log(shares) - np.log(
            np.sqrt(different / same.mean(0) @ shares).mean()
        )

    expected = scipy.special.softmax(scipy.optimize.minimize(loss, np.zeros(10), tol=1e-10).x)
    found = learn_weights(same, different, 0.1) * same.mean(0)
    assert relative_error(found / found.sum(), expected) < 1e-3


def test_random_subspaces_vote_by_their_seed(geis):
    def votes(seed, subjects=geis[1][32:]):
        model = gerfjax.fit_model("gei/rsm:voters=20:taught=0", geis[0][:32], geis[1][:32], seed)
        return 1 - model.distances(geis[0][:8], geis[0][32:], subjects)

    np.testing.assert_allclose(votes(0)[:, ::4].sum(1), 1, atol=1e-6)
    assert (votes(0) == votes(0)).all() and (votes(0) != votes(1)).any()
    with pytest.raises(gerfjax.GerfjaxError, match="two gallery walks"):
        votes(0, range(16))


@pytest.mark.slow
def test_deep_gerf_starts_from_the_closed_form_and_trains_it(geis):
    def controls(options):
        return (
            gerfjax.fit_model(f"deep_gerf:steps=2:responses=2{options}", *geis)
            .channels[0][0]
            .states[0]
            .weights["controls"]
        )

    frozen, trained = controls(":train_responses=false"), controls("")
    closed = gerfjax.fit_model("sd_gerf:responses=2", *geis).channels[0][0].states[0].controls
    assert np.corrcoef(frozen[0].ravel(), closed.ravel())[0, 1] > 0.99999
    assert 1e-4 < np.abs(trained - frozen).max() < 0.01


@pytest.mark.slow
def test_geinet_learns_its_training_subjects(geis):
    def separation(steps):
        distances = gerfjax.fit_model(f"geinet:steps={steps}:units=32", *geis).distances(
            geis[0], geis[0]
        )
        same = geis[1][:, None] == geis[1]
        return distances[~same].mean() / distances[same].mean()

    assert separation(80) > 1.15 * separation(1)


@pytest.mark.parametrize("size", [7, 12, 128])
def test_one_probe_has_the_cosines_that_it_has_among_many(size):
    rng = np.random.default_rng(0)
    probes, gallery = rng.standard_normal((2, 5, 3, size), np.float32)
    weights, cosines = rng.random(3, np.float32), np.einsum("pkd,gkd->pgk", probes, gallery)
    expected = (np.sign(cosines) * np.abs(cosines.astype(float)) ** 1.5) @ weights
    for count in (1, 5):
        found = sharpened_cosines(*jax.device_put((probes[:count], gallery, weights)), 1.5)
        assert support.relative_error(found, expected[:count]) < 1e-5
