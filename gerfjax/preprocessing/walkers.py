"""Whether the passes in one video are all one person's, by their clothes and build."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float
from scipy.sparse import csgraph

from gerfjax.core.errors import UnusableWalkError, first_few
from gerfjax.core.notes import Note
from gerfjax.core.walk import Clip, Walk

CLOTHES = 0.45  # the logarithm of the ratio of two brightnesses
SHAPE = 0.16  # the mean difference between two upper bodies, over their area
UNSTEADY = 2.0  # times what the halves of each pass differ by, which two passes may too
LEVEL = 0.09  # of the height: how far the feet rise or fall in a walk across the view


class Pass(NamedTuple):
    """One appearance, and what it is compared by."""

    walk: Walk
    clothes: Float[np.ndarray, " bands"]  # from the head down, over the scene's brightness
    is_across: bool
    halves: Float[np.ndarray, "2 rows columns"]  # the mean upper body, early and late

    @classmethod
    def of(cls, clip: Clip, walk: Walk) -> "Pass":
        """From the masks in the scene, and the same aligned."""
        assert clip.grey is not None and clip.numbers is not None and walk.grey is not None
        kept = np.searchsorted(clip.numbers, walk.numbers)
        lefts, tops, _, heights = np.array([cv2.boundingRect(clip.masks[at]) for at in kept]).T
        rise = np.subtract(*np.percentile(tops + heights, [90, 10]))
        is_across = rise < LEVEL * heights.mean() and np.ptp(lefts) > heights.mean()
        bands = zip(
            *(np.array_split(one[::3], 4, 1) for one in (walk.frames, walk.grey)), strict=True
        )
        worn = np.array([np.median(np.append(grey[mask > 200], 0)) for mask, grey in bands])
        scene = np.median(clip.grey[kept[len(kept) // 2]][::4, ::4])
        upper = np.array_split(walk.frames[:, : walk.frames.shape[1] // 2], 2)
        halves = np.array([cv2.blur(half.mean(0), (5, 5)) for half in upper])
        return cls(walk, np.log((worn + 20) / (scene + 20)), bool(is_across), halves)


def look_alike(first: Pass, second: Pass) -> bool:
    """Builds are compared only if both are seen from the side."""
    if np.sort(np.abs(first.clothes - second.clothes))[-2] > CLOTHES:  # one band may be a bag
        return False
    within = _apart(*first.halves) + _apart(*second.halves)
    between = _apart(first.halves.mean(0), second.halves.mean(0))
    return between < max(SHAPE, UNSTEADY * within) or not (first.is_across and second.is_across)


def _apart(
    first: Float[np.ndarray, "rows columns"], second: Float[np.ndarray, "rows columns"]
) -> float:
    return float(2 * np.abs(first - second).sum() / (first + second).sum())


def of_one_walker(passes: list[Pass]) -> tuple[list[Walk], list[Note]]:
    """The passes of whoever makes most of them. Stops if that is nobody."""
    whole = [one for one in passes if not one.walk.is_short] or passes
    agree = np.eye(len(whole), dtype=bool)
    for first, second in itertools.combinations(range(len(whole)), 2):
        agree[first, second] = look_alike(whole[first], whole[second])
    count, groups = csgraph.connected_components(agree, directed=False)
    if count == 1:
        return [one.walk for one in passes], []
    when = np.array([f"{one.walk.numbers[0]}–{one.walk.numbers[-1]}" for one in whole])
    is_main = groups == np.bincount(groups).argmax()
    cause = (
        f"frames {first_few(when[~is_main], 3)} disagree with {first_few(when[is_main], 3)} in "
        "clothes or build, as two people would"
    )
    if is_main.mean() <= 0.5:
        raise UnusableWalkError(f"{cause}; cut the video, or give first and last in a manifest")
    walks = [one.walk for one in itertools.compress(whole, is_main)]
    return walks, [Note("", f"{cause}; the former are left out")]
