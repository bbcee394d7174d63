"""A fitted method with all that it needs to compare any two walks."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from gerfjax import scoring
from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.notes import log_notes
from gerfjax.core.table import Table
from gerfjax.core.walk import Clip, Label, Recording, Size, Walk
from gerfjax.pipeline.extraction import load_walk, templates_of
from gerfjax.pipeline.fusion import z_normalise
from gerfjax.pipeline.model import Model
from gerfjax.reading.leaves import load_leaf
from gerfjax.reading.single import single_leaf
from gerfjax.reading.stacks import array_clip
from gerfjax.recognition.angles import Angles
from gerfjax.recognition.calibration import DEFAULT_RATE, Calibration, percent
from gerfjax.recognition.camera import OUTLINE, CameraCheck, Outlines
from gerfjax.recognition.provenance import Provenance
from gerfjax.settings import DEFAULT_FPS, DEFAULT_SIZE

OUTLINES = "whitened outlines"  # the column that the checks on the camera read
ANGLES, AT_A_TIME = "judged angles", 1024  # the column of each walk's angle; walks to judge


@dataclasses.dataclass(frozen=True)
class Recogniser:
    """A fitted model with its thresholds: what `fit` returns and a model file holds.

    Attributes:
        model: The pytree, with `embed` and `compare`.
        size: What walks are aligned to.

    Examples:
        >>> recogniser.model.method.brief
        'gei/lda'
    """

    model: Model
    size: Size
    calibration: Calibration | None = None  # None if no pair of walks has a distance of its own
    camera: CameraCheck | None = None  # None in a model of format 1
    rate: float = DEFAULT_RATE
    source: str = ""  # the data that it was fitted and calibrated on
    # Format 1 only: training templates, over which each probe's distances are normalised.
    cohort: Table | None = None
    angles: Angles | None = None  # None unless it was fitted on angles far apart
    provenance: Provenance | None = None  # None in a model of an earlier release

    def __str__(self) -> str:
        lines = [f"Method: {self.model.method}", f"Fitted on: {self.source}"]
        if not (known := self.calibration):
            lines.append("It has no threshold: it votes, learns from the gallery, or is a run's.")
            return "\n".join(lines)
        for point in sorted({known.point(rate) for rate in (self.rate, 1e-1, 1e-2, 1e-3, 1e-4)}):
            rate, threshold, low, high, misses = (field[point] for field in known)
            passing = f"False matches {percent(rate)} ({percent(low)} to {percent(high)})"
            missing = f"missing {percent(misses)} of true pairs"
            lines.append(f"{passing} above a score of {-threshold:.3f}, {missing}")
        return "\n".join(lines)

    def embed(self, walks: Sequence[Walk], subjects: Any = None) -> Table:
        """A table with a column of embeddings for each of the model's paths, and `OUTLINES`."""
        sized = [walk.at_size(self.size) for walk in walks]
        faced = [self.camera.faced(one) if self.camera and one.averaged else one for one in sized]
        features = (*self.model.method.features, OUTLINE)
        stores = {feature: templates_of(feature, faced) for feature in features}
        outlines = stores[OUTLINE][:]
        outlines = self.camera.whitening.apply(outlines) if self.camera else outlines
        labels = self.labels(np.arange(len(walks)) if subjects is None else subjects, outlines)
        return scoring.in_memory(scoring.embedded(self.model, Table(labels, stores)))

    def labels(self, subjects: Any, outlines: Outlines) -> dict[str, np.ndarray]:
        """The columns of a table of embeddings, from its walks' whitened outlines."""
        labels = {"subject": np.asarray(subjects), OUTLINES: outlines}
        if self.angles:
            parts = np.split(outlines, range(AT_A_TIME, len(outlines), AT_A_TIME))
            labels[ANGLES] = np.concatenate([*map(self.angles.of, parts)])
        return labels

    @functools.cached_property
    def _crowd(self) -> Table | None:
        if self.cohort is None or self.model.method.adapts:  # nobody knows whose those walks are
            return None
        return scoring.in_memory(scoring.embedded(self.model, self.cohort))

    def distances(self, probes: Table, gallery: Table) -> Float[np.ndarray, "probes gallery"]:
        """Between two tables from `embed`, on the scale of the model's thresholds."""
        if self._crowd is None:
            distances = scoring.distances(self.model, probes, gallery)
            if self.angles is None:
                return distances
            down, across = probes.labels[ANGLES], gallery.labels[ANGLES]
            return self.angles.evened(distances, down[:, None], across)
        blocks = scoring.score(self.model, probes, [gallery], self._crowd)
        both = np.concatenate([*map(np.hstack, blocks)])
        count = gallery.walk_count
        return np.asarray(z_normalise(both, slice(count, None))[:, :count])

    def without_templates(self) -> "Recogniser":
        """Without the training templates of format 1, and the thresholds that rest on them."""
        return dataclasses.replace(self, cohort=None, calibration=None)


def read_walk(
    source: Any, size: Size = DEFAULT_SIZE, fps: float = DEFAULT_FPS, *, segmenter: Any = None
) -> Walk:
    """One aligned walk, which is fit to recognise someone by.

    Args:
        source: The path of a video, a folder of masks, a pickle or a GEI; an array of masks or a
            GEI; a `Clip` or a `Walk`.
        size: The rows and columns of its templates.
        fps: Of folders and arrays of frames.
        segmenter: For video: a name with any options, or a `Segmenter`.

    Examples:
        >>> gerfjax.read_walk(gerfjax.synthetic_walk(1).masks).frames.shape[1:]
        (128, 88)
    """

    def load() -> Any:
        if isinstance(source, str | Path):
            return load_leaf(single_leaf(Path(source).expanduser()), fps)
        if isinstance(source, Clip | Walk):
            return source
        is_ragged = isinstance(source, list | tuple) and len({*map(np.shape, source)}) > 1
        return array_clip([*map(np.asarray, source)] if is_ragged else np.asarray(source), fps)

    where = str(source) if isinstance(source, str | Path) else "walk"
    try:
        walk = load_walk(Recording(Label("", ""), where, load).segmented_by(segmenter), size)
        if walk.flaw:
            raise UnusableWalkError(walk.flaw)
    except UnusableWalkError as error:
        raise UnusableWalkError(f"{where}: {error}.") from error
    if source is not walk:
        log_notes(
            [note.within(where) for note in walk.notes if not note.routine], "`gerfjax inspect`"
        )
    return walk
