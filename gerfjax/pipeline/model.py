"""Fitting a method on training templates, and scoring probes against a gallery with it."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from gerfjax import devices
from gerfjax.contract import Batches, Rows
from gerfjax.errors import require
from gerfjax.pipeline.channel import Channel
from gerfjax.pipeline.fusion import EVERYONE, fuse, z_normalise
from gerfjax.pipeline.recipe import Chain, Method, parse_method
from gerfjax.pipeline.step import Step
from gerfjax.progress import track

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

BLOCK_BYTES = 256 << 20  # of scores, or of probe embeddings, in memory for one channel
UNIT_WALKS = 32


class Sample(NamedTuple):
    """Some rows of each feature's templates, and whose they are."""

    templates: Mapping[Step, Rows]
    rows: Int[np.ndarray, " walks"]
    subjects: np.ndarray

    def take(self, chosen: Any) -> Sample:
        return Sample(self.templates, self.rows[chosen], self.subjects[chosen])

    def batches(self, feature: Step) -> Batches:
        return Batches.of(self.templates[feature], self.subjects, self.rows)


@dataclasses.dataclass(frozen=True)
class Model:
    """A fitted method: for each of its chains, the channels that the chain split into."""

    method: Method
    channels: tuple[tuple[Channel, ...], ...]

    def distances(
        self,
        probes: Any,
        gallery: Any,
        gallery_subjects: Iterable[Any] | None = None,
        *,
        normalise: bool = False,
    ) -> Float[np.ndarray, "probes gallery"]:
        """Distances between two arrays of templates; smaller is more alike.

        A pair's distance depends on that pair alone, unless the metric learns from the gallery.
        With `normalise`, channels are z-normalised over the gallery before they are fused, as in
        the GERF paper and in `evaluate`.
        """
        galleries = [_sample(self.method, gallery, gallery_subjects)]
        blocks = self.score(_sample(self.method, probes), galleries, normalise)
        return np.concatenate([block for (block,) in blocks])

    @property
    def paths(self) -> list[tuple[Chain, Channel]]:
        pairs = zip(self.method.chains, self.channels, strict=True)
        return [(chain, channel) for chain, channels in pairs for channel in channels]

    def score(
        self, probes: Sample, galleries: Sequence[Sample], normalise: bool
    ) -> Iterator[list[Float[np.ndarray, "block gallery"]]]:
        """Distances to each gallery, for one block of probes after another.

        Every block embeds the gallery again. That costs less than comparing with it, and keeps
        memory independent of the number of channels.
        """
        ends = np.cumsum([len(gallery.rows) for gallery in galleries])
        sizes = (
            math.prod(channel.shape_after(probes.templates[chain.feature].shape[1:]))
            for chain, channel in self.paths
        )
        most = max(BLOCK_BYTES // (4 * max(ends[-1], *sizes)), 1)
        count = -(-len(probes.rows) // most)
        size = -(-len(probes.rows) // count)
        for start in track(range(0, len(probes.rows), size), "Scoring", count):
            block = probes.take(slice(start, start + size))
            scores = self.fused(
                lambda at, block=block: _compare(block, galleries, *self.paths[at]),  # type: ignore[misc]
                ends,
                EVERYONE if normalise else None,
            )
            yield np.split(scores, ends[:-1], 1)

    def fused(
        self,
        distances: Callable[[int], Float[np.ndarray, "probes gallery"]],
        ends: Sequence[int] | np.ndarray,
        crowd: slice | None,
    ) -> Float[np.ndarray, "probes gallery"]:
        """The one fusion of each path's distances to galleries that lie side by side.

        Channels are brought to one scale over the `crowd`; without one, by their own units.
        """

        def normalised(scores: np.ndarray, wanted: bool) -> np.ndarray:
            for part in np.split(scores, ends[:-1], 1) if wanted else ():
                part[...] = z_normalise(part, crowd or EVERYONE)
            return scores

        def of_chain(chain: Chain, channels: tuple[Channel, ...], first: int) -> np.ndarray:
            def of_channel(at: int) -> np.ndarray:
                scores = distances(first + at)
                if crowd is None:
                    scores /= channels[at].unit * (len(channels) if chain.rule == "sum" else 1)
                return normalised(scores, crowd is not None and len(channels) > 1)

            parts = devices.issue(of_channel, range(len(channels)))
            scores = fuse(track(parts, "Scoring", len(channels)), chain.rule)
            if len(self.channels) == 1:
                return scores
            return chain.weight * normalised(scores, crowd is not None)

        firsts = np.cumsum([0, *map(len, self.channels)])
        return fuse(map(of_chain, self.method.chains, self.channels, firsts))


def with_units(model: Model, walks: Sample) -> Model:
    """Gives each of several channels its mean distance among a few of these walks as its unit."""
    few = walks.take(spread_over_subjects(walks.subjects, UNIT_WALKS))
    if len(model.paths) == 1 or len(few.rows) < 2:
        return model

    def measured(chain: Chain, channel: Channel) -> Channel:
        if chain.metric.has("adapt"):
            return channel
        distances = _compare(few, [few], chain, channel)
        mean = distances[~np.eye(len(distances), dtype=bool)].mean()
        return dataclasses.replace(channel, unit=float(abs(mean)) or 1.0)

    channels = (
        tuple(devices.issue(functools.partial(measured, chain), fitted))
        for chain, fitted in zip(model.method.chains, model.channels, strict=True)
    )
    return Model(model.method, tuple(channels))


def spread_over_subjects(subjects: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows: a random walk of each subject, then a second of each, and so on."""
    order = np.random.default_rng(0).permutation(len(subjects))
    order = order[np.argsort(subjects[order], kind="stable")]
    turn = np.arange(len(order)) - np.searchsorted(subjects[order], subjects[order])
    jitter = np.random.default_rng(1).random(len(order))
    return np.sort(order[np.argsort(turn + jitter)[:most]])


def _compare(
    probes: Sample, galleries: Sequence[Sample], chain: Chain, channel: Channel
) -> Float[np.ndarray, "probes gallery"]:
    embedded = channel.embed(probes.templates[chain.feature], probes.rows)

    def to(gallery: Sample) -> np.ndarray:
        templates = gallery.templates[chain.feature]
        size = channel.tile_size(templates.shape[1:])
        parts = np.split(gallery.rows, range(size, len(gallery.rows), size))
        subjects = np.unique(gallery.subjects, return_inverse=True)[1]
        return channel.distances(
            embedded, (channel.embed(templates, rows) for rows in parts), subjects
        )

    return to(galleries[0]) if len(galleries) == 1 else np.hstack([*map(to, galleries)])


def fit_model(
    method: Method | str, templates: Any, subjects: Iterable[Any], seed: int = 0
) -> Model:
    """Fits a method on an array of templates, such as GEIs of shape (walks, 128, 88).

    A fusion of several features takes a dict from each feature's name to its templates.
    """
    method = parse_method(method) if isinstance(method, str) else method
    return fit_sample(method, _sample(method, templates, subjects), seed)


def fit_sample(method: Method, training: Sample, seed: int) -> Model:
    if method.learns:
        check_training(training.subjects)
    keys = (jax.random.fold_in(random_key(seed), at) for at in range(len(method.chains)))
    channels = map(_fit_chain, method.chains, [training] * len(method.chains), keys)
    return with_units(Model(method, tuple(channels)), training)


def random_key(seed: int) -> Array:
    return jax.random.wrap_key_data(
        jax.device_put(np.array([0, seed], np.uint32)), impl="threefry2x32"
    )


def key_of(key: Array, channel: Channel, at: int) -> Array:
    """For the next step on a chain's channel, unlike that of any other step or channel."""
    return jax.random.fold_in(jax.random.fold_in(key, len(channel.steps)), at)


def check_training(subjects: np.ndarray) -> None:
    counts = np.unique(subjects, return_counts=True)[1]
    require(
        np.sum(counts > 1) >= 2,
        f"Too few training walks: {counts.sum()} usable, of {len(counts)} subjects. Learning needs "
        "at least two subjects with two walks each. Add walks, or use a method that learns "
        "nothing, such as untrained.",
    )


def _fit_chain(chain: Chain, training: Sample, key: Array) -> tuple[Channel, ...]:
    channels = [Channel()]
    for step in chain.steps:
        channels = grow(channels, step, lambda: training.batches(chain.feature), key)
    return tuple(channels)


def grow(
    channels: Sequence[Channel], step: Step, source: Callable[[], Batches], key: Array
) -> list[Channel]:
    """Adds `step` to every channel, fitted on what that channel makes of the training set."""
    if not step.has("fit"):
        return [grown for channel in channels for grown in channel.then(step, None)]
    batches = source()

    def fit(at: int) -> list[Channel]:
        own = key_of(key, channels[at], at)
        return channels[at].then(step, step.plugin.fit(channels[at].batches(batches), own))

    fitted = track(devices.issue(fit, range(len(channels))), f"Fitting {step.name}", len(channels))
    return [channel for grown in fitted for channel in grown]


def _sample(method: Method, templates: Any, subjects: Iterable[Any] | None = None) -> Sample:
    if not isinstance(templates, Mapping):
        templates = {method.features[0].name: templates}
    missing = {feature.name for feature in method.features} - templates.keys()
    require(not missing, f"Give a dict with the templates of each feature; {missing} is missing.")
    arrays = {feature: np.asarray(templates[feature.name]) for feature in method.features}
    count = len(next(iter(arrays.values())))
    labels = np.arange(count) if subjects is None else np.array(list(subjects))
    for feature, array in arrays.items():
        require(
            len(array) == len(labels) > 0, f"{len(array)} templates for {len(labels)} subjects."
        )
        require(
            feature.entry.gives != "energy"
            or (array.ndim == 3 and 0 <= array.min() <= array.max() <= 1),
            "GEIs must have the shape (walks, rows, columns) and values in [0, 1]. "
            "Divide 8-bit ones by 255.",
        )
        require(
            feature.entry.gives != "stack" or array.ndim == 4,
            f"{feature.name} templates are stacks of images. To start from GEIs or frames, pass "
            "gerfjax.from_arrays(…) to gerfjax.extract, evaluate or fit.",
        )
    return Sample(arrays, np.arange(count), labels)
