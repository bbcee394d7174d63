"""Video files as a stream of small upright frames at a steady rate."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from jaxtyping import UInt8

from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.walk import Video

SHORT_SIDE = 240  # pixels. A body half that high still fills a template.
MAX_FPS = 35.0  # faster video is thinned
MAX_ASPECT = 4.0
# Playlists and scripts, which FFmpeg also opens, could name other files or the network.
_CONTAINERS = {"format_whitelist": "avi,mov,matroska,mpeg,mpegts,asf", "protocol_whitelist": "file"}


# Before version 19, which Python 3.11 cannot have, PyAV stops at a tag that is not UTF-8.
_LENIENT: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_video(source: Path | bytes, span: range | None = None) -> Video:
    """`span` picks frames, counted from 1."""
    with _open(source) as container:
        stream = container.streams.video[0]
        rate = float(stream.average_rate or stream.guessed_rate or 0)
        seconds = container.duration / av.time_base if container.duration else 0
    if not 4 <= rate <= 1000:
        raise UnusableWalkError(f"the video has {rate:g} frames a second; gait needs at least 4")
    step = math.ceil(rate / MAX_FPS)
    first = -(-max(span.start - 1, 0) // step) + 1 if span else 1
    return Video(lambda: _frames(source, rate, step, span), rate / step, first, seconds)


def _open(source: Path | bytes) -> Any:
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else str(source.resolve())
        container = av.open(file, "r", container_options=_CONTAINERS, **_LENIENT)
    except av.FFmpegError as error:
        raise UnusableWalkError(
            "the video cannot be opened: it is cut off, damaged or no video; copy it again"
        ) from error
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise UnusableWalkError("the file holds no video that can be decoded; export it as MP4")
    return container


def _frames(
    source: Path | bytes, rate: float, step: int, span: range | None
) -> Iterator[UInt8[np.ndarray, "rows columns 3"]]:
    with _open(source) as container:
        stream = container.streams.video[0]
        shrink, size = av.video.reformatter.VideoReformatter(), None
        for index, frame in enumerate(_steady(container, stream, rate)):
            if span and index + 1 >= span.stop:
                return
            if index % step == 0 and (not span or index + 1 in span):
                size = size or _working_size(frame, float(stream.sample_aspect_ratio or 1))
                image = shrink.reformat(frame, *size, "bgr24", interpolation="AREA").to_ndarray()
                yield np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))


def _working_size(frame: Any, pixel_aspect: float) -> tuple[int, int]:
    sides = frame.width * pixel_aspect, frame.height
    if min(sides) < 32 or max(sides) > MAX_ASPECT * min(sides):
        shape = f"{frame.width}×{frame.height}"
        raise UnusableWalkError(f"frames of {shape} are too small or too narrow")
    scale = min(1, SHORT_SIDE / min(sides))
    return round(sides[0] * scale), round(sides[1] * scale)


def _steady(container: Any, stream: Any, rate: float) -> Iterator[Any]:
    """One frame for each tick. Phones vary their rate, so some are repeated or dropped."""
    ticks, packets, start, reached = 0, 0, None, 0.0
    try:
        for packet in container.demux(stream):
            packets += packet.size > 0
            for frame in packet.decode():
                time = ticks / rate if frame.time is None else frame.time
                start = time if start is None else start
                reached = max(reached, time - start + 1 / rate)
                behind = (time - start) * rate - ticks
                # Timestamps out of order, as in AVI with B-frames, stay within a few ticks.
                missing = 0 if behind < 0 else min(round(behind), round(rate))
                repeats = 1 if abs(behind) < 2.5 else missing
                yield from [frame] * repeats
                ticks += repeats
    except av.FFmpegError as error:
        raise UnusableWalkError(
            f"the video is damaged or cut off after {reached:.1f} s; copy it again"
        ) from error
    declared = stream.frames / rate or (container.duration or 0) / av.time_base - 1
    if not ticks or (reached < 0.97 * declared and packets < 0.97 * declared * rate):
        ending = f"it ends at {reached:.1f} s, before its stated end"
        raise UnusableWalkError(f"the video is cut off: {ending}; copy it again")
