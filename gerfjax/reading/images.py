"""Image files as arrays: upright, page by page, and only if their headers promise a sane size."""

import contextlib
import io
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.walk import MAX_FRAMES

PAGED = (".tif", ".tiff", ".gif", ".webp", ".apng")  # which often hold a whole walk
SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".pbm", ".ppm", *PAGED)
MAX_PIXELS = 50_000_000  # in one frame; 8K has 33 million
MAX_WALK_BYTES = 4 << 30  # of decoded frames
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM")  # some others run programs
_NUMERIC = ("L", "I", "F", "RGB", "RGBA", "I;16", "I;16B")  # modes that NumPy takes as they are
_PLAIN_PNG = re.compile(rb"\x89PNG.{8}IHDR(?P<size>\0.{3}\0.{3})\x08\0{4}", re.DOTALL)  # 8-bit grey
_PLAIN_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"tIME", b"pHYs", b"gAMA"}
_ORIENTATION = 274  # the EXIF tag


class Pages(NamedTuple):
    """The pictures in one file, each (rows, columns) or with colours and any alpha last."""

    pictures: list[np.ndarray]
    is_lossy: bool
    fps: float | None  # if it is an animation that says


def is_image(name: str) -> bool:
    """Whether a file's name ends as an image's does."""
    return name.lower().endswith(SUFFIXES)


def check_size(frames: int, pixels: int, bytes_per_pixel: int = 1) -> None:
    """Stops at a walk that is empty or past the limits."""
    if not frames:
        raise UnusableWalkError("the walk is empty: it has no frames")
    if frames > MAX_FRAMES:
        raise UnusableWalkError(f"{frames} frames, over the limit of {MAX_FRAMES}; split it")
    if pixels > MAX_PIXELS:
        raise _too_large()
    if frames * pixels * bytes_per_pixel > MAX_WALK_BYTES:
        raise UnusableWalkError(f"its frames unpack to over {MAX_WALK_BYTES >> 30} GB; split it")


def _too_large() -> UnusableWalkError:
    return UnusableWalkError(f"over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down")


def decode(data: bytes, most: int | None = None) -> Pages:
    """A file's pictures, or the first `most` of them."""
    if (picture := _plain_png(data)) is not None:
        return Pages([picture], False, None)
    with _opened(data) as image:
        # A phone's JPEG may hold a preview or a depth map as a second picture.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        count = min(count, most or count)
        pictures, durations = [], []
        for page in range(count):
            image.seek(page)
            check_size(count, image.width * image.height, len(image.getbands()))
            pictures.append(_pixels(image))
            durations.append(image.info.get("duration") or 0)
        is_lossy = image.format in ("JPEG", "MPO") or image.info.get("compression") == "jpeg"
        is_lossy |= image.format == "WEBP" and b"VP8 " in data[:4096]
    milliseconds = sorted(durations)[count // 2]
    return Pages(pictures, is_lossy, 1000 / milliseconds if 15 <= milliseconds <= 250 else None)


def _plain_png(data: bytes) -> np.ndarray | None:
    """The usual mask, straight from Pillow's decoder. None for any other file, or a damaged one.

    `Image.open` takes a third longer.
    """
    if not (plain := _PLAIN_PNG.match(data)):
        return None
    width, height = struct.unpack(">II", plain["size"])
    check_size(1, width * height)
    try:
        return np.asarray(Image.frombytes("L", (width, height), _packed_rows(data), "zip", "L"))
    except (ValueError, struct.error):
        return None


def _packed_rows(data: bytes) -> bytes:
    """A PNG's compressed pixels, if every chunk is sound and none changes what they show."""
    at, parts, kind = 8, [], b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, at)
        (checksum,) = struct.unpack_from(">I", data, at + 8 + length)
        content = data[at + 8 : at + 8 + length]
        if kind not in _PLAIN_CHUNKS or zlib.crc32(content, zlib.crc32(kind)) != checksum:
            raise ValueError(kind)
        if kind == b"IDAT":
            parts.append(content)
        at += 12 + length
    return b"".join(parts)


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    if not data:
        raise UnusableWalkError("the file is empty")
    try:
        yield Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnusableWalkError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Exception as error:  # each decoder has its own
        cause = "cut off" if "truncated" in str(error).lower() else "damaged or cut off"
        raise UnusableWalkError(f"the image is {cause}") from error


def _pixels(image: Any) -> np.ndarray:
    if image.getexif().get(_ORIENTATION, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in _NUMERIC or (image.mode in ("L", "RGB") and image.has_transparency_data):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)
