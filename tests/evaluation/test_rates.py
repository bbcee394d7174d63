import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import brentq
from scipy.stats import zscore
from sklearn.metrics import average_precision_score, roc_curve

from gerfjax.evaluation import rates
from gerfjax.evaluation.measures import MEASURES, WITH_INTERVALS, Scores, measure

PROBES, GALLERY = np.repeat(range(12), 2), np.repeat(range(12), 3)
SAME = PROBES[:, None] == GALLERY
seeds, decimals = st.integers(0, 1000), st.sampled_from([0, 1, 6])  # few decimals make ties


def matrix(seed, decimals, gap=1.5):
    return (
        (np.random.default_rng(seed).standard_normal(SAME.shape) - gap * SAME)
        .round(decimals)
        .astype(np.float32)
    )


def measured(distances, probes=PROBES):
    figures, _ = measure(
        [Scores(distances, np.arange(len(probes)), probes, GALLERY)],
        probes.max() + 1,
    )
    return dict(zip(MEASURES, figures.values / 100, strict=True)), figures


def reference_eer(distances, same=SAME, weights=None):
    fmr, true_matches, _ = roc_curve(same.ravel(), -distances.ravel(), sample_weight=weights)
    return brentq(lambda x: 1 - x - np.interp(x, fmr, true_matches), 0, 1, xtol=1e-12)


@given(seeds, decimals)
def test_every_figure_against_scikit_learn_ties_included(seed, decimals):
    distances = matrix(seed, decimals)
    found, figures = measured(distances)
    nearest = distances.reshape(24, 12, 3).min(2)
    rank = np.array(
        [np.sum(row <= row[subject]) for row, subject in zip(nearest, PROBES, strict=True)]
    )
    assert (found["rank1"], found["rank5"]) == pytest.approx(
        (np.mean(rank == 1), np.mean(rank <= 5))
    )
    np.testing.assert_allclose(figures.cmc[:12], [100 * np.mean(rank <= k) for k in range(1, 13)])
    assert found["map"] == pytest.approx(np.mean([*map(average_precision_score, SAME, -distances)]))
    assert found["eer"] == pytest.approx(reference_eer(distances), abs=1e-8)
    assert found["z_eer"] == pytest.approx(
        reference_eer(zscore(distances.astype(float), 1)), abs=2e-3
    )


@given(seeds, decimals, st.integers(1, 9))
def test_the_curve_in_tiles_has_scikit_learns_points(seed, decimals, tiles):
    distances = matrix(seed, decimals)
    curve = rates.det_curve(distances[SAME], iter(np.array_split(distances[~SAME], tiles)))
    fmr, true_matches, _ = roc_curve(SAME.ravel(), -distances.ravel(), drop_intermediate=False)
    assert set(map(tuple, np.round(curve, 9).T)) <= set(
        map(tuple, np.round([fmr, 1 - true_matches], 9).T)
    )
    np.testing.assert_allclose(
        curve.fnmr_at(fmr), 1 - true_matches[np.searchsorted(fmr, fmr, "right") - 1], atol=1e-12
    )


@pytest.mark.parametrize(
    ("levels", "low", "high", "area"), [(1009, 0.25, 0.252, 0.881975), (13, 0.248, 0.265, 0.879532)]
)
def test_against_pyeer(levels, low, high, area):
    """The expectations are eer_low, eer_high and auc from pyeer 0.5.6, which pins old packages."""
    genuine = np.arange(200) ** 2 * 7 % 1009 % levels / levels
    curve = rates.det_curve(genuine, np.arange(1000) ** 2 * 11 % 1013 % levels / levels + 7 / 13)
    assert low - 1e-6 <= curve.eer <= high + 1e-6
    assert np.trapezoid(1 - curve.fnmr, curve.fmr) == pytest.approx(area, abs=1e-6)


def test_all_ties_are_misses_at_chance():
    found, _ = measured(np.ones(SAME.shape, np.float32))
    assert (found["rank1"], found["eer"], found["z_eer"], found["dir_at_10"]) == (0, 0.5, 0.5, 0)


def test_unreadable_and_unenrolled_probes_stay_in_the_denominator():
    distances, probes = matrix(0, 6, gap=20), PROBES.copy()
    distances[0], probes[-1] = np.inf, 12
    found, _ = measured(distances, probes)
    assert found["rank1"] == found["rank5"] == found["map"] == pytest.approx(22 / 24)
    assert found["eer"] == pytest.approx(3 / 69)


def test_the_open_set_rate():
    true, false = (
        np.array([1.0, 2, 3, 9, 1, 1, 1, 1, 1, 6]),
        np.array([2.5, 4, 2, 8, 9, 9, 9, 9, 9, 9]),
    )
    assert rates.open_set_rate(true, false, 0.1) == 0.7  # under 2.5, and nearer than any other
    assert np.isnan(rates.open_set_rate(true, false, 0.01))


@given(seeds, decimals)
def test_the_subjects_shares_add_up_to_each_figure(seed, decimals):
    distances = matrix(seed, decimals)
    found, figures = measured(distances)
    values = [100 * found[name] for name in WITH_INTERVALS]
    np.testing.assert_allclose(figures.shares.sum(1), values, atol=1e-9)
    np.testing.assert_allclose(figures.weights, 100 / 12)
    is_first = distances.min(1, where=SAME, initial=9) < distances.min(1, where=~SAME, initial=9)
    np.testing.assert_allclose(figures.shares[0], 100 * is_first.reshape(12, 2).sum(1) / 24)


@given(seeds, decimals)
def test_the_camera_rule_is_as_if_those_pairs_were_not_there(seed, decimals):
    distances, rng = matrix(seed, decimals), np.random.default_rng(seed)
    cameras = rng.integers(3, size=24), np.tile(range(3), 12)
    scores = Scores(distances, np.arange(24), PROBES, GALLERY, cameras, ranks_walks=True)
    found = dict(zip(MEASURES, measure([scores], 12)[0].values / 100, strict=True))
    kept = ~(SAME & (cameras[0][:, None] == cameras[1]))
    assert found["eer"] == pytest.approx(reference_eer(distances[kept], SAME[kept]), abs=1e-8)
    rows = [(row[own], same[own]) for row, same, own in zip(distances, SAME, kept, strict=True)]
    last = [same.sum() / np.sum(row <= row[same].max()) for row, same in rows]
    ahead = np.array([np.sum(row[~same] <= row[same].min()) for row, same in rows])
    assert (found["minp"], found["rank5"]) == pytest.approx((np.mean(last), np.mean(ahead < 5)))
