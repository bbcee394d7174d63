"""Synthetic scenes whose true masks are known."""

import functools

import cv2
import numpy as np

import gerfjax
from gerfjax.core.walk import Video

SHAPE = (180, 320)


def wall(contrast=60, shape=SHAPE, blur=3):
    return 170 + contrast * cv2.GaussianBlur(
        np.random.default_rng(0).normal(size=shape), None, blur
    )


def placed(mask, column, foot, scale):
    """A treadmill frame, with its middle and its bottom there."""
    move = [[scale, 0, column - scale * mask.shape[1] / 2], [0, scale, foot - scale * len(mask)]]
    return cv2.warpAffine(mask, np.array(move), SHAPE[::-1]) > 127


@functools.cache
def bodies(subject=1, view=90, walk="nm-01", frames=90, height=110):
    """Across the scene at 90°, toward the camera at 0°, and between the two otherwise."""
    masks = gerfjax.synthetic_walk(subject, walk, view=view, noise=0, treadmill=True).masks
    period = gerfjax.read_walk(masks).period
    across, toward = np.sin(np.radians(view)), np.cos(np.radians(view))
    out = []
    for number, along in enumerate(np.linspace(-1, 1, frames)):
        scale = height / 128 / (1 - 0.3 * along * toward)
        column = SHAPE[1] / 2 - 125 * along * across * scale
        out.append(placed(masks[round(number % period)], column, 40 + 140 * scale**0.9 - 8, scale))
    return np.array(out)


def painted(people, scene=None, shade=40, rest=0, noise=1.5):
    """Frames, and the true masks, with `rest` empty frames before and after."""
    people = np.pad(people, ((rest, rest), (0, 0), (0, 0)))
    frames = np.where(people, shade, wall() if scene is None else scene)
    return grainy(frames, noise), people


def grainy(frames, noise=1.5):
    grain = np.random.default_rng(1).standard_normal(np.shape(frames), np.float32)
    return np.clip(frames + noise * grain, 0, 255).astype(np.uint8)


def with_shadow(people, scene, shift=(-6, 70), depth=0.65, shade=30):
    return grainy(
        np.where(people, shade, scene * (1 - depth * np.roll(people, shift, (1, 2))))
    ), people


def with_camera(people, path, shade=40):
    """`path` has the camera's shift across, shift down and turn in degrees, for each frame."""
    scene = wall(400, (SHAPE[0] + 60, SHAPE[1] + 300), 4) - 20
    frames = []
    for person, (across, down, turn) in zip(people, path, strict=True):
        move = cv2.getRotationMatrix2D((310, 120), turn, 1)
        move[:, 2] -= 150 + across, 30 + down
        frames.append(np.where(person, shade, cv2.warpAffine(scene, move, SHAPE[::-1]).clip(80)))
    return grainy(frames), people


def hand_held(count):
    steps = np.random.default_rng(2).normal(size=(count, 3))
    return cv2.GaussianBlur(steps, (1, 21), 0) * [12, 10, 2]


def as_video(frames, segmenter=None):
    colour = [cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in frames]
    return Video(lambda: iter(colour), 25.0, 1, len(frames) / 25, segmenter)


def overlap(found, truth):
    """The mean intersection over union, in the frames that show someone."""
    pairs = zip((one.mask > 0 if one else False for one in found), truth, strict=True)
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs if b.any()])


def _pan(speed):
    return with_camera(bodies(), (np.arange(90)[:, None] - 45) * [speed, 0, 0])


SCENES = {
    "across": lambda: painted(bodies()),
    "toward": lambda: painted(bodies(view=0, frames=150), rest=15),
    "away": lambda: painted(bodies(view=180, frames=150), rest=15),
    "toward, never out of view": lambda: painted(bodies(view=0, frames=150)),
    "in place": lambda: painted(bodies(view=0, frames=150)[[*range(60, 88)] * 3]),
    "oblique": lambda: painted(bodies(view=30, frames=120)),
    "grey clothes, toward": lambda: painted(bodies(view=0, frames=150), shade=100, rest=15),
    "pale clothes": lambda: painted(bodies(), shade=140),
    "shadow": lambda: with_shadow(bodies(), wall()),
    "shadow that touches": lambda: with_shadow(bodies(), wall(), (-4, 14), 0.5),
    "shadow on a plain wall": lambda: with_shadow(bodies(), wall(0), depth=0.5),
    "slow pan": lambda: _pan(0.4),
    "pan": lambda: _pan(-2),
    "hand-held": lambda: with_camera(bodies(), hand_held(90)),
}
