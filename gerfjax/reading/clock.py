"""A video stream's frames at a steady rate, by its timestamps, and whether the file is whole."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
import numpy as np

from gerfjax.core.errors import UnusableWalkError

PACKETS = 600  # that the rate is measured on
LONGEST_HOLD = 0.5  # seconds. A longer step in time, or one back, is a pause or a reset.
JITTER = 1.5  # ticks by which frames may come early or late, before one is repeated or dropped
NO_STATED_LENGTH = ("mpeg", "mpegts", "ogg", "dv", "yuv4mpegpipe")  # FFmpeg only estimates theirs


class Clock(NamedTuple):
    """How a stream keeps time."""

    rate: float  # frames a second
    seconds: float  # 0 if unknown


def first_stamps(container: Any) -> dict[int, list[int]]:
    """The timestamps at the start of each video stream, by its index."""
    stamps: dict[int, list[int]] = {stream.index: [] for stream in container.streams.video}
    with contextlib.suppress(av.FFmpegError):  # decoding reports it, with the time
        for packet in itertools.islice(container.demux(container.streams.video), PACKETS):
            if (stamp := _stamp(packet)) is not None:
                stamps[packet.stream.index].append(stamp)
    return stamps


def _stamp(packet: Any) -> int | None:
    return packet.dts if packet.pts is None else packet.pts


def clock_of(container: Any, stream: Any, stamps: list[int]) -> Clock:
    """The rate at which most frames come. The header's average would count a pause too."""
    rate = float(stream.guessed_rate or stream.average_rate or 0)
    steps = np.diff(np.unique(stamps)) * float(stream.time_base)
    if len(steps) > 4:
        usual = np.sort(steps)[len(steps) // 2]
        measured = 1 / steps[np.abs(steps - usual) < usual / 2].mean()
        rate = rate if abs(measured - rate) < 0.03 * rate else float(measured)
    if not 4 <= rate <= 1000:
        raise UnusableWalkError(f"the video has {rate:g} frames a second; gait needs at least 4")
    seconds = float(stream.duration * stream.time_base) if stream.duration else 0.0
    return Clock(rate, seconds or (container.duration or 0) / av.time_base)


def steady(container: Any, stream: Any, rate: float) -> Iterator[Any]:
    """One frame for each tick. Phones vary their rate, so some are repeated or dropped."""
    behind, last = 0.0, None
    for number, frame in enumerate(_decoded(container, stream, rate)):
        # AVI keeps only the order of decoding, and may pad its first frame to wait for the audio.
        stamp = frame.dts if container.format.name == "avi" else frame.pts
        step = float((stamp - last) * stream.time_base) if None not in (stamp, last) else 0
        is_break = number < 2 or not 0 < step <= max(LONGEST_HOLD, 2 * JITTER / rate)
        behind += 0 if is_break else step * rate - 1
        repeats = 1 if abs(behind) < JITTER else max(round(behind) + 1, 0)
        yield from [frame] * repeats
        behind, last = behind + 1 - repeats, stamp


def _decoded(container: Any, stream: Any, rate: float) -> Iterator[Any]:
    """Every frame. Other streams count only toward the file's length, since audio may go on."""
    frames, packets, ends = 0, 0, dict.fromkeys([stream.index], 0.0)
    try:
        for packet in container.demux():
            if (stamp := _stamp(packet)) is not None:
                end = float((stamp + (packet.duration or 0)) * packet.time_base)
                ends[packet.stream.index] = max(ends.get(packet.stream.index, 0), end)
            if packet.stream.index == stream.index:
                packets += packet.size > 0
                for frame in _frames_in(packet, has_started=frames > 0):
                    frames += 1
                    yield frame
    except av.FFmpegError as error:
        cause = f"the video is damaged or cut off after {frames / rate:.1f} s"
        raise UnusableWalkError(f"{cause}; copy it again") from error
    if not frames or _stops_early(container, stream, packets, ends, rate):
        ending = f"it ends at {frames / rate:.1f} s, before its stated end"
        raise UnusableWalkError(f"the video is cut off: {ending}; copy it again")


def _frames_in(packet: Any, has_started: bool) -> list[Any]:
    """A recording that starts between two key frames has nothing to show until the next."""
    try:
        return packet.decode()
    except av.InvalidDataError:
        if has_started:
            raise
        return []


def _stops_early(
    container: Any, stream: Any, packets: int, ends: dict[int, float], rate: float
) -> bool:
    """By the stream's own length where the container has one, and else by the longest stream's."""
    if container.format.name in NO_STATED_LENGTH or 0 < stream.frames <= packets:
        return False
    if stream.frames and container.format.name == "avi":  # which counts ticks, even empty ones
        reached, stated = ends[stream.index], float(stream.frames * stream.time_base)
    elif stream.frames and stream.duration:
        reached = ends[stream.index] - float((stream.start_time or 0) * stream.time_base)
        stated = float(stream.duration * stream.time_base)
    else:
        reached, stated = max(ends.values()), (container.duration or 0) / av.time_base
    return reached < 0.97 * stated - max(0.2, 3 / rate)
