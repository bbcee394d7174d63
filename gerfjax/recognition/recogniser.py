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
from gerfjax.pipeline.channel import Channel
from gerfjax.pipeline.extraction import load_walk, template_of
from gerfjax.pipeline.fusion import EVERYONE
from gerfjax.pipeline.model import Model
from gerfjax.pipeline.recipe import Chain
from gerfjax.pipeline.step import Step
from gerfjax.reading import images
from gerfjax.reading.layout import load_leaf
from gerfjax.reading.single import single_leaf
from gerfjax.recognition.calibration import DEFAULT_RATE, Calibration, percent
from gerfjax.settings import DEFAULT_FPS, DEFAULT_SIZE
from gerfjax.walk import Clip, Label, Note, Recording, Size, Walk, log_notes

if TYPE_CHECKING:
    from jaxtyping import Float, Int

    Embeddings = list[Float[np.ndarray, "walks ..."]]  # an array for each channel


class Compared(NamedTuple):
    """Distances, and each probe's mean and spread over the cohort: 0 and 1 if there is none."""

    distances: Float[np.ndarray, "probes gallery"]
    mean: Float[np.ndarray, "probes 1"]
    spread: Float[np.ndarray, "probes 1"]

    @property
    def normalised(self) -> Float[np.ndarray, "probes gallery"]:
        return (self.distances - self.mean) / self.spread


@dataclasses.dataclass(frozen=True)
class Recogniser:
    """What `fit` returns and a model file holds."""

    model: Model
    size: Size
    cohort: Mapping[Step, Float[np.ndarray, "cohort ..."]]  # training templates; may be empty
    calibration: Calibration | None = None  # of normalised distances; None for a method that votes
    rate: float = DEFAULT_RATE
    source: str = ""  # the data that it was fitted and calibrated on

    def __str__(self) -> str:
        lines = [f"Method: {self.model.method}", f"Fitted on: {self.source}"]
        if not (known := self.calibration):
            return "\n".join([*lines, "It votes, so it ranks candidates but has no threshold."])
        for point in sorted({known.point(rate) for rate in (self.rate, 1e-1, 1e-2, 1e-3, 1e-4)}):
            rate, threshold, low, high, misses = (field[point] for field in known)
            lines.append(
                f"False matches {percent(rate)} ({percent(low)} to "
                f"{percent(high)}) above a score of "
                f"{-threshold:.3f}, missing {percent(misses)} of true pairs"
            )
        return "\n".join(lines)

    @property
    def channels(self) -> list[tuple[Chain, Channel]]:
        pairs = zip(self.model.method.chains, self.model.channels, strict=True)
        return [(chain, channel) for chain, channels in pairs for channel in channels]

    def embed_rows(
        self, templates: Mapping[Step, Rows], rows: Int[np.ndarray, " walks"]
    ) -> Embeddings:
        return list(
            devices.issue(
                lambda pair: pair[1].embed(templates[pair[0].feature], rows), self.channels
            )
        )

    def embed(self, walks: Sequence[Walk]) -> Embeddings:
        sized = [dataclasses.replace(walk, size=self.size) for walk in walks]
        templates = {
            f: np.stack([template_of(f, walk) for walk in sized])
            for f in self.model.method.features
        }
        return self.embed_rows(templates, np.arange(len(walks)))

    @functools.cached_property
    def _crowd(self) -> Embeddings | None:
        sizes = [len(templates) for templates in self.cohort.values()]
        return self.embed_rows(self.cohort, np.arange(sizes[0])) if sizes else None

    def compare(
        self, probes: Embeddings, gallery: Embeddings, subjects: Int[np.ndarray, " gallery"]
    ) -> Compared:
        """Channels are normalised over the cohort, so a gallery of one is as good as any."""
        count, crowd = len(subjects), self._crowd
        position = {id(channel): index for index, (_, channel) in enumerate(self.channels)}
        labels = np.arange(count + len(crowd[0])) if crowd else subjects

        def distances(chain: Chain, channel: Channel) -> np.ndarray:
            index = position[id(channel)]
            tiles = [gallery[index][start : start + 1024] for start in range(0, count, 1024)]
            return channel.distances(
                probes[index], iter(tiles + ([crowd[index]] if crowd else [])), labels
            )

        fused = self.model.fused(
            distances, [len(labels)], slice(count, None) if crowd else EVERYONE
        )
        if not crowd:
            return Compared(fused, np.zeros((len(fused), 1)), np.ones((len(fused), 1)))
        among = fused[:, count:]
        return Compared(
            fused[:, :count], among.mean(1, keepdims=True), among.std(1, keepdims=True) + 1e-12
        )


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
