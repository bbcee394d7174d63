"""The plugin contract: a typed protocol for each kind, and for each thing that a plugin may add.

A template, an embedding and a state are each an array or a pytree of arrays.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array, Distances, Image
from gerfjax.core.walk import Frame, Walk


@runtime_checkable
class Segmenter(Protocol):
    """What finds people in a video, on the host. A plain function is one.

    Examples:
        >>> def not_green(frames, fps):
        ...     return (frame[..., 1] < frame.mean(2) + 20 for frame in frames)
        >>> isinstance(not_green, gerfjax.Segmenter)
        True
    """

    def __call__(self, frames: Iterator[Frame], fps: float, /) -> Iterable[Any]:
        """A mask for each RGB frame, in order: true, or over half, where someone is."""


@runtime_checkable
class Feature(Protocol):
    """What makes a walk's template, on the host. A plain function is one.

    Examples:
        >>> def mean_widths(walk):
        ...     return walk.frames.mean((0, 2)) / 255
        >>> isinstance(mean_widths, gerfjax.Feature)
        True
    """

    def __call__(self, walk: Walk, /) -> Any:
        """The template, or `UnusableWalkError`."""


@runtime_checkable
class Transform(Protocol):
    """What changes one template, in pure JAX. A function of the template is taken as one too.

    Examples:
        >>> class Root:
        ...     def transform(self, state, template):
        ...         return template**0.5
        >>> isinstance(Root(), gerfjax.Transform)
        True
    """

    def transform(self, state: Any, template: Any, /) -> Any:
        """The new template. `state` is what `fit` returned, or None."""


@runtime_checkable
class Embeds(Protocol):
    """A metric that maps each template to what is compared. Otherwise that is the template."""

    def embed(self, state: Any, template: Any, /) -> Any:
        """One template's embedding, which has the same shape for every walk."""


@runtime_checkable
class Compares(Protocol):
    """A metric with a distance of its own. Otherwise it is Euclidean."""

    def compare(self, state: Any, probes: Any, gallery: Any, /) -> Distances:
        """Distances between two stacks of embeddings; smaller is more alike."""


@runtime_checkable
class Metric(Embeds, Compares, Protocol):
    """What turns templates into distances, in pure JAX. A class may leave out either method.

    A function of two templates is taken as a metric too.

    Examples:
        >>> class Taxicab:
        ...     def embed(self, state, template):
        ...         return template.ravel()
        ...     def compare(self, state, probes, gallery):
        ...         return jnp.abs(probes[:, None] - gallery).sum(2)
        >>> isinstance(Taxicab(), gerfjax.Metric)
        True
    """


@runtime_checkable
class Learns(Protocol):
    """A transform or metric that is fitted.

    It sees the label columns that it names in the class attributes `labels`, which must be there,
    and `optional_labels`. It never sees a test walk. With `wants_checkpoints`, its batches name a
    folder that outlives a killed run, if the run writes any files.
    """

    def fit(self, batches: Any, key: Array, /) -> Any:
        """The state, or `Channels` of several, from the training subjects' `Batches`."""


@runtime_checkable
class Adapts(Protocol):
    """A metric that also learns from the labelled gallery, on the host."""

    def adapt(self, state: Any, gallery: Any, subjects: Int[np.ndarray, " gallery"], /) -> Any:
        """The state that `compare` then gets, with the whole gallery."""


@runtime_checkable
class Sweeps(Protocol):
    """A plugin that offers a grid to `--tune`, and so decides what its points share."""

    def sweep(self, batches: Any, key: Array, /, *held_out: Any) -> Iterable[tuple[dict, Any]]:
        """Options with their state; from a metric, with its distances among `held_out`."""


@runtime_checkable
class ComparesByHeight(Protocol):
    """A metric whose distance is a sum over parts of the body, which `explain` shows."""

    def by_height(self, state: Any, first: Any, second: Any, /) -> Float[Array, " parts"]:
        """What each part of two embeddings adds, evenly spaced from the head down."""


class Curves(NamedTuple):
    """A plot of something that a step has learned, for the report."""

    axis: str  # what the columns count
    lines: Float[np.ndarray, "lines points"]  # from the head down to the feet


@runtime_checkable
class PlotsState(Protocol):
    """A step that shows what it has learned."""

    def curves(self, state: Any, /) -> Curves:
        """The plot of one channel's state."""


class History(NamedTuple):
    """How a training went. Each row is a step's number and a value."""

    losses: Float[Array, "points 2"]
    errors: Float[Array, "checks 2"]  # on held-out subjects: how often a stranger is nearer, in %


@runtime_checkable
class Trains(Protocol):
    """A step that learns by gradient descent, which takes long enough to be done sparingly."""

    def training_history(self, state: Any, /) -> History:
        """Its curves, for the report."""


@runtime_checkable
class DrawsOutput(Protocol):
    """A transform whose output is no image, but can be laid out as one."""

    def picture(self, output: Any, /) -> Image:
        """One template after this step, as an image."""


class Channels:
    """Several states from one `fit`, which split the chain into a channel for each.

    Later steps are fitted on each channel, and the channels' distances are fused.

    Args:
        states: A state for each channel.

    Examples:
        >>> class Powers:
        ...     def fit(self, batches, key):
        ...         return gerfjax.Channels([np.float32(0.5), np.float32(2)])
        ...     def transform(self, power, template):
        ...         return template**power
        >>> model = gerfjax.fit_model(gerfjax.chain("gei", Powers(), "euclidean"), geis, subjects)
        >>> len(model.embed(geis[0]))
        2
    """

    def __init__(self, states: Iterable[Any]) -> None:
        self.states = tuple(states)
