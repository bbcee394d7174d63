"""One scale for distances between walks, whatever angles the two were seen from.

The further apart two cameras are, the less alike anyone looks. Strangers then come less near, and
so do true walks, which a threshold for one camera would all turn away. So each pair of angles'
distances are stretched until its strangers come as near as they do at one angle.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from gerfjax.metrics import views
from gerfjax.recognition import camera
from gerfjax.recognition.calibration import Pairs
from gerfjax.recognition.camera import CameraCheck, Outlines

FAR = 1.5  # where neighbouring angles are 1 apart. One camera's walks can pass for neighbours.
LEAST_PAIRS = 100  # of strangers' walks, to measure a pair of angles by
NEAR = 0.02  # the share of strangers who count as coming near
LEEWAY = 0.3  # of novelty past the usual, within which a walk's angle is believed


class Angles(NamedTuple):
    """For each two angles, d ↦ gain · d + offset. The last angle stands for one that is unknown."""

    judge: views.Judge  # of whitened outlines
    most_novelty: Float[np.ndarray, ""]
    is_far: Bool[np.ndarray, "views views"]
    gains: Float[np.ndarray, "views views"]
    offsets: Float[np.ndarray, "views views"]

    @classmethod
    def fit(
        cls,
        check: CameraCheck,
        outlines: Outlines,
        seen_from: Int[np.ndarray, " walks"],
        strangers: Pairs,
    ) -> "Angles | None":
        """From pairs of these walks that their model never saw. None without angles far apart."""
        apart = np.pad(views.fit_judge(outlines, seen_from)[1], (0, 1))
        cells = np.ravel_multi_index(seen_from[strangers.walks].T, apart.shape)
        usual, reach = np.zeros((2, *apart.shape))
        for cell in np.flatnonzero(np.bincount(cells) >= LEAST_PAIRS):
            usual.flat[cell] = (distances := strangers.distances[cells == cell]).mean()
            reach.flat[cell] = usual.flat[cell] - np.quantile(distances, NEAR)
        # Of the two angles alone, the one whose strangers stay further off.
        alone_usual = np.maximum.outer(usual.diagonal(), usual.diagonal())
        alone_reach = np.minimum.outer(reach.diagonal(), reach.diagonal())
        is_far = (apart > FAR) & (reach > 0) & (alone_reach > 0)
        if not is_far.any():
            return None
        gains = np.divide(alone_reach, reach, out=np.ones_like(reach), where=is_far)
        offsets = is_far * (alone_usual - gains * usual)
        judge, _ = views.fit_judge(check.whitening.apply(outlines), seen_from)
        tables = gains.astype(np.float32), offsets.astype(np.float32)
        return cls(judge, np.asarray(check.usual + LEEWAY), is_far, *tables)

    def of(self, whitened: Outlines) -> Int[np.ndarray, " walks"]:
        """Each walk's angle, which is unknown if it looks filmed unlike any training walk."""
        is_known = camera.novelty(whitened) < self.most_novelty
        return np.where(is_known, self.judge.likeliest(whitened), -1)

    def evened(
        self, distances: Float[np.ndarray, "..."], first: np.ndarray, second: np.ndarray
    ) -> Float[np.ndarray, "..."]:
        """Distances between walks at these angles, on the scale of one angle."""
        return self.gains[first, second] * distances + self.offsets[first, second]
