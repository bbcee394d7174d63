"""A fitted method, as a pytree with pure functions."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from gerfjax.core.arrays import Array, Distances
from gerfjax.core.channel import Channel
from gerfjax.core.errors import require
from gerfjax.core.method import Chain, Method
from gerfjax.core.step import Step, in_float32
from gerfjax.core.table import Table
from gerfjax.pipeline.fusion import fuse, z_normalise
from gerfjax.runtime.store import Store


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Model:
    """A fitted method: a pytree whose steps are static and whose states are its leaves.

    `embed` and `compare` are pure, so they work under `jax.jit`, `vmap` and `grad`. `distances`
    does both for arrays of any size, a tile at a time.

    Attributes:
        method: What was fitted.
        channels: For each of its chains, the channels that the chain split into.

    Examples:
        >>> model = gerfjax.fit_model("sd_gerf:responses=2", geis, subjects)
        >>> embedded = jax.vmap(model.embed)(geis)
        >>> jax.jit(gerfjax.Model.compare)(model, embedded, embedded).shape
        (12, 12)
    """

    method: Method = dataclasses.field(metadata={"static": True})
    channels: tuple[tuple[Channel, ...], ...]

    @property
    def paths(self) -> list[tuple[Chain, Channel]]:
        """Every channel in order, with its chain."""
        pairs = zip(self.method.chains, self.channels, strict=True)
        return [(chain, channel) for chain, channels in pairs for channel in channels]

    def embed(self, template: Any) -> tuple[Any, ...]:
        """One template's embedding in each channel. Several features take a dict by their names."""
        templates = _by_feature(self.method, template)
        return tuple(channel.apply(templates[chain.feature]) for chain, channel in self.paths)

    def compare(
        self,
        probes: tuple[Any, ...],
        gallery: tuple[Any, ...],
        crowd: tuple[Any, ...] | None = None,
    ) -> Distances:
        """Distances between two stacks of embeddings; smaller is more alike.

        Channels are weighed by their usual distances. With a `crowd` of embeddings, such as the
        gallery, each is z-normalised by a probe's distances to that crowd, as in the GERF paper.
        """
        adapts = "A metric that learns from the gallery has no pure `compare`. Call `distances`."
        require(not self.method.adapts, adapts)
        count = len(jax.tree.leaves(gallery)[0])
        if crowd is not None:
            gallery = jax.tree.map(lambda *both: jnp.concatenate(both), gallery, crowd)
        by_crowd = functools.partial(z_normalise, crowd=slice(count, None))
        normalise = None if crowd is None else by_crowd
        fused = self.fused(lambda at: self.paths[at][1].compare(probes[at], gallery[at]), normalise)
        return fused[:, :count]

    def fused(
        self,
        distances_of: Callable[[int], Any],
        normalise: Callable[[Any], Any] | None,
        map_channels: Callable[..., Iterable[Any]] = map,
    ) -> Distances:
        """The one fusion of the distances of each of `paths`, in JAX or on the host."""

        def of_chain(chain: Chain, channels: tuple[Channel, ...], first: int) -> Any:
            def of_channel(at: int) -> Any:
                distances, unit = distances_of(first + at), channels[at].unit
                if normalise:
                    return normalise(distances) if len(channels) > 1 else distances
                if unit is not None:
                    distances /= distances.__array_namespace__().asarray(unit)
                return distances

            fused = fuse(map_channels(of_channel, range(len(channels))), chain.rule)
            if not normalise and chain.rule == "sum" and len(channels) > 1:
                fused /= len(channels)
            if len(self.channels) == 1:
                return fused
            return chain.weight * (normalise(fused) if normalise else fused)

        firsts = np.cumsum([0, *map(len, self.channels)]).tolist()
        return fuse(map(of_chain, self.method.chains, self.channels, firsts))

    def distances(
        self,
        probes: Any,
        gallery: Any,
        gallery_subjects: Iterable[Any] | None = None,
        *,
        normalise: bool = False,
    ) -> Float[np.ndarray, "probes gallery"]:
        """Distances between two arrays of templates; smaller is more alike.

        A pair's distance depends on that pair alone, unless the metric learns from the gallery,
        for which it needs `gallery_subjects`. With `normalise`, channels are z-normalised over the
        gallery before they are fused, as in the GERF paper and in `evaluate`.
        """
        from gerfjax import scoring  # which takes a model

        first = scoring.embedded(self, table_of(self.method, probes))
        second = scoring.embedded(self, table_of(self.method, gallery, gallery_subjects))
        return scoring.distances(self, first, second, scoring.GALLERY if normalise else None)


def table_of(
    method: Method, templates: Any, subjects: Iterable[Any] | None = None, **labels: Any
) -> Table:
    """A table from users' templates: stacked, or a list of pytrees such as `Frames`."""
    data, counts = {}, set()
    for feature, given in _by_feature(method, templates).items():
        data[feature], count = _column(feature, given)
        counts.add(count)
    columns = {name: np.array([*column]) for name, column in labels.items()}
    columns["subject"] = np.arange(max(counts)) if subjects is None else np.array([*subjects])
    for name, column in columns.items():
        mismatch = f"{max(counts)} templates for {len(column)} {name}s."
        require(counts == {len(column)} != {0}, mismatch)
    return Table(columns, data)


def _by_feature(method: Method, templates: Any) -> dict[Step, Any]:
    names = [feature.name for feature in method.features]
    if not (isinstance(templates, Mapping) and names[0] in templates):
        templates = {names[0]: templates}
    missing = set(names) - templates.keys()
    require(not missing, f"Give a dict with the templates of each feature; {missing} is missing.")
    return {feature: templates[feature.name] for feature in method.features}


def _column(feature: Step, templates: Any) -> tuple[Any, int]:
    """Something to read rows from, and how many there are."""
    is_list = type(templates) in (list, tuple)
    if is_list and templates and not isinstance(templates[0], list | Array):
        store = Store(len(templates))
        for row, template in enumerate(templates):
            store[row] = in_float32(template, np)
        return store, len(templates)
    array = in_float32(np.asarray(templates) if type(templates) in (list, tuple) else templates, np)
    require(
        feature.entry.gives != "energy"
        or (array.ndim == 3 and array.min(initial=0) >= 0 and array.max(initial=0) <= 1),
        "GEIs must have the shape (walks, rows, columns) and values in [0, 1]. "
        "Divide 8-bit ones by 255.",
    )
    require(
        feature.entry.gives != "stack" or array.ndim == 4,
        f"{feature.name} templates are stacks of images. To start from GEIs or frames, pass "
        "gerfjax.from_arrays(…) to gerfjax.extract, evaluate or fit.",
    )
    return array, len(jax.tree.leaves(array)[0])
