"""A ranking SVM: weights under which a walk's true matches are nearer than strangers, by 1."""

from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float, Int

from gerfjax.core.errors import require
from gerfjax.training.batches import Batches

MOST_WALKS, TRUE, FALSE = 256, 3, 9  # walks to learn from, and matches of each kind for each
ITERATIONS = 60


class Contests(NamedTuple):
    """Training walks, each with a few of its subject's other walks and then a few strangers'."""

    templates: Float[np.ndarray, "walks ..."]
    probes: Int[np.ndarray, " probes"]
    matches: Int[np.ndarray, "probes matches"]

    @classmethod
    def of(cls, batches: Batches, seed: int) -> "Contests":
        """The walks are a fair sample of each subject's, from subjects who have two."""
        sample, rng = batches.sample(4 * MOST_WALKS), np.random.default_rng(seed)
        same = sample.subjects[:, None] == sample.subjects
        true = same & ~np.eye(len(same), dtype=bool)
        probes = rng.permutation(np.flatnonzero(true.any(1) & ~same.all(1)))[:MOST_WALKS]
        require(
            len(probes), "No sampled subject has two walks and a stranger to rank them against."
        )

        def some(fitting: np.ndarray, count: int) -> np.ndarray:
            return np.resize(rng.permutation(np.flatnonzero(fitting)), count)

        matches = [np.r_[some(true[at], TRUE), some(~same[at], FALSE)] for at in probes]
        return cls(sample.data, probes, np.array(matches))


def ranking_weights(
    features: Float[np.ndarray, "probes matches size"],
    start: Float[np.ndarray, " size"],
    penalty: float,
    neighbours: Int[np.ndarray, "2 links"] | None = None,
    smoothness: float = 0.0,
) -> Float[np.ndarray, " size"]:
    """Minimises the mean of max(0, 1 + w·true − w·false)² + penalty |w|² over all such pairs.

    Linked `neighbours` add smoothness · (wᵢ − wⱼ)². It is solved in the primal, by L-BFGS.
    """
    flat = features.reshape(-1, features.shape[2])
    first, second = np.zeros((2, 0), int) if neighbours is None else neighbours

    def loss_and_slope(weights: np.ndarray) -> tuple[float, np.ndarray]:
        distances = (flat @ weights.astype(flat.dtype)).reshape(len(features), -1).astype(float)
        excess = np.maximum(1 + distances[:, :TRUE, None] - distances[:, None, TRUE:], 0)
        pulls = 2 * np.hstack([excess.sum(2), -excess.sum(1)]) / excess.size
        steps = weights[first] - weights[second]
        bends = np.bincount(first, steps, len(weights)) - np.bincount(second, steps, len(weights))
        loss = np.mean(excess**2) + penalty * weights @ weights + smoothness * steps @ steps
        slope = pulls.ravel().astype(flat.dtype) @ flat + 2 * (
            penalty * weights + smoothness * bends
        )
        return loss, slope

    options = {"maxiter": ITERATIONS}
    return scipy.optimize.minimize(
        loss_and_slope, start, jac=True, method="L-BFGS-B", options=options
    ).x
