"""The GERF paper's rivals, against literal float64 versions or scikit-learn."""

import numpy as np
import scipy.linalg
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm
from sklearn.svm import LinearSVC

import gerfjax
from gerfjax.features.energy import gei, ssgei
from gerfjax.metrics import body_parts
from gerfjax.training import ranking
from tests.support import relative_error

RNG = np.random.default_rng(0)
SUBJECTS = np.repeat(range(12), 4)  # which fill more than one batch
IMAGES = (RNG.random((12, 16, 6))[SUBJECTS] + RNG.random((48, 16, 6)) * RNG.random((16, 6))) / 2


def fitted(recipe):
    model = gerfjax.fit_model(recipe, IMAGES, SUBJECTS)
    state = model.paths[0][1].states[0]
    return state, model.distances(IMAGES[:3], IMAGES[3:12], SUBJECTS[3:12])


def in_turn(images, sizes, solve):
    centred = images - images.mean(0)
    means = centred.reshape(12, 4, *images.shape[1:]).mean(1)[SUBJECTS]
    right = np.eye(images.shape[2])
    for _ in range(2):
        scatters = [
            sum(x @ right @ right.T @ x.T for x in part) for part in (centred - means, means)
        ]
        left = solve(*scatters)[:, -sizes[0] :]
        scatters = [sum(x.T @ left @ left.T @ x for x in part) for part in (centred - means, means)]
        right = solve(*scatters)[:, -sizes[1] :]
    return left.T @ images @ right


def test_csa_and_dater():
    def fishers(within, between):
        ridge = 0.01 * within.diagonal().mean() * np.eye(len(within))
        return scipy.linalg.eigh(between / 48, (within + ridge) / 48)[1]

    csa = in_turn(IMAGES, (8, 4), lambda within, between: np.linalg.eigh(within + between)[1])
    recipes = {"csa": csa, "dater:kept_rows=5:kept_columns=3": in_turn(csa, (5, 3), fishers)}
    for recipe, images in recipes.items():
        expected = cdist(images[:3].reshape(3, -1), images[3:12].reshape(9, -1))
        assert relative_error(fitted(f"gei/{recipe}:rows=8:columns=4:rounds=2")[1], expected) < 1e-3


def test_the_ranking_svm_is_scikit_learns():
    features = np.random.default_rng(0).random((20, 12, 5)) + (np.arange(12) >= 3)[:, None] * 0.3
    gains = (features[:, None, 3:] - features[:, :3, None]).reshape(-1, 5)
    signs = np.resize([1, -1], len(gains))
    svm = LinearSVC(C=1 / (2 * 0.01 * len(gains)), fit_intercept=False, tol=1e-9)
    expected = svm.fit(gains * signs[:, None], signs).coef_[0]
    assert relative_error(ranking.ranking_weights(features, np.zeros(5), 0.01), expected) < 1e-3

    def objective(weights):
        hinges = np.mean(np.maximum(1 - gains @ weights, 0) ** 2)
        return hinges + 0.01 * weights @ weights + 0.5 * np.sum(np.diff(weights) ** 2)

    links = np.array([range(4), range(1, 5)])
    smooth = ranking.ranking_weights(features, np.zeros(5), 0.01, links, 0.5)
    assert relative_error(smooth, scipy.optimize.minimize(objective, np.zeros(5)).x) < 1e-3


def test_contests_pit_true_matches_against_strangers():
    _, probes, matches = ranking.Contests.of(gerfjax.Batches.of(IMAGES, SUBJECTS), 0)
    assert ((SUBJECTS[matches] == SUBJECTS[probes, None]) == (np.arange(12) < 3)).all()
    assert (matches != probes[:, None]).all()


def test_the_ranking_svms_distance():
    weights, found = fitted("gei_rank_svm")
    expected = [[np.abs(a - b).ravel() @ weights for b in IMAGES[3:12]] for a in IMAGES[:3]]
    assert relative_error(found, np.array(expected)) < 1e-4


def test_the_joint_intensity_distance():
    (pixels, levels), found = fitted("jis_ml:levels=5")
    np.testing.assert_allclose(levels, levels.T, atol=1e-5)
    unlike = RegularGridInterpolator([np.linspace(0, 1, 5)] * 2, np.array(levels, float))
    expected = [[unlike((a.ravel(), b.ravel())) @ pixels for b in IMAGES[3:12]] for a in IMAGES[:3]]
    assert relative_error(found, np.array(expected)) < 1e-4


def test_the_parts_weights():
    state, found = fitted("gei/body_parts")
    bounds = np.rint(16 * np.array(body_parts.PARTS)).astype(int)
    for probe, row in zip(IMAGES[:3], found, strict=True):
        apart = np.array(
            [[np.linalg.norm((probe - b)[t:e]) for b in IMAGES[3:12]] for t, e in bounds]
        )
        chances = softmax(norm.logpdf(np.log(apart.min(1)), state.means, state.spreads), 0)
        weights = np.sum(chances * state.worth, 0)
        assert relative_error(row, weights @ apart / weights.sum()) < 1e-3


def test_parts_and_taught_voters_see_past_a_change_that_training_shows():
    """Every second walk may have noise over its trunk, and the gallery never does."""
    rng, subjects = np.random.default_rng(0), np.repeat(range(40), 4)
    images = 0.15 * rng.random((40, 32, 4))[subjects] + 0.1 * rng.random((160, 32, 4))
    images[1::2, 6:22] += 0.6 * rng.random((80, 16, 4)) * rng.random((80, 1, 1)).round()

    def hits(recipe):
        model = gerfjax.fit_model(recipe, images[:80], subjects[:80])
        found = model.distances(images[81::2], images[80::2], subjects[80::2])
        same = subjects[81::2, None] == subjects[80::2]
        return np.mean(found[same].reshape(40, 2).min(1) < found[~same].reshape(40, -1).min(1))

    assert hits("gei/body_parts") > hits("gei") + 0.2
    assert hits("gei/rsm:voters=20:width=1") > hits("gei/rsm:voters=20:width=1:taught=0") + 0.1


def test_ssgei_keeps_the_legs_together_and_changes_less_with_speed():
    slow, fast = (
        gerfjax.align(gerfjax.synthetic_walk(1, w, height=64), (64, 44)) for w in ("slow", "fast")
    )
    assert np.sum(ssgei(slow)[48:].mean(0) > 0.05) < np.sum(gei(slow)[48:].mean(0) > 0.05)
    assert np.abs(ssgei(slow) - ssgei(fast))[40:].sum() < np.abs(gei(slow) - gei(fast))[40:].sum()
    assert np.abs(ssgei(slow, duration=0.5) - gei(slow)).max() < 0.03
