"""Whether a model's thresholds hold for two recordings, which may be from another camera.

A camera adds the same things to everyone's silhouette: its angle, its shadows, its segmenter's
habits. Most methods take what two walks share for a likeness, so strangers pass. The check works
on coarse outlines, apart from any method, and asks two things:

- Do the outlines lie among the training walks'? That catches a large change of camera.
- Is their difference small? What the camera added to both cancels there, so this holds under
  changes too small to see in two walks.
"""

import dataclasses
from typing import NamedTuple, TypeAlias

import einops
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.registry import Entry
from gerfjax.core.step import Step
from gerfjax.core.table import numbered_labels
from gerfjax.core.walk import Walk
from gerfjax.features.energy import gei
from gerfjax.recognition.tail import Tail

Outlines: TypeAlias = Float[np.ndarray, "walks strips size"]

SIZE, STRIPS = (64, 44), 4
SHRINKAGE = 0.05  # added to the within-subject scatter, in its mean eigenvalues
USUAL = 0.9  # the share of the training walks whose novelty counts as usual
CLEARLY = 0.3  # less novelty, for a GEI to be taken as facing the other way
FOLDS, REPEATS = 4, 3


def outline(walk: Walk) -> Float[np.ndarray, "strips size"]:
    """A small GEI in horizontal strips. The arcsine evens out the variance of its pixels."""
    energy = gei(dataclasses.replace(walk, size=SIZE))
    pooled = einops.reduce(np.arcsin(np.sqrt(energy)), "(y 2) (x 2) -> y x", "mean")
    return pooled.reshape(STRIPS, -1)


OUTLINE = Step("feature", "outline", Entry(outline, ""))


def novelty(whitened: Outlines) -> Float[np.ndarray, " walks"]:
    """The distance from the training mean. By logarithms, so that a coat's strips count little."""
    return np.log((whitened**2).sum(2) + 1e-6).mean(1)


def differences(
    first: Outlines, second: Float[np.ndarray, "others strips size"]
) -> Float[np.ndarray, "walks others"]:
    """The `novelty` of the difference between each two outlines."""
    total = np.zeros((len(first), len(second)), np.float32)
    for ours, theirs in zip(first.swapaxes(0, 1), second.swapaxes(0, 1), strict=True):
        squares = np.vecdot(ours, ours)[:, None] + np.vecdot(theirs, theirs) - 2 * ours @ theirs.T
        total += np.log(np.maximum(squares, 0) + 1e-6)
    return total / STRIPS


class Whitening(NamedTuple):
    """Plays down what varies between one person's walks, and gives each strip unit variance."""

    mean: Float[np.ndarray, "strips size"]
    matrices: Float[np.ndarray, "strips size size"]

    @classmethod
    def fit(cls, outlines: Outlines, people: Int[np.ndarray, " walks"]) -> "Whitening":
        """From outlines, and whose they are."""
        mean = outlines.mean(0)
        members = (people == np.unique(people)[:, None]).astype(np.float32)
        centred = (outlines - mean).swapaxes(0, 1)
        own_means = members.T @ (members / members.sum(1, keepdims=True) @ centred)
        deviations = (centred - own_means).astype(float)
        within = deviations.swapaxes(1, 2) @ deviations
        ridge = SHRINKAGE * np.trace(within, 0, 1, 2) / within.shape[1] + 1e-6
        precision = np.linalg.inv(within + ridge[:, None, None] * np.eye(within.shape[1]))
        matrices = np.linalg.cholesky(precision)
        spread = np.sqrt(((centred @ matrices) ** 2).sum(2).mean(1)) + 1e-6
        return cls(mean, (matrices / spread[:, None, None]).astype(np.float32))

    def apply(self, outlines: Outlines) -> Outlines:
        """The outlines about the mean, whitened."""
        return ((outlines - self.mean).swapaxes(0, 1) @ self.matrices).swapaxes(0, 1)


class CameraCheck(NamedTuple):
    """What the training camera's recordings look like, measured on people left out in turn."""

    whitening: Whitening
    usual: Float[np.ndarray, ""]  # novelty
    strangers: Tail  # of the differences between two people

    def faced(self, walk: Walk) -> Walk:
        """A ready GEI, mirrored if it is then clearly more like the training walks."""
        strips = outline(walk).reshape(STRIPS, -1, SIZE[1] // 2)
        both = np.reshape([strips, strips[..., ::-1]], (2, STRIPS, -1))
        given, turned = novelty(self.whitening.apply(both))
        if turned < given - CLEARLY:
            return dataclasses.replace(walk, frames=walk.frames[:, :, ::-1].copy())
        return walk

    @classmethod
    def fit(cls, outlines: Outlines, subjects: np.ndarray) -> "CameraCheck":
        """From the training walks' outlines, and whose they are."""
        people = numbered_labels(subjects)
        count, rng = people.max() + 1, np.random.default_rng(0)
        novelties, apart = [], []
        paired = np.zeros((count, count), bool)
        for _ in range(REPEATS):
            for fold in np.array_split(rng.permutation(count), min(FOLDS, count // 2)):
                is_held = np.isin(people, fold)
                held = Whitening.fit(outlines[~is_held], people[~is_held]).apply(outlines[is_held])
                novelties.append(novelty(held))
                apart.append(differences(held, held)[people[is_held, None] != people[is_held]])
                paired[np.ix_(fold, fold)] = True
        pairs = int(np.triu(paired, 1).sum())
        usual = np.asarray(np.quantile(np.concatenate(novelties), USUAL))
        strangers = Tail.of(np.sort(np.concatenate(apart)), pairs, count)
        return cls(Whitening.fit(outlines, people), usual, strangers)
