import numpy as np
import pytest
from scipy import stats

from experiments.coverage import Study, coverage
from gerfjax.evaluation.uncertainty import interval, paired, sign_flip_p


def even(subjects):
    return np.full(subjects, 1 / subjects)


@pytest.mark.parametrize(("right", "subjects"), [(3, 3), (0, 5), (7, 10), (93, 100)])
def test_with_one_probe_a_subject_the_interval_is_clopper_and_pearsons(right, subjects):
    shares = (np.arange(subjects) < right) / subjects
    expected = stats.binomtest(right, subjects).proportion_ci()
    assert interval(shares, even(subjects), subjects) == pytest.approx(expected)


def test_probes_that_succeed_together_count_as_one():
    together, apart = np.repeat([0, 0.05], 10), np.full(20, 0.025)
    assert interval(together, even(20), 200) == pytest.approx(interval(together, even(20), 20))
    assert np.ptp(interval(apart, even(20), 200)) < 0.4 * np.ptp(interval(together, even(20), 200))


def test_five_subjects_who_all_gain_prove_nothing_yet():
    change = paired(even(5), even(5), 10)
    assert (change.value, change.p, change.low) == (1, 0.0625, 0)
    assert paired(even(6), even(6), 12).low > 0


def test_equal_methods_differ_by_an_interval_with_a_width():
    change = paired(np.zeros(10), even(10), 20)
    assert change.p == 1 and change.low < -0.2 and change.high > 0.2


@pytest.mark.parametrize(("subjects", "tolerance"), [(11, 1e-9), (60, 0.02), (900, 0.02)])
def test_the_paired_test_is_scipys_permutation_test(subjects, tolerance):
    changes = np.random.default_rng(0).normal(1 / np.sqrt(subjects), 1, subjects)
    expected = stats.permutation_test(
        (changes,), np.sum, permutation_type="samples", random_state=0
    )
    assert sign_flip_p(changes) == pytest.approx(expected.pvalue, abs=tolerance)


@pytest.mark.parametrize("study", [Study(3, 2, 3, 1), Study(12, 6, 2, 1.5)], ids=str)
@pytest.mark.slow
def test_coverage_by_simulation(study):
    for name, share in coverage(study, 150).items():
        assert share <= 0.07 if "p <" in name else share >= 0.92, name
