"""Video files as a stream of small frames, as a player would show them."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import Type
from av.video.reformatter import VideoReformatter

from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.walk import Frame, Video
from gerfjax.reading import images
from gerfjax.reading.clock import clock_of, first_stamps, steady

SHORT_SIDE = 240  # pixels. A body half that high still fills a template.
MAX_FPS = 35.0  # faster video is thinned
MAX_ASPECT = 4.0
# Playlists and scripts, which FFmpeg also opens, could name other files or the network.
_CONTAINERS = {
    "format_whitelist": "avi,mov,matroska,mpeg,mpegts,asf,flv,ogg,mxf,dv,yuv4mpegpipe",
    "protocol_whitelist": "file",
}
_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)  # of colour, by FFmpeg's numbers, that its scaler converts
_UNSPECIFIED = 2

# Before version 19, which Python 3.11 cannot have, PyAV stops at a tag that is not UTF-8.
_LENIENT: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_video(source: Path | bytes, span: range | None = None) -> Video:
    """`span` picks frames, counted from 1."""
    with _open(source) as container:
        stream, stamps = _best_stream(container)
        index, (rate, seconds) = stream.index, clock_of(container, stream, stamps)
    step = math.ceil(rate / MAX_FPS)
    first = -(-max(span.start - 1, 0) // step) + 1 if span else 1
    return Video(lambda: _frames(source, index, rate, step, span), rate / step, first, seconds)


def _open(source: Path | bytes) -> Any:
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else str(source.resolve())
        limit = {"max_pixels": str(images.MAX_PIXELS)}  # opening decodes a frame
        return av.open(file, "r", options=limit, container_options=_CONTAINERS, **_LENIENT)
    except av.FFmpegError as error:
        raise UnusableWalkError(
            "the video cannot be opened: it is cut off, damaged or no video; copy it again"
        ) from error


def _best_stream(container: Any) -> tuple[Any, list[int]]:
    """FFmpeg's choice, unless that is a cover or a thumbnail; with its first timestamps."""
    stream: Any = container.streams.best("video") if container.streams.video else None
    stamps = first_stamps(container) if stream is not None else {}
    busiest = max(stamps, key=lambda index: len(stamps[index]), default=None)
    if busiest is not None and 10 * len(stamps[stream.index]) < len(stamps[busiest]):
        stream = container.streams[busiest]
    if stream is None or stream.codec_context is None:
        raise UnusableWalkError("the file holds no video that can be decoded; export it as MP4")
    images.check_size(1, stream.codec_context.width * stream.codec_context.height)
    return stream, stamps[stream.index]


def _frames(
    source: Path | bytes, index: int, rate: float, step: int, span: range | None
) -> Iterator[Frame]:
    with _open(source) as container:
        stream = container.streams[index]
        stream.codec_context.options = {"max_pixels": str(images.MAX_PIXELS)}
        stream.codec_context.thread_type = "AUTO"
        scalers, size, matrix = (VideoReformatter(), VideoReformatter()), None, None
        for tick, frame in enumerate(steady(container, stream, rate)):
            if size is None:
                size = _working_size(frame, float(stream.sample_aspect_ratio or 1))
                matrix = frame.side_data.get(Type.DISPLAYMATRIX)
            if span and tick + 1 >= span.stop:
                return
            if tick % step == 0 and (not span or tick + 1 in span):
                yield np.ascontiguousarray(_displayed(_picture(frame, size, *scalers), matrix))


def _working_size(frame: Any, pixel_aspect: float) -> tuple[int, int]:
    sides = frame.width * pixel_aspect, frame.height
    if min(sides) < 32 or max(sides) > MAX_ASPECT * min(sides):
        shape = f"{frame.width}×{frame.height}"
        raise UnusableWalkError(f"frames of {shape} are too small or too narrow")
    scale = min(1, SHORT_SIDE / min(sides))
    if scale == 1:
        return round(sides[0]), round(sides[1])
    return 2 * round(sides[0] * scale / 2), 2 * round(sides[1] * scale / 2)


def _picture(frame: Any, size: tuple[int, int], shrinker: Any, converter: Any) -> Frame:
    """In RGB. Of a cut-out, that is its alpha channel, as a mask."""
    if frame.colorspace not in _MATRICES:  # the hues come out wrong, but alike in every frame
        frame.colorspace = _UNSPECIFIED
    if frame.interlaced_frame:
        frame = _one_field(frame)
    has_alpha = any(part.is_alpha for part in frame.format.components)
    form = "rgba" if has_alpha else "rgb24"
    if frame.format.name.startswith("yuv") and frame.height >= 2 * size[1]:  # twice as quick
        frame = shrinker.reformat(frame, *size, interpolation="AREA", threads=1)
    picture = converter.reformat(frame, *size, form, interpolation="AREA", threads=1).to_ndarray()
    is_cut_out = has_alpha and picture[..., 3].min() < 128
    return picture[..., [3, 3, 3]] if is_cut_out else picture[..., :3]


def _one_field(frame: Any) -> Any:
    """The odd and the even rows were filmed at two moments, which together would double a limb."""
    graph = Graph()
    shape = {"width": frame.width, "height": frame.height, "format": frame.format}
    source = graph.add_buffer(**shape, time_base=frame.time_base)
    graph.link_nodes(source, graph.add("field"), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull()


def _displayed(picture: Frame, matrix: Any) -> Frame:
    """Turned and mirrored by the display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    if matrix is None:
        return picture
    (a, b), (c, d) = np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2].tolist()
    if abs(b) > abs(a):
        picture, a, d = picture.swapaxes(0, 1), c, b
    return picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
