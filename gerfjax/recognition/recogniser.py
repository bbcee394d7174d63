"""A fitted method with all that it needs to compare any two walks."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gerfjax import devices
from gerfjax.contract import Rows
from gerfjax.errors import UnusableWalkError
from gerfjax.pipeline.extraction import load_walk, template_of
from gerfjax.pipeline.fusion import z_normalise
from gerfjax.pipeline.model import Model
from gerfjax.pipeline.step import Step
from gerfjax.reading import images
from gerfjax.reading.layout import load_leaf
from gerfjax.reading.single import single_leaf
from gerfjax.recognition.calibration import DEFAULT_RATE, Calibration, percent
from gerfjax.recognition.camera import OUTLINE, CameraCheck
from gerfjax.settings import DEFAULT_FPS, DEFAULT_SIZE
from gerfjax.walk import Clip, Label, Note, Recording, Size, Walk, log_notes

if TYPE_CHECKING:
    from jaxtyping import Float, Int

TILE = 1024  # gallery walks in one comparison


class Embedded(NamedTuple):
    """Walks as a recogniser compares them."""

    channels: list[Float[np.ndarray, "walks ..."]]
    outlines: Float[np.ndarray, "walks strips size"]  # for the checks on the camera

    def take(self, rows: Any) -> Embedded:
        return Embedded([channel[rows] for channel in self.channels], self.outlines[rows])

    def join(self, other: Embedded) -> Embedded:
        channels = [*map(np.concatenate, zip(self.channels, other.channels, strict=True))]
        return Embedded(channels, np.concatenate([self.outlines, other.outlines]))


@dataclasses.dataclass(frozen=True)
class Recogniser:
    """What `fit` returns and a model file holds."""

    model: Model
    size: Size
    calibration: Calibration | None = None  # None if no pair of walks has a distance of its own
    camera: CameraCheck | None = None  # None in a model of format 1
    rate: float = DEFAULT_RATE
    source: str = ""  # the data that it was fitted and calibrated on
    # Format 1 only: training templates, over which each probe's distances are normalised.
    cohort: Mapping[Step, Float[np.ndarray, "cohort ..."]] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"Method: {self.model.method}", f"Fitted on: {self.source}"]
        if not (known := self.calibration):
            return "\n".join(
                [*lines, "It votes or learns from the gallery, so it has no threshold."]
            )
        for point in sorted({known.point(rate) for rate in (self.rate, 1e-1, 1e-2, 1e-3, 1e-4)}):
            rate, threshold, low, high, misses = (field[point] for field in known)
            lines.append(
                f"False matches {percent(rate)} ({percent(low)} to "
                f"{percent(high)}) above a score of "
                f"{-threshold:.3f}, missing {percent(misses)} of true pairs"
            )
        return "\n".join(lines)

    def embed_rows(
        self, templates: Mapping[Step, Rows], rows: Int[np.ndarray, " walks"]
    ) -> list[Float[np.ndarray, "walks ..."]]:
        return list(
            devices.issue(
                lambda path: path[1].embed(templates[path[0].feature], rows), self.model.paths
            )
        )

    def embed(self, walks: Sequence[Walk]) -> Embedded:
        sized = [walk.at_size(self.size) for walk in walks]
        templates = {
            feature: np.stack([template_of(feature, walk) for walk in sized])
            for feature in (*self.model.method.features, OUTLINE)
        }
        outlines = templates[OUTLINE]
        return Embedded(
            self.embed_rows(templates, np.arange(len(walks))),
            self.camera.whitening.apply(outlines) if self.camera else outlines,
        )

    @functools.cached_property
    def _embedded_cohort(self) -> list[np.ndarray]:
        if not self.cohort or self.model.method.adapts:  # nobody knows whose those walks are
            return []
        return self.embed_rows(self.cohort, np.arange(len(next(iter(self.cohort.values())))))

    def distances(
        self, probes: Sequence[np.ndarray], gallery: Sequence[np.ndarray], subjects: np.ndarray
    ) -> Float[np.ndarray, "probes gallery"]:
        """Between embedded channels. `subjects` says whose the gallery's walks are."""
        count, cohort = len(subjects), self._embedded_cohort
        labels = np.unique(subjects, return_inverse=True)[1]
        if cohort:
            labels = np.pad(labels, (0, len(cohort[0])), constant_values=-1)

        def of_path(at: int) -> np.ndarray:
            tiles = [gallery[at][start : start + TILE] for start in range(0, count, TILE)]
            channel = self.model.paths[at][1]
            return channel.distances(probes[at], iter(tiles + cohort[at : at + 1]), labels)

        crowd = slice(count, None) if cohort else None
        fused = self.model.fused(of_path, [len(labels)], crowd)
        return z_normalise(fused, crowd)[:, :count] if crowd else fused

    def without_templates(self) -> Recogniser:
        """Without the training templates of format 1, and the thresholds that rest on them."""
        return dataclasses.replace(self, cohort={}, calibration=None) if self.cohort else self


def read_walk(source: Any, size: Size = DEFAULT_SIZE, fps: float = DEFAULT_FPS) -> Walk:
    """A `Walk` from the path of a video, masks or a GEI, from such an array, or from a `Clip`."""

    def load() -> Any:
        if isinstance(source, str | Path):
            return load_leaf(single_leaf(Path(source).expanduser()), fps)
        if isinstance(source, Clip | Walk):
            return source
        array = np.asarray(source)
        return images.energy_clip(array) if array.ndim == 2 else images.array_clip(array, fps)

    where = str(source) if isinstance(source, str | Path) else "walk"
    try:
        walk = load_walk(Recording(Label("", ""), where, load), size)
        if walk.flaw:
            raise UnusableWalkError(walk.flaw)
    except UnusableWalkError as error:
        raise UnusableWalkError(f"{where}: {error}.") from error
    if source is not walk:
        serious = [
            Note(f"{where} {note.where}".strip(), note.what)
            for note in walk.notes
            if not note.routine
        ]
        log_notes(serious, "`gerfjax inspect`")
    return walk
