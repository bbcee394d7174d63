"""Two-Point Gait (Lombardi et al. 2013): which parts move which way, and how far apart they are."""

import dataclasses
import functools
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Real

from gerfjax.core import parallel
from gerfjax.core.arrays import Array, Motion
from gerfjax.core.errors import UnusableWalkError, require, unknown
from gerfjax.core.registry import register_feature
from gerfjax.core.walk import Walk
from gerfjax.features import correlation
from gerfjax.features.energy import require_cycle
from gerfjax.features.flow import lucas_kanade, opencv_flow
from gerfjax.preprocessing.period import find_phase, temporal_deposit
from gerfjax.training.frames import chunks_of_pairs

FLOWS = ("lucas_kanade", "dis", "farneback", "simple_flow")
FRAMES_PER_CYCLE = 25  # faster video is thinned to about this, so that flow sees the same steps


@register_feature("tpg", gives="motion")
@dataclasses.dataclass(frozen=True)
class TwoPointGait:
    """Two-Point Gait: correlations of the flow's orientations, over one gait cycle."""

    flow: str = "lucas_kanade"
    frames: str = "masks"  # or grey, for video
    orientations: int = 4
    bins: int = 16  # temporal
    height: int = 64  # of the body, in the pixels that flow is computed on
    block: int = 4  # pixels in a spatial bin, which is so a fixed share of the height
    reach_down: int = 15  # of the window of displacements, in spatial bins
    reach_across: int = 10
    blur: float = 3.0  # these two are for lucas_kanade
    damping: float = 0.003

    def __post_init__(self) -> None:
        for option, known in (("flow", FLOWS), ("frames", ("masks", "grey"))):
            if getattr(self, option) not in known:
                raise unknown(option, getattr(self, option), known)
        require(min(dataclasses.astuple(self)[2:]) > 0, "Every number must be above zero.")
        require(self.bins % 2 == 0, "bins must be even, so that half a cycle is a whole number.")
        require(self.orientations <= 16, "At most 16 orientations.")
        require(max(self.bins, *self.reach) <= 64, "At most 64 bins, and a reach of 64.")
        require(32 <= self.height <= 256, "The height must be from 32 to 256.")
        require(
            self.flow != "simple_flow" or self.frames == "grey",
            "SimpleFlow finds nothing on silhouettes. Add frames=grey, and give it video.",
        )

    def __call__(self, walk: Walk) -> Motion:
        """Flow is in body heights per cycle, and every bin is a mean over the frames it got."""
        period = require_cycle(walk)
        if self.frames == "grey" and walk.grey is None:
            raise UnusableWalkError("frames=grey needs video, and this is silhouettes")
        gap = max(round(period / FRAMES_PER_CYCLE), 1)
        phase = find_phase(walk, period)
        runs = [run for run in walk.runs if np.isfinite(phase[run]).sum() > gap]
        phases = [phase[run][::gap] for run in runs]
        deposits = [temporal_deposit((p[:-1] + p[1:]) / 2, self.bins) for p in phases]
        # Walks end in mid-cycle. Dividing each bin by its own share is the paper's division by the
        # cycle's length, for any number of cycles. A bin that got nothing borrows the other step's.
        shares = sum((part.sum(1, keepdims=True) for part in deposits), np.zeros((self.bins, 1)))
        is_empty, half = shares == 0, self.bins // 2
        deposits = [deposit + is_empty * np.roll(deposit, half, 0) for deposit in deposits]
        shares += is_empty * np.roll(shares, half, 0)
        if not shares.all():
            raise UnusableWalkError("too short to have a phase: its frames do not cover a step")
        scale = (period / gap / self.height) ** 2 / shares
        spectra = None
        for run, deposit in zip(runs, deposits, strict=True):
            thinned = slice(run.start, run.stop, gap)
            spectra = self._add_run(spectra, walk, thinned, scale * deposit)
        return _finish(self, spectra, self.shape(walk.frames.shape[1:]))

    @property
    def reach(self) -> tuple[int, int]:
        """Of the window of displacements, down and across."""
        return self.reach_down, self.reach_across

    def shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The size that frames of this shape are brought to for their flow."""
        return self.height, round(self.height * shape[1] / shape[0])

    def _add_run(
        self,
        spectra: Array | None,
        walk: Walk,
        run: slice,
        weights: Float[np.ndarray, "bins pairs"],
    ) -> Array | None:
        masks = walk.frames[run]
        grey = walk.grey[run] if self.frames == "grey" and walk.grey is not None else None
        for at, part in chunks_of_pairs(weights):
            frames, body = (masks[at], None) if grey is None else (grey[at], masks[at])
            flow = None
            if self.flow != "lucas_kanade":
                small = np.rint(np.asarray(_resized(self, frames)) * 255).astype(np.uint8)
                with parallel.aside():
                    found = opencv_flow(self.flow, small[: at[-1] - at[0] + 1])
                flow = found[np.minimum(np.arange(len(at) - 1), len(found) - 1)]
            spectra = _add_chunk(self, spectra, frames, body, flow, part)
        return spectra


def two_point_gait(
    frames: Real[Array, "frames rows columns"], weights: Float[Array, "bins pairs"], **options: Any
) -> Float[Array, "bins orientation_pairs dy dx"]:
    """Two-Point Gait: how often motion one way meets motion another way, a displacement d apart.

        t_ab(d) = Σₜ wₜ Σₓ h_a(x, t) h_b(x + d, t)        (Lombardi et al. 2013, Eq. 2 and 3)

    h_a is the part of the optical flow that heads in direction a. The feature `tpg` finds the
    weights from a walk's phase, and runs these same sums a chunk of frames at a time.

    Args:
        frames: Aligned silhouettes, from 0 to 255.
        weights: The wₜ of each pair of consecutive frames, in each temporal bin.
        **options: Those of the feature `tpg`, with its default flow.

    Examples:
        >>> frames = gerfjax.align(gerfjax.synthetic_walk(1)).frames[:9]
        >>> gerfjax.two_point_gait(frames, jnp.ones((1, 8)), reach_down=3, reach_across=2).shape
        (1, 10, 7, 5)
    """
    chex.assert_rank(frames, 3)
    chex.assert_shape(weights, (None, len(frames) - 1))
    feature = TwoPointGait(**options)
    require(feature.flow == "lucas_kanade", "Only lucas_kanade is in JAX. See statistics_of_flow.")
    spectra = _add_chunk(feature, None, frames, None, None, weights)
    return _finish(feature, spectra, feature.shape(frames.shape[1:]))


def statistics_of_flow(
    options: TwoPointGait,
    flow: Float[np.ndarray, "pairs 2 rows columns"],
    weights: Float[np.ndarray, "bins pairs"],
) -> Float[Array, "bins orientation_pairs dy dx"]:
    """The feature from flow of your own, given each pair of frames' weight in each temporal bin."""
    spectra = None
    for frames, part in chunks_of_pairs(weights):
        is_whole = frames[-2] < len(flow)  # and so can be a view
        pairs = slice(frames[0], frames[-1]) if is_whole else np.minimum(frames[:-1], len(flow) - 1)
        spectra = _add_chunk(options, spectra, None, None, flow[pairs], part)
    return _finish(options, spectra, flow.shape[2:])


@functools.partial(jax.jit, static_argnums=0)
def _resized(
    options: TwoPointGait, frames: Real[Array, "frames height width"]
) -> Float[Array, "frames rows columns"]:
    return jax.image.resize(frames / 255, (len(frames), *options.shape(frames.shape[1:])), "linear")


@functools.partial(jax.jit, static_argnums=0)
def _add_chunk(
    options: TwoPointGait,
    spectra: Array | None,
    frames: Real[Array, "frames height width"] | None,
    masks: Real[Array, "frames height width"] | None,
    flow: Float[Array, "pairs 2 rows columns"] | None,
    weights: Float[Array, "bins pairs"],
) -> Array:
    if flow is None:
        flow = lucas_kanade(_resized(options, frames), options.blur, options.damping)
    if masks is not None:  # the frames follow the walker, so the background streams past
        body = _resized(options, masks)
        flow *= jnp.maximum(body[:-1], body[1:])[:, None]
    maps = correlation.orientation_maps(flow, options.orientations, options.block)
    added = correlation.binned_spectra(maps, weights, options.reach)
    return added if spectra is None else spectra + added


@functools.partial(jax.jit, static_argnums=(0, 2))
def _finish(options: TwoPointGait, spectra: Array, shape: tuple[int, int]) -> Motion:
    """An unlike pair stands for its mirror image too, so √2 makes distances those of all pairs."""
    blocks = tuple(-(-size // options.block) for size in shape)
    statistics = correlation.displacements(spectra, blocks, options.reach)
    first, second = correlation.orientation_pairs(options.orientations)
    return statistics * np.where(first == second, 1, np.sqrt(2)).astype(np.float32)[:, None, None]
