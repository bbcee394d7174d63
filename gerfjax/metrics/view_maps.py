"""Strips of a template, mapped from the view that they seem to show into a space that all share.

For each strip and view, ridge regression learns to predict a person's mean over all views. What
then still varies between one person's walks, such as a coat, is whitened away. There are few
people to learn from, so the strips a row above and below stand in for further ones.
"""

import dataclasses
import functools
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from einops import rearrange
from jaxtyping import Float, Int

from gerfjax.core import parallel
from gerfjax.core.arrays import Array, Distances, Template, unit
from gerfjax.core.errors import require
from gerfjax.core.registry import register_metric
from gerfjax.core.step import full_precision
from gerfjax.core.table import numbered_labels
from gerfjax.metrics import view_sums, views
from gerfjax.metrics.strips import as_rows, sharpened_cosines, shortfalls
from gerfjax.training import linear
from gerfjax.training.batches import Batches
from gerfjax.training.mapping import map_all

STRIPS = 15  # each an eighth of the height, half over the next
# From the head down. Clothes and bags change the trunk, and only one strip covers each end.
WEIGHTS = np.array([2, 1, 1, *[0.7] * 6, *[1] * 5, 2], np.float32) / 15.2
SHARPNESS = 1.5
SPARE = 0.1  # what orders the directions in which the training people do not differ
RAREST = 0.3  # commonness. Under it lie walks from other cameras, which must not be played up.
MOST_VALUES = 4096  # in a strip
ROUNDING = 1e-6  # of a scatter's trace: the error of a difference of two in float32
CROWD_WALKS, CROWD_AXES = 1024, 96


class ViewMaps(NamedTuple):
    """For each strip, x ↦ x · axes · maps[view] − offsets[view]."""

    judge: views.Judge
    axes: Float[Array, "strips size axes"]
    maps: Float[Array, "strips axes views dimensions"]
    offsets: Float[Array, "strips views dimensions"]
    crowd: Float[Array, "common strips dimensions"]  # how the training walks' codes vary the most
    rest: Float[Array, ""]  # and how much otherwise


def _tops(rows: int) -> tuple[Int[np.ndarray, " strips"], int]:
    """Each strip's first row, and their height."""
    height = view_sums.strip_height(rows)
    return np.linspace(0, rows - height, STRIPS).round().astype(int), height


def _strips(rows: Float[Array, "*walks rows width"]) -> Float[Array, "*walks strips size"]:
    tops, height = _tops(rows.shape[-2])
    return rows[..., tops[:, None] + np.arange(height), :].reshape(*rows.shape[:-2], STRIPS, -1)


@register_metric("view_maps")
@dataclasses.dataclass(frozen=True)
class AcrossViews:
    """Cosines of strips, each mapped from its estimated view into a space that all views share."""

    axes: int = 320  # of a strip, that PCA keeps
    dimensions: int = 128  # of its code
    ridge: float = 0.1
    shrinkage: float = 0.3  # of the whitening
    borrowing: float = 0.5  # how far, in neighbours, a view's regression draws on other views
    shifts: int = 1  # rows up and down that stand in for further people
    paired: float = 0.7  # how far the target moves to the mean of the cameras that saw that walk
    occasions: float = 0.4  # the extra weight of that mean in what is whitened away
    commonness: float = 0.6  # the power by which a code that resembles many others is played down
    views: bool = True  # false takes every walk for the same view
    use_labels: bool = True  # false finds the training walks' views as if they had no labels
    most_walks: int = 12_000  # to learn from; an even share of the subjects, if there are more

    optional_labels: ClassVar[tuple[str, ...]] = ("view", "walk")

    def __post_init__(self) -> None:
        positive = self.axes, self.dimensions, self.ridge, self.shrinkage, self.borrowing
        require(min(*positive, self.most_walks) > 0, "Sizes and regularisers must be above zero.")
        require(min(dataclasses.astuple(self)) >= 0, "No option can be negative.")

    def fit(self, batches: Batches, key: Array) -> ViewMaps:
        """The judge of views, each strip's maps, and then how the codes of a crowd vary."""
        sample = batches.sample(self.most_walks)
        rows, people = np.asarray(jax.vmap(as_rows)(sample.data)), numbered_labels(sample.subjects)
        size = _tops(rows.shape[1])[1] * rows.shape[2]
        require(
            size <= MOST_VALUES, f"A strip has {size} values, over {MOST_VALUES}. Pool it first."
        )
        labels = sample.labels.get("view") if self.use_labels else None
        seen_from = views.views_of(rows, people, labels, key) if self.views else 0 * people
        judge, apart = views.fit_judge(rows, seen_from)
        means = views.group_means(rows.reshape(len(rows), -1), seen_from)
        means = means.reshape(-1, *rows.shape[1:])
        walks = sample.labels.get("walk")
        training = view_sums.Training.of(rows - means[seen_from], seen_from, people, walks)
        products = np.stack([view_sums.row_products(training, row) for row in range(rows.shape[1])])
        nearness = np.exp(-apart / self.borrowing)
        fit_strip = functools.partial(self._fit_strip, training, products, nearness)
        fitted = parallel.ordered_map(fit_strip, _tops(rows.shape[1])[0].tolist(), parallel.cores())
        axes, maps = (np.array(part, np.float32) for part in zip(*fitted, strict=True))
        offsets = np.einsum("vka,kavd->kvd", np.einsum("vks,ksa->vka", _strips(means), axes), maps)
        state = ViewMaps(judge, axes, maps, offsets, np.zeros((0, STRIPS, 0)), np.ones(()))
        return _with_crowd(state, rows[sample.spread(CROWD_WALKS)])

    def _fit_strip(
        self,
        training: view_sums.Training,
        products: Float[np.ndarray, "rows width height width"],
        nearness: Float[np.ndarray, "views views"],
        top: int,
    ) -> tuple[Float[np.ndarray, "size axes"], Float[np.ndarray, "axes views dimensions"]]:
        scatter = view_sums.scatter(products, top, self.shifts)
        axes = linear.leading_eigenvectors(scatter, self.axes)[1].T
        with full_precision():
            sums = view_sums.regression_sums(training, top, self.shifts, axes, self.paired)
            between, grams, crosses = (np.asarray(part, float) for part in sums[1:])
            total = grams.sum(0)
            within = total - between + ROUNDING * total.trace() * np.eye(len(total))
            whiten = linear.whitening(within, self.shrinkage / 2)
            maps = self._regress(whiten, *(np.tensordot(nearness, s, 1) for s in (grams, crosses)))
            sums = view_sums.mapped_sums(training, sums[0], maps.astype(np.float32), self.occasions)
        within, between = (np.asarray(part, float) for part in sums)
        whiten = linear.whitening(within, self.shrinkage)
        spread = whiten.T @ (between + SPARE * within) @ whiten
        directions = whiten @ linear.leading_eigenvectors(spread, self.dimensions)[1].T
        return axes, rearrange(maps @ directions, "view input code -> input view code")

    def _regress(
        self, whiten: np.ndarray, grams: np.ndarray, crosses: np.ndarray
    ) -> Float[np.ndarray, "views axes axes"]:
        """Each view's ridge regression, solved and left in whitened axes."""
        if len(grams) == 1:
            return whiten[None]
        precision = whiten @ whiten.T
        ridges = self.ridge * np.tensordot(grams, precision) / len(whiten) + 1e-12
        penalties = ridges[:, None, None] * np.linalg.inv(precision)
        return np.linalg.solve(grams + penalties, crosses @ whiten)

    def embed(self, state: ViewMaps, template: Template) -> Float[Array, "strips dimensions"]:
        """Each strip's code, scaled down if the whole is like much of the crowd's."""
        codes = _codes(state, as_rows(template))
        along_crowd = jnp.einsum("kd,ckd->c", WEIGHTS[:, None] * codes, state.crowd)
        commonness = jnp.maximum(jnp.sum(along_crowd**2) + state.rest, RAREST)
        return codes * commonness ** (-self.commonness / 2 / SHARPNESS)

    def compare(
        self,
        state: ViewMaps,
        probes: Float[Array, "probes strips dimensions"],
        gallery: Float[Array, "gallery strips dimensions"],
    ) -> Distances:
        """1 − Σ weight · cosine^1.5 over the strips. A rare walk's own can be under zero."""
        return 1 - sharpened_cosines(probes, gallery, jnp.asarray(WEIGHTS), SHARPNESS)

    def by_height(self, state: ViewMaps, first: Array, second: Array) -> Float[Array, " strips"]:
        """What each strip adds to the distance."""
        return WEIGHTS * shortfalls(first, second, SHARPNESS)


def _codes(state: ViewMaps, rows: Float[Array, "rows width"]) -> Float[Array, "strips dimensions"]:
    reduced = jnp.einsum("ks,ksa->ka", _strips(rows), state.axes)
    by_view = jnp.einsum("ka,kavd->kvd", reduced, state.maps) - state.offsets
    return unit(jnp.einsum("v,kvd->kd", state.judge.shares(rows), by_view))


def _with_crowd(state: ViewMaps, rows: Float[np.ndarray, "walks rows width"]) -> ViewMaps:
    """Scaled so that a usual training walk has a commonness of 1."""
    codes = map_all(_codes, state, rows)
    flat = (np.sqrt(WEIGHTS)[:, None] * codes).reshape(1, len(codes), -1)
    (variances,), (axes,), (total,) = linear.principal_axes([flat], CROWD_AXES)
    rest = max(total - variances.sum(), 0.05 * total) / flat.shape[2]
    usual = np.sum(variances**2) / len(codes) + rest
    crowd = (np.sqrt(variances / usual)[:, None] * axes).reshape(-1, *codes.shape[1:])
    return state._replace(
        crowd=crowd / np.sqrt(WEIGHTS)[:, None], rest=np.array(rest / usual, np.float32)
    )
