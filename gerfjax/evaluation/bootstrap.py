"""Uncertainty by resampling subjects, whose walks are far from independent of each other.

Every method and probe set of a run sees the same draws, which is what pairs their comparisons.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Float, Int

DRAWS = 1000


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float  # two-sided


def draw_subjects(
    subjects: int, seed: int, count: int = DRAWS
) -> Int[np.ndarray, "draws subjects"]:
    """How often each subject is in each resample."""
    rng = np.random.default_rng(seed)
    draws = [
        np.bincount(rng.integers(subjects, size=subjects), minlength=subjects) for _ in range(count)
    ]
    return np.array(draws, np.uint8)


def resampled_ratio(
    draws: Int[np.ndarray, "draws probes"],
    counts: Float[np.ndarray, "probes values"],
    totals: Float[np.ndarray, " probes"],
) -> Float[np.ndarray, "draws values"]:
    """Σ counts / Σ totals in each resample; NaN in one that holds nothing to count."""
    table = np.column_stack([counts, totals]).astype(np.float64)
    sums = np.concatenate([part @ table for part in np.array_split(draws, 10)])
    with np.errstate(invalid="ignore"):
        return sums[:, :-1] / sums[:, -1:]


def interval(replicates: Float[np.ndarray, " draws"]) -> tuple[float, float]:
    """The middle 95 %."""
    known = replicates[~np.isnan(replicates)]
    low, high = np.percentile(known, [2.5, 97.5]) if len(known) else (np.nan, np.nan)
    return float(low), float(high)


def paired(value: float, differences: Float[np.ndarray, " draws"]) -> Difference:
    known = differences[~np.isnan(differences)]
    tail = min(np.sum(known <= 1e-9), np.sum(known >= -1e-9))
    p = min(1.0, 2 * (tail + 1) / (len(known) + 1)) if len(known) else np.nan
    return Difference(value, *interval(differences), p)
