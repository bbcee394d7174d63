"""Reading each recording once and computing every wanted feature of it."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gerfjax import parallel
from gerfjax.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.pipeline.model import Sample
from gerfjax.pipeline.recipe import Method
from gerfjax.pipeline.step import Step
from gerfjax.pipeline.store import Store
from gerfjax.preprocessing.alignment import align
from gerfjax.progress import track
from gerfjax.walk import Clip, Label, Note, Recording, Size, Walk

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


class Reading(NamedTuple):
    """What came of one recording. Without a walk, the notes say why."""

    walk: Walk | None
    templates: dict[Step, Float[np.ndarray, "..."]]
    notes: list[Note]

    @property
    def hashes(self) -> Int[np.ndarray, " unlike"]:
        """A number for each distinct frame, which a copy of it under any path has too."""
        if self.walk is None:
            return np.zeros(0, np.int64)
        pixels = self.walk.frames.reshape(len(self.walk.frames), -1)
        words = np.pad(pixels, ((0, 0), (0, -pixels.shape[1] % 8))).view(np.int64)
        return np.unique(words @ _odd_numbers(words.shape[1]))


@functools.cache
def _odd_numbers(count: int) -> Int[np.ndarray, " count"]:
    """Random multipliers. Their products overflow, which makes a hash ten times as quick as SHA."""
    return 2 * np.random.default_rng(0).integers(1 << 62, size=count) + 1


@dataclasses.dataclass(frozen=True)
class Templates:
    """A row for each recording in each feature's store, whether or not it gave a template."""

    labels: list[Label]
    stores: dict[Step, Store]
    usable: dict[Step, Bool[np.ndarray, " walks"]]
    short: Bool[np.ndarray, " walks"]
    frames: list[Int[np.ndarray, " unlike"]]  # each walk's frames, hashed
    checksums: dict[Step, bytes]  # of each feature's templates
    notes: list[Note]

    @property
    def readable(self) -> Bool[np.ndarray, " walks"]:
        return np.any(list(self.usable.values()), axis=0)

    def usable_for(self, method: Method) -> Bool[np.ndarray, " walks"]:
        return np.all([self.usable[feature] for feature in method.features], axis=0)

    def sample(self, rows: Int[np.ndarray, " chosen"]) -> Sample:
        return Sample(self.stores, rows, np.array([self.labels[row].subject for row in rows]))

    def training(self, method: Method, rows: Int[np.ndarray, " chosen"]) -> Sample:
        return self.sample(rows[(self.usable_for(method) & ~self.short)[rows]])


def load_walk(recording: Recording, size: Size) -> Walk:
    loaded = recording.load()
    if isinstance(loaded, Walk):
        return loaded.at_size(size)
    if isinstance(loaded, Clip):
        return align(loaded, size)
    from gerfjax.preprocessing.passes import video_walk  # SciPy's graphs are slow to import

    return video_walk(loaded, size)


def template_of(feature: Step, walk: Walk) -> Float[np.ndarray, "..."]:
    template = np.asarray(feature.plugin(walk), np.float32)
    require(
        template.ndim and template.size and np.isfinite(template).all(),
        f"The feature '{feature.name}' must return an array of finite numbers. For a walk that "
        "it cannot describe, raise gerfjax.UnusableWalkError.",
    )
    return template


def read_all(
    recordings: Sequence[Recording], features: Sequence[Step], size: Size
) -> Iterator[Reading]:
    def read(recording: Recording) -> Reading:
        try:
            walk = load_walk(recording, size)
        except UnusableWalkError as error:
            return Reading(None, {}, [Note(recording.where, f"walk left out: {error}")])
        notes = [
            note._replace(where="/".join(filter(None, (recording.where, note.where))))
            for note in walk.notes
        ]
        if walk.is_short:
            rule = "never used for training, and averaged over all its frames"
            what = f"shorter than a gait cycle: {rule}"
            notes.append(Note(recording.where, what))
        elif walk.flaw:
            notes.append(Note(recording.where, walk.flaw))
        templates = {}
        for feature in features:
            try:
                templates[feature] = template_of(feature, walk)
            except UnusableWalkError as error:
                notes.append(Note(recording.where, f"no {feature.name} template: {error}"))
        return Reading(walk, templates, notes)

    readings = parallel.ordered_map(
        read, recordings, min(parallel.cores(), 16, len(recordings)), ahead=8
    )
    return track(readings, "Reading walks", len(recordings))


def extract_all(recordings: Sequence[Recording], features: Sequence[Step], size: Size) -> Templates:
    count = len(recordings)
    stores: dict[Step, Store] = {}
    usable = {feature: np.zeros(count, bool) for feature in features}
    short, hashes, notes = np.zeros(count, bool), [], []
    sums = {feature: hashlib.sha256() for feature in features}
    for row, reading in enumerate(read_all(recordings, features, size)):
        notes += reading.notes
        hashes.append(reading.hashes)
        short[row] = reading.walk is not None and reading.walk.is_short
        for feature, template in reading.templates.items():
            if feature not in stores:
                stores[feature] = Store((count, *template.shape))
            require(
                template.shape == stores[feature].shape[1:],
                f"{recordings[row].where}: the feature '{feature.name}' gave the shape "
                f"{template.shape} after {stores[feature].shape[1:]}. It must always give one.",
            )
            stores[feature].write(row, template[None])
            usable[feature][row] = True
            digest = hashlib.sha256(np.ascontiguousarray(template).data).digest()
            sums[feature].update(b"%d" % row + digest)
    for feature in features:
        if feature not in stores:
            first = next(note for note in notes if note.what.startswith(("walk left", "no ")))
            raise GerfjaxError(
                f"No walk gives a {feature.name} template. {first.where}: {first.what}."
            )
    checksums = {feature: total.digest() for feature, total in sums.items()}
    return Templates([r.label for r in recordings], stores, usable, short, hashes, checksums, notes)
