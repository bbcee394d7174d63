"""Reading each recording once and computing every wanted feature of it."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Int

from gerfjax.core import parallel
from gerfjax.core.errors import GerfjaxError, UnusableWalkError, require
from gerfjax.core.notes import Kind, Note
from gerfjax.core.progress import track
from gerfjax.core.step import Step, full_precision, in_float32
from gerfjax.core.table import Table
from gerfjax.core.walk import Clip, Recording, Size, Video, Walk
from gerfjax.preprocessing.alignment import align
from gerfjax.preprocessing.helpers import helpers_for
from gerfjax.preprocessing.quality import quality_of
from gerfjax.reading.leaves import file_kind
from gerfjax.runtime.store import Store

MOST_AT_A_TURN = 8  # walks
SHORT, HASHES = "is short", "frame hashes"  # with spaces, which no user's label has


class Reading(NamedTuple):
    """What came of one recording. Without a walk, the notes say why."""

    walk: Walk | None
    templates: dict[Step, Any]
    notes: list[Note]
    problem: str = ""  # why there is no walk

    @property
    def hashes(self) -> Int[np.ndarray, " unlike"]:
        """A number for each distinct frame, which a copy of it under any path has too."""
        if self.walk is None:
            return np.zeros(0, np.int64)
        pixels = self.walk.frames.reshape(len(self.walk.frames), -1)
        if spare := -pixels.shape[1] % 8:
            pixels = np.pad(pixels, ((0, 0), (0, spare)))
        words = np.ascontiguousarray(pixels).view(np.int64)
        return np.unique(words @ _odd_numbers(words.shape[1]))


@functools.cache
def _odd_numbers(count: int) -> Int[np.ndarray, " count"]:
    """Random multipliers. Their products overflow, which makes a hash thrice as quick as SHA."""
    return 2 * np.random.default_rng(0).integers(1 << 62, size=count) + 1


def load_walk(recording: Recording, size: Size) -> Walk:
    """A recording read, segmented if it is video, aligned and judged."""
    loaded = recording.load()
    if isinstance(loaded, Clip):
        return align(loaded, size)
    if isinstance(loaded, Video):
        from gerfjax.preprocessing.passes import video_walk  # SciPy's graphs are slow to import

        with parallel.aside():
            return video_walk(loaded, size)
    # With pictures but no quality, it was made from boxes and has no true silhouettes.
    if not (loaded.quality or loaded.averaged) and loaded.grey is None:
        loaded = dataclasses.replace(loaded, quality=quality_of(loaded.frames))
    return loaded.at_size(size)


def template_of(feature: Step, walk: Walk) -> Any:
    """A feature's template of one walk, as NumPy."""
    return _finished(feature, _started(feature, walk))


def templates_of(feature: Step, walks: Sequence[Walk]) -> Store:
    """Of a few walks in memory. All are begun before any is waited for."""
    store = Store(len(walks))
    for row, started in enumerate([_started(feature, walk) for walk in walks]):
        store[row] = _finished(feature, started)
    return store


def _started(feature: Step, walk: Walk) -> Any:
    """What the feature returns, which a device may still be working on."""
    with full_precision():
        found = feature.plugin(walk)
    found = np.array(found) if type(found) is list else found
    # A copy, in case the feature fills the same array for the next walk.
    return jax.tree.map(lambda leaf: leaf if isinstance(leaf, jax.Array) else np.array(leaf), found)


def _finished(feature: Step, started: Any) -> Any:
    template = in_float32(jax.tree.map(np.array, started), np)
    leaves = jax.tree.leaves(template)
    require(
        any(leaf.ndim for leaf in leaves) and all(a.size and np.isfinite(a).all() for a in leaves),
        f"The feature '{feature.name}' must return arrays of finite numbers. For a walk that it "
        "cannot describe, raise gerfjax.UnusableWalkError.",
    )
    return template


def read_all(
    recordings: Sequence[Recording], features: Sequence[Step], size: Size
) -> Iterator[Reading]:
    """Each recording's walk and templates, in order, read on every core."""

    turn, count = threading.Lock(), len(recordings)
    with helpers_for(recordings, size) as helped:
        has_video = any(file_kind(one.where) == "video" for one in recordings)  # which are large
        at_a_turn = 1 if helped or has_video else min(count // 64 + 1, MOST_AT_A_TURN)
        workers = min(parallel.cores(), 16, count) * (2 if helped else 1)

        def read(start: int) -> list[Reading]:
            with parallel.in_turn(turn):
                chosen = recordings[start : start + at_a_turn]
                return [_read(recording, features, size, helped) for recording in chosen]

        # The readers run ahead of the loop below, so they never wait for a device.
        groups = parallel.ordered_map(read, range(0, count, at_a_turn), workers, ahead=2)
        with contextlib.closing(groups):
            for reading in track(itertools.chain.from_iterable(groups), "Reading walks", count):
                started = reading.templates.items()
                yield reading._replace(templates={f: _finished(f, one) for f, one in started})


def _read(
    recording: Recording,
    features: Sequence[Step],
    size: Size,
    helped: Callable[[Recording], Walk | None] | None,
) -> Reading:
    try:
        walk = (helped and helped(recording)) or load_walk(recording, size)
    except UnusableWalkError as error:
        note = Note(recording.where, f"walk left out: {error}", Kind.UNUSABLE)
        return Reading(None, {}, [note], str(error))
    notes = [note.within(recording.where) for note in walk.notes]
    if walk.is_short:
        rule = "never used for training, and averaged over all its frames"
        notes.append(Note(recording.where, f"shorter than a gait cycle: {rule}"))
    elif walk.flaw:
        notes.append(Note(recording.where, walk.flaw))
    templates = {}
    for feature in features:
        try:
            with parallel.aside(not feature.entry.is_built_in):  # which may well take long
                templates[feature] = _started(feature, walk)
        except UnusableWalkError as error:
            what = f"no {feature.name} template: {error}"
            notes.append(Note(recording.where, what, Kind.UNUSABLE))
    return Reading(walk, templates, notes)


def extract_all(walks: Table, features: Sequence[Step], size: Size) -> tuple[Table, list[Note]]:
    """From a table of recordings to one with a `Store` of templates for each feature.

    Every row stays, whether or not it gave a template. The column `SHORT` marks walks of under a
    cycle, and `HASHES` has a number for each distinct frame.
    """
    recordings = list(walks.read())
    stores = {feature: Store(len(recordings), hashlib.sha256()) for feature in features}
    short, hashes, notes = [], [], []
    for row, reading in enumerate(read_all(recordings, features, size)):
        notes += reading.notes
        hashes.append(reading.hashes)
        short.append(reading.walk is not None and reading.walk.is_short)
        for feature, template in reading.templates.items():
            try:
                stores[feature][row] = template
            except GerfjaxError as error:
                where = f"{recordings[row].where}, feature '{feature.name}'"
                raise GerfjaxError(f"{where}: {error}") from error
    for feature in (feature for feature in features if not stores[feature].filled.any()):
        where, what, _ = next(note for note in notes if note.kind == Kind.UNUSABLE)
        raise GerfjaxError(f"No walk gives a {feature.name} template. {where}: {what}.")
    labels = {**walks.labels, SHORT: np.array(short), HASHES: np.fromiter(hashes, object)}
    return Table(labels, stores), notes


def usable(templates: Table, features: Iterable[Step]) -> Bool[np.ndarray, " walks"]:
    """Which rows of a whole table from `extract_all` have a template of every one of these."""
    return np.all([templates.data[feature].filled for feature in features], axis=0)


def readable(templates: Table) -> Bool[np.ndarray, " walks"]:
    """Which rows of such a table have any template; with no features, any frames."""
    if not templates.data:
        return np.array([len(hashes) > 0 for hashes in templates.labels[HASHES]])
    return np.any([store.filled for store in templates.data.values()], axis=0)


def trainable(
    templates: Table, features: Iterable[Step], rows: Int[np.ndarray, " chosen"]
) -> Table:
    """Those of the rows that a method with these features can be fitted on."""
    is_fit = usable(templates, features) & ~templates.labels[SHORT]
    return templates.take(rows[is_fit[rows]])
