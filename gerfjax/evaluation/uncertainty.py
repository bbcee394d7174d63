"""Intervals and paired tests that hold for a handful of subjects as for thousands.

One person's walks succeed or fail together, so subjects are the trials, and every rate is kept as
the sum of a share from each.
"""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

TAIL = 0.025  # on each side of a 95 % interval
EXACT_SUBJECTS = 16  # whose signs are tried in every combination
SIGN_DRAWS = 9999  # for more subjects than that
NORMAL_SUBJECTS = 500  # past which the sum of signed shares is as good as normal


class Difference(NamedTuple):
    """The change in a rate from one method to another."""

    value: float
    low: float
    high: float
    p: float  # two-sided


def interval(
    shares: Float[np.ndarray, " subjects"], weights: Float[np.ndarray, " subjects"], probes: int
) -> tuple[float, float]:
    """The 95 % interval of the rate Σ shares, where `weights` is the most that each could give.

    It is Clopper and Pearson's for the number of independent trials that would vary as the
    subjects do (Korn and Graubard's adjustment), kept between one a subject and one a probe.
    """
    rate, subjects = float(np.clip(shares.sum(), 0, 1)), np.count_nonzero(weights)
    if np.isnan(rate):
        return np.nan, np.nan
    trials = 1 / np.sum(weights**2)  # if each subject's probes were all right or all wrong
    if subjects > 1 and 1e-9 < rate < 1 - 1e-9:
        variance = np.sum((shares - rate * weights) ** 2) * subjects / (subjects - 1)
        # The variance is itself estimated, and badly from few subjects.
        doubt = (stdtrit(subjects - 1, TAIL) / ndtri(TAIL)) ** 2
        seen = min(rate * (1 - rate) / (variance + 1e-300), probes)
        trials = max(trials, seen / doubt)
    hits, misses = rate * trials, (1 - rate) * trials
    low = betaincinv(hits, misses + 1, TAIL) if hits > 1e-9 else 0.0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses > 1e-9 else 1.0
    return float(low), float(high)


def sign_flip_p(changes: Float[np.ndarray, " subjects"]) -> float:
    """How often the total would be as far from zero if each subject's change had either sign."""
    changes = changes[np.abs(changes) > 1e-12]
    count, total = len(changes), abs(changes.sum()) - 1e-12
    if count <= EXACT_SUBJECTS:
        totals = np.zeros(1)
        for change in changes:
            totals = np.concatenate([totals - change, totals + change])
        return float(np.mean(np.abs(totals) >= total))
    spread = float(np.linalg.norm(changes))
    if count > NORMAL_SUBJECTS:
        return float(2 * ndtr(-total / spread))
    drawn = (np.sum(np.abs(changes @ _random_signs(-(-count // 64) * 64)[:count]) >= total) + 1) / (
        SIGN_DRAWS + 1
    )
    # Hoeffding's bound reaches below what so many draws can show.
    return float(min(drawn, 2 * np.exp(-((total / spread) ** 2) / 2)))


@functools.lru_cache(maxsize=2)
def _random_signs(subjects: int) -> Float[np.ndarray, "subjects draws"]:
    return (
        2.0 * np.random.default_rng(0).integers(2, size=(subjects, SIGN_DRAWS), dtype=np.int8) - 1
    )


def holm(p: Float[np.ndarray, " tests"]) -> Float[np.ndarray, " tests"]:
    """Holm's correction for the number of tests. A NaN is no test, and stays one."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected


def paired(
    changes: Float[np.ndarray, " subjects"], weights: Float[np.ndarray, " subjects"], probes: int
) -> Difference:
    """From each subject's share under one method less their share under another.

    The change is what some subjects gained less what others lost. Each of those is a rate with an
    interval, and the two are joined as Newcombe joins those of paired proportions.
    """
    value = float(changes.sum())
    if np.isnan(value):
        return Difference(np.nan, np.nan, np.nan, np.nan)
    gains, losses = np.maximum(changes, 0), np.maximum(-changes, 0)
    gain_low, gain_high = interval(gains, weights, probes)
    loss_low, loss_high = interval(losses, weights, probes)
    gain, loss = gains.sum(), losses.sum()
    gain_errors, loss_errors = gains - gain * weights, losses - loss * weights
    norms = np.linalg.norm(gain_errors) * np.linalg.norm(loss_errors)
    correlation = gain_errors @ loss_errors / (norms + 1e-300)

    def joined(first: float, second: float) -> float:
        return float(np.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0)))

    low = value - joined(gain - gain_low, loss_high - loss)
    high = value + joined(gain_high - gain, loss - loss_low)
    if (p := sign_flip_p(changes)) > 2 * TAIL:  # the test is exact, so it has the last word
        low, high = min(low, 0), max(high, 0)
    return Difference(value, max(low, -1), min(high, 1), p)
