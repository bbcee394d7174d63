"""Telling a walk's camera angle from its template, with or without labelled angles to learn."""

import warnings
from typing import NamedTuple

import jax
import numpy as np
import scipy
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array
from gerfjax.core.table import numbered_labels
from gerfjax.training import linear

BANDS = 4  # of rows, over which a template is averaged: enough to show the angle
SHRINKAGE = 0.02
MOST_LABELS = 40  # of views. More are no cameras' names, and each would have too few walks.
MOST_VIEWS = 16  # that unlabelled walks are sorted into
WALKS_PER_VIEW = 36  # the least mean size of those
MIXED = 1.5  # a person's own walks differ this much more than people do only if angles are mixed


class Judge(NamedTuple):
    """A linear classifier of views."""

    weights: Float[Array, "size views"]
    biases: Float[Array, " views"]

    def shares(self, rows: Float[Array, "rows width"]) -> Float[Array, " views"]:
        """The chance of each view, which is all but certain unless a walk lies between two."""
        return jax.nn.softmax(_coarse(rows) @ self.weights + self.biases)

    def likeliest(self, rows: Float[np.ndarray, "walks rows width"]) -> Int[np.ndarray, " walks"]:
        """Each walk's view."""
        return np.argmax(_coarse(rows) @ np.asarray(self.weights) + np.asarray(self.biases), 1)


def _coarse(rows: Float[Array, "*walks rows width"]) -> Float[Array, "*walks size"]:
    band_of_row = np.arange(rows.shape[-2]) * BANDS // rows.shape[-2]
    bands = (band_of_row == np.arange(BANDS)[:, None]).astype(np.float32)
    return (bands @ rows).reshape(*rows.shape[:-2], -1)


def group_means(
    values: Float[np.ndarray, "walks size"], groups: Int[np.ndarray, " walks"]
) -> Float[np.ndarray, "groups size"]:
    """The mean of each group's values. Groups are numbered from 0, and none is empty."""
    members = scipy.sparse.csr_array(
        (np.ones(len(groups), np.float32), (groups, np.arange(len(groups))))
    )
    return members @ values / np.bincount(groups)[:, None].astype(np.float32)


def views_of(
    rows: Float[np.ndarray, "walks rows width"],
    people: Int[np.ndarray, " walks"],
    labels: np.ndarray | None,
    key: Array,
) -> Int[np.ndarray, " walks"]:
    """Each training walk's view, numbered from 0: by its label, or else by its looks."""
    if labels is not None and len(set(labels)) <= MOST_LABELS:
        return numbered_labels(labels)
    return find_views(rows, people, key)


def find_views(
    rows: Float[np.ndarray, "walks rows width"], people: Int[np.ndarray, " walks"], key: Array
) -> Int[np.ndarray, " walks"]:
    """Sorts unlabelled walks into groups that stand in for views: one, unless angles are mixed."""
    coarse = np.asarray(_coarse(rows))
    deviations = coarse - group_means(coarse, people)[people]
    within = np.sum(deviations**2) / max(len(people) - people.max() - 1, 1)
    between = coarse.var(0).sum() - within
    count = min(MOST_VIEWS, len(rows) // WALKS_PER_VIEW)
    if within <= MIXED * between or count < 2:
        return np.zeros(len(rows), int)
    _, axes = linear.leading_eigenvectors((deviations.T @ deviations).astype(float), MOST_VIEWS)
    seed = int(jax.random.bits(key))
    with warnings.catch_warnings(action="ignore"):  # of a group that ends up empty
        _, groups = scipy.cluster.vq.kmeans2(deviations @ axes.T, count, 30, minit="++", seed=seed)
    for _ in range(2):  # the judge sees whole walks, so the groups must be ones that it can tell
        groups = fit_judge(rows, numbered_labels(groups))[0].likeliest(rows)
    return numbered_labels(groups)


def fit_judge(
    rows: Float[np.ndarray, "walks rows width"], views: Int[np.ndarray, " walks"]
) -> tuple[Judge, Float[np.ndarray, "views views"]]:
    """The classifier, and how far apart the views look, where neighbours are about 1 apart."""
    coarse = np.asarray(_coarse(rows))
    centres = group_means(coarse, views)
    if len(centres) == 1:
        return Judge(0 * centres.T, np.zeros(1, np.float32)), np.zeros((1, 1))
    deviations = coarse - centres[views]
    whiten = linear.whitening(deviations.T @ deviations / len(rows), SHRINKAGE)
    places = (centres - centres.mean(0)) @ whiten
    weights = whiten @ places.T
    biases = -centres.mean(0) @ weights - (places**2).sum(1) / 2
    apart = np.linalg.norm(centres.astype(float)[:, None] - centres, axis=2)
    neighbour = np.median(np.sort(apart, 1)[:, 1]) or 1
    return Judge(weights.astype(np.float32), biases.astype(np.float32)), apart / neighbour
