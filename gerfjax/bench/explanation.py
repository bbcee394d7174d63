"""Why a model finds two walks alike or not: each height's share of the distance between them."""

import dataclasses
import io
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from gerfjax.bench.entrants import as_recogniser
from gerfjax.core.errors import require
from gerfjax.core.method import Method
from gerfjax.core.plugins import ComparesByHeight
from gerfjax.core.walk import Walk
from gerfjax.files import atomic, new_file
from gerfjax.metrics.strips import as_rows
from gerfjax.pipeline.extraction import template_of
from gerfjax.pipeline.model import Model
from gerfjax.preprocessing.alignment import align
from gerfjax.recognition.recogniser import read_walk
from gerfjax.settings import DEFAULT_FPS
from gerfjax.synthetic.people import synthetic_walk

BANDS = ("head", "shoulders", "chest", "waist", "hips and hands", "knees", "shins", "feet")
PATH_POINTS = 8  # between the two templates, at which the gradient is taken
STRANGERS = 4  # synthetic, who show where the model usually finds differences


@dataclasses.dataclass(frozen=True)
class Explanation:
    """It prints as a table, and a notebook shows its picture."""

    walks: tuple[Walk, Walk]
    distance: float
    shares: Float[np.ndarray, " bands"]  # of the distance, in each eighth of the height
    usual: Float[np.ndarray, " bands"]  # the same between these walks and strangers

    def __str__(self) -> str:
        excess = self.shares - self.usual
        rows = zip(BANDS, self.shares, self.usual, strict=True)
        lines = [f"{band:<15}{share:>6.0%}{usual:>7.0%}" for band, share, usual in rows]
        verdict = f"Most apart: {BANDS[excess.argmax()]}. Most together: {BANDS[excess.argmin()]}."
        verdict = verdict if self.shares.any() else "Nothing differs."
        heading = f"Distance {self.distance:.3f}. {verdict}"
        return "\n".join([heading, f"{'':<15}{'Share':>6}{'Usual':>7}", *lines])

    def figure(self) -> Any:
        """Both walks, red where they are further apart than is usual and blue where nearer."""
        from matplotlib.figure import Figure  # slow to import

        figure = Figure(figsize=(7.5, 3.4), layout="constrained")
        *pictures, bars = figure.subplots(1, 3, sharey=True, width_ratios=[1, 1, 1.5])
        excess, places = self.shares - self.usual, np.arange(len(BANDS))
        reach = max(np.abs(excess).max(), 0.05)
        for axes, walk, title in zip(pictures, self.walks, ("First", "Second"), strict=True):
            portrait = walk.portrait() / 255
            box = 0, len(BANDS) * portrait.shape[1] / len(portrait), len(BANDS) - 0.5, -0.5
            tint = np.broadcast_to(excess[:, None], (len(BANDS), 1))
            axes.imshow(tint, "coolwarm", vmin=-reach, vmax=reach, extent=box)
            axes.imshow(np.dstack([0 * portrait] * 3 + [0.85 * portrait]), extent=box)
            axes.set(title=title, xticks=[], yticks=places, yticklabels=BANDS)
        bars.barh(places, 100 * self.shares, color=np.where(excess > 0, "#c8503c", "#5a78d8"))
        bars.plot(100 * self.usual, places, "k|", markersize=14, label="Usual for strangers")
        bars.set(xlabel="Share of the distance (%)", title="Red: apart. Blue: together")
        figure.legend(loc="outside lower right", frameon=False)
        return figure

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Writes the picture, as PNG, SVG or PDF."""
        is_known = Path(path).suffix.lower() in (".png", ".svg", ".pdf")
        require(is_known, f"{path}: give a name that ends in .png, .svg or .pdf.")
        with atomic(new_file(path, overwrite)) as draft:
            self.figure().savefig(draft, dpi=130)

    def _repr_png_(self) -> bytes:
        self.figure().savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def explain(
    model: Any, first: Any, second: Any, fps: float = DEFAULT_FPS, *, segmenter: Any = None
) -> Explanation:
    """Which parts of the body draw two walks together or apart.

    A metric with parts gives their terms. For any other, the gradient of the distance is summed
    along the line between the two templates (integrated gradients), and added up by rows.

    Args:
        model: What `fit` returns, or its file.
        first: Anything that `read_walk` takes.
        second: Likewise.
        fps: Of folders and arrays of frames.
        segmenter: For videos, as in `read_walk`.

    Returns:
        The `distance`, its `shares` from the head down, those `usual` for strangers, and `save`.

    Examples:
        >>> walks = gerfjax.synthetic_walk(101), gerfjax.synthetic_walk(101, "bg-01")
        >>> round(float(gerfjax.explain(recogniser, *walks).shares.sum()), 3)
        1.0
    """
    recogniser = as_recogniser(model)
    size, method = recogniser.size, recogniser.model.method
    remedy = "Explain with another model, such as one of `best`."
    require(not method.adapts, f"{method.brief} gives a pair no distance of its own. {remedy}")
    own, other = (read_walk(one, size, fps, segmenter=segmenter) for one in (first, second))
    strangers = [align(synthetic_walk(900 + at), size) for at in range(STRANGERS)]
    pairs = [(own, other), *zip([own, other] * STRANGERS, strangers, strict=False)]
    terms = np.zeros((len(pairs), len(BANDS)))
    for chain, channels in zip(method.chains, recogniser.model.channels, strict=True):
        if chain.feature.entry.gives == "motion":  # whose axes are displacements, and no heights
            continue
        alone = Model(Method((chain,)), (channels,))
        for row, pair in enumerate(pairs):
            by_height = _by_height(alone, *(template_of(chain.feature, walk) for walk in pair))
            terms[row] += chain.weight * _in_bands(np.asarray(by_height))
    require(terms.any(), f"{method.brief} has neither parts of the body nor a gradient. {remedy}")
    totals = terms.sum(1, keepdims=True)
    shares = np.divide(terms, totals, np.zeros_like(terms), where=totals > 1e-4 * totals.max())
    distance = recogniser.distances(*(recogniser.embed([walk]) for walk in (own, other))).item()
    return Explanation((own, other), distance, shares[0], shares[1:].mean(0))


@jax.jit
def _by_height(model: Model, first: Any, second: Any) -> Any:
    """Of a model of one chain. Each channel counts in units of its usual distance."""
    (chain,) = model.method.chains
    if chain.metric.meets(ComparesByHeight):
        return sum(
            chain.metric.plugin.by_height(one.states[-1], one.apply(first), one.apply(second))
            / (1 if one.unit is None else one.unit)
            for _, one in model.paths
        ) / len(model.paths)
    has_rows = getattr(first, "ndim", 0) > 1
    require(has_rows, f"The templates of {chain.feature.name} have no rows to explain by.")

    def stacked(template: jax.Array) -> Any:
        return jax.tree.map(lambda leaf: leaf[None], model.embed(template))

    def gradient(along: jax.Array) -> jax.Array:
        moved = second + along * (first - second)
        return jax.grad(lambda one: model.compare(stacked(one), stacked(second))[0, 0])(moved)

    gradients = jax.lax.map(gradient, (jnp.arange(PATH_POINTS) + 0.5) / PATH_POINTS)
    return as_rows(gradients.mean(0) * (first - second)).sum(1)


def _in_bands(terms: Float[np.ndarray, " parts"]) -> Float[np.ndarray, " bands"]:
    """Evenly spaced terms, shared out among the bands that they overlap."""
    return np.repeat(terms / len(BANDS), len(BANDS)).reshape(len(BANDS), -1).sum(1)
