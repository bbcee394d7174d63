"""How like a whole, upright body each aligned silhouette is.

Bodies are scaled to one height, so one that has lost a part comes out too wide elsewhere. All
measures are shares of that height, and hold from any angle and with coats and bags.
"""

import dataclasses
import functools
from typing import Any

import numpy as np
from jaxtyping import Float

from gerfjax.core.notes import Kind, Note
from gerfjax.core.walk import Pictures, Quality, Walk, spans

# Head, neck, shoulders, upper body, shins and soles, from the top.
PARTS = (0.04, 0.11), (0.13, 0.17), (0.2, 0.24), (0, 0.5), (0.8, 0.89), (0.985, 1)
RUINED = 0.5  # the score at each of the limits below
ODD = 0.3  # under its walk's score, for a frame to be left out
HEADLESS = 0.2  # a head is 0.08 to 0.16 wide
HEAD_SPREAD = 0.27  # from the first column of its rows to the last, in most of the walk
TRUNK_ONLY = 0.155, 0.28  # a head and shins that are both wider than these
CUT_LEGS = 0.142, 0.18  # likewise a head and the lowest row, where feet would taper
FLOOR_SHADOW = 1.25  # a lowest row so much wider than the shins is no cut through them
SHOULDERS = 1.25  # over the neck
HOLLOW = 0.3  # the share of the rows that is empty
AREA_SPREAD = 0.4  # of the upper body, about its walk's median

FAULTS = (
    "the legs are missing",
    "the head or upper body is missing",
    "the middle of the body is missing",
    "the shape changes from frame to frame",
)
REMEDY = (
    "show the whole body, in clothes unlike the background, or try another --segmenter; "
    "`gerfjax inspect` draws the masks"
)


def faults_of(frames: Pictures) -> Float[np.ndarray, "faults frames"]:
    """How far each frame has each of the `FAULTS`: 1 at the limit."""
    rows = frames.shape[1]
    widths = np.einsum("trc->tr", frames, dtype=np.uint32) / np.float32(255 * rows)
    head, neck, shoulders, upper, shins, soles = _means_over_parts(rows) @ widths.T
    # Stretched to the full height, a body without legs has its neck where its shoulders should be.
    has_low_neck = shoulders < SHOULDERS * neck
    trunk_only = np.minimum(head / TRUNK_ONLY[0], shins / TRUNK_ONLY[1])
    cut_legs = np.minimum(head / CUT_LEGS[0], soles / CUT_LEGS[1]) * (soles < FLOOR_SHADOW * shins)
    legless = np.maximum(trunk_only, cut_legs) * (has_low_neck & (head < 1.5 * HEADLESS))
    hollow = (widths < 0.015).sum(1) / (HOLLOW * rows)
    unusual = np.abs(upper / (_middle(upper) + 1e-6) - 1) / AREA_SPREAD
    return np.stack([legless, head / HEADLESS, hollow, unusual])


@functools.cache
def _means_over_parts(rows: int) -> Float[np.ndarray, "parts rows"]:
    tops, bottoms = np.rint(rows * np.array(PARTS).T)[..., None]
    is_inside = (np.minimum(tops, bottoms - 1) <= np.arange(rows)) & (np.arange(rows) < bottoms)
    return (is_inside / is_inside.sum(1, keepdims=True)).astype(np.float32)


def _middle(values: Float[np.ndarray, " frames"]) -> float:
    """A median that is many times quicker than NumPy's on so few."""
    return float(np.sort(values)[(len(values) - 1) // 2])


def quality_of(frames: Pictures) -> Quality:
    """Of frames that are all to be kept."""
    return _with_one_head(_by_frames(frames), frames)


def _by_frames(frames: Pictures) -> Quality:
    faults = faults_of(frames)
    scores = _score(faults.max(0))
    if (score := _middle(scores)) >= RUINED:
        return Quality(score, scores)
    worst = FAULTS[np.argmax((faults > 1).sum(1))]
    ruined = f"{np.sum(scores < RUINED)} of its {len(scores)} silhouettes are ruined"
    return Quality(score, scores, f"{ruined}: {worst}; {REMEDY}")


def _score(fault: Any) -> Any:
    """1 up to three quarters of the limit, and 0 a quarter past it."""
    return np.clip(RUINED + 2 * (1 - fault), 0, 1)


def _with_one_head(quality: Quality, frames: Pictures) -> Quality:
    """A head that is cut out leaves two shoulders, which fill little but lie far apart."""
    rows = frames.shape[1]
    tops = frames[:: len(frames) // 8 + 1, : round(PARTS[0][1] * rows)].max(1) > 127
    reach = tops.shape[1] - tops.argmax(1) - tops[:, ::-1].argmax(1)
    fault = float(np.sort(reach)[len(reach) // 4]) / (HEAD_SPREAD * rows)
    if quality.fault or fault <= 1:
        return quality
    cause = f"its silhouettes are ruined: {FAULTS[1]}; {REMEDY}"
    return quality._replace(score=float(_score(fault)), fault=cause)


def judged(walk: Walk) -> Walk:
    """With its quality, and without its ruined frames. If most are, all stay, to be looked at."""
    quality = _by_frames(walk.frames)
    is_sound = quality.frames >= min(RUINED, quality.score - ODD)
    if not (quality.fault or is_sound.all()):
        note = Note("", f"frames left out, ruined: {spans(walk.numbers[~is_sound])}", Kind.ROUTINE)
        grey = None if walk.grey is None else walk.grey[is_sound]
        frames, numbers, notes = walk.frames[is_sound], walk.numbers[is_sound], (*walk.notes, note)
        walk = dataclasses.replace(walk, frames=frames, numbers=numbers, grey=grey, notes=notes)
        quality = quality._replace(frames=quality.frames[is_sound])
    return dataclasses.replace(walk, quality=_with_one_head(quality, walk.frames))
