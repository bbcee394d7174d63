"""The walks and frames of each training step, drawn on the host and read only then."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.table import Frames, read_rows
from gerfjax.core.walk import Rows
from gerfjax.runtime import devices
from gerfjax.training.batches import Batches

FEWEST_TO_SPARE = 8  # subjects with two walks, before any are held out
MOST_HELD_OUT_PEOPLE, MOST_HELD_OUT_WALKS = 32, 96


class Draw(NamedTuple):
    """The choices of one step."""

    walks: Int[np.ndarray, " walks"]
    subjects: Int[np.ndarray, " walks"]  # numbered among those who train
    starts: Float[np.ndarray, " walks"]  # of each crop, as a share of the room that it has


class Sampler(NamedTuple):
    """Who trains and who is held out. A step's draw depends on its number alone."""

    trained: list[Rows]  # each subject's walks
    held_out: Rows
    seed: int

    @classmethod
    def of(cls, subjects: Int[np.ndarray, " walks"], share: float, seed: int) -> "Sampler":
        """From sorted subjects. At least two are held out, if any can be spared."""
        rng, counts = np.random.default_rng(seed), np.bincount(subjects)
        each = np.split(np.arange(len(subjects)), np.cumsum(counts)[:-1])
        able = rng.permutation(np.flatnonzero(counts > 1))
        if not share or len(able) < FEWEST_TO_SPARE:
            return cls(each, np.zeros(0, int), seed)
        spared = able[: np.clip(round(share * len(able)), 2, MOST_HELD_OUT_PEOPLE)]
        few = [rng.permutation(each[one])[: MOST_HELD_OUT_WALKS // len(spared)] for one in spared]
        trained = [each[one] for one in np.setdiff1d(np.arange(len(each)), spared)]
        return cls(trained, np.concatenate(few), seed)

    def draw(self, step: int, people: int, walks: int) -> Draw:
        """So many people, and so many walks of each. A walk repeats only if they have too few."""
        rng = np.random.default_rng([self.seed, step])
        chosen = rng.choice(len(self.trained), min(people, len(self.trained)), replace=False)
        rows = np.concatenate([np.resize(rng.permutation(self.trained[s]), walks) for s in chosen])
        return Draw(rows, chosen.repeat(walks).astype(np.int32), rng.random(len(rows)))


def crops(
    batches: Batches,
    walks: Sequence[int] | Rows,
    length: int,
    stride: int,
    starts: Sequence[float] | np.ndarray,
) -> Any:
    """Those walks' templates, with any `Frames` cut to one length. A short walk goes round."""
    rows, shares = batches.rows[devices.filled_up(walks)], devices.filled_up(starts)

    def is_frames(node: Any) -> bool:
        return isinstance(node, Frames)

    def cropped(node: Any, shares: np.ndarray) -> Any:
        if not is_frames(node):
            return node
        counts = node.valid.sum(1, keepdims=True)
        room = np.maximum(counts - stride * (length - 1), 1)
        times = ((shares[:, None] * room).astype(int) + stride * np.arange(length)) % counts
        return jax.tree.map(lambda leaf: leaf[np.arange(len(leaf))[:, None], times], node)

    def read(some: slice) -> Any:
        whole = devices.fetch(read_rows(batches.data, rows[some]))
        return jax.tree.map(lambda node: cropped(node, shares[some]), whole, is_leaf=is_frames)

    # One at a time, a stored walk is not padded to the longest. Computed ones need a full batch.
    size = len(rows) if batches.channel.steps else 1
    parts = (read(slice(at, at + size)) for at in range(0, len(rows), size))
    return jax.tree.map(lambda *each: np.concatenate(each), *parts)
