"""Synthetic walkers as video files, to try recognition without recording anyone."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from gerfjax.core.walk import Frame, Picture, Size
from gerfjax.files import atomic
from gerfjax.synthetic.people import synthetic_walk

FPS = 25


def scene_frames(subject: int, walk: str = "nm-01", shape: Size = (180, 320)) -> Iterator[Picture]:
    """Endless passes to and fro before a wall, with a soft shadow and a pause after each."""
    rng = np.random.default_rng(0)
    wall = 170 + 60 * cv2.GaussianBlur(rng.standard_normal(shape, np.float32), None, 3)
    height = min(round(0.6 * shape[0]), round(0.34 * shape[1]))
    clip = synthetic_walk(subject, walk, height=height, noise=0, texture=subject)
    frames = []
    for mask, grey in zip(clip.masks, clip.grey or (), strict=True):
        centring = np.column_stack([np.eye(2), (np.array(shape) - mask.shape)[::-1] // 2])
        body, cloth = (cv2.warpAffine(image, centring, shape[::-1]) for image in (mask, grey))
        cast = np.roll(body, height // 6, 1) / np.float32(255)
        shadow = cv2.GaussianBlur(cast, None, height / 14)
        frames.append(np.where(body, cloth, wall * (1 - 0.3 * shadow)).astype(np.uint8))
    pause = [wall.astype(np.uint8)] * (FPS // 2)
    there = [*frames, *pause]
    return itertools.cycle(there + [frame[:, ::-1] for frame in there])


def encode(
    path: str | Path,
    frames: Iterable[Picture | Frame],
    fps: int = FPS,
    rotation: int = 0,
) -> None:
    """`rotation` is the tag that tells a player to turn the frames, anticlockwise."""
    with atomic(Path(path)) as draft, av.open(str(draft), "w") as container:
        stream = container.add_stream("mpeg4", fps, options={"qmin": "2", "qmax": "3"})
        stream.set_display_rotation(rotation)
        for index, frame in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            form = "gray" if frame.ndim == 2 else "bgr24"
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), form)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def write_video(
    path: str | Path,
    subject: int,
    walk: str = "nm-01",
    shape: Size = (180, 320),
    seconds: float = 5.5,
) -> None:
    """Films one synthetic person walking to and fro before a wall.

    Args:
        path: The video to write.
        subject: Who, as in `synthetic_walk`.
        walk: Its name, which starts with the condition.
        shape: The rows and columns of the frames.
        seconds: How long.

    Examples:
        >>> gerfjax.write_video("ann.mp4", subject=101, seconds=3)
        >>> gerfjax.read_walk("ann.mp4").fps
        25.0
    """
    encode(path, itertools.islice(scene_frames(subject, walk, shape), round(seconds * FPS)))
