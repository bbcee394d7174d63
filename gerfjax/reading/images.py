"""Image files and arrays, however their masks are coded, as clips."""

import itertools
import re
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Shaped

from gerfjax.core.errors import UnusableWalkError, first_few
from gerfjax.core.notes import Note
from gerfjax.core.walk import MAX_FRAMES, Clip, Picture, Pictures, natural_order

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".pbm")
MAX_WALK_BYTES = 4 << 30  # of decoded frames
_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,18})[^0-9]*")
_JPEG, _JPEG_END, _PNG, _PNG_END = b"\xff\xd8", b"\xff\xd9", b"\x89PNG", b"IEND"


def is_image(name: str) -> bool:
    """Whether a file's name ends as an image's does."""
    return name.lower().endswith(SUFFIXES)


def decode(data: bytes) -> np.ndarray:
    """An image file's pixels, as they are stored."""
    import cv2  # here, so that describing a dataset does not need OpenCV

    if not data:
        raise UnusableWalkError("the file is empty")
    # Decoders fill in a JPEG's missing rows, and complain about a PNG's on standard error.
    ending = _PNG_END if data.startswith(_PNG) else _JPEG_END if data.startswith(_JPEG) else b""
    if data.rfind(ending) < 0:
        raise UnusableWalkError("the image is cut off")
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        image = None
    if image is None:
        raise UnusableWalkError("the image is damaged or cut off")
    return image


def read_frames(
    names: Sequence[str], read: Callable[[str], bytes], fps: float, span: range | None = None
) -> Clip:
    """The frames among `names`, in the order of their numbers, or those numbered within `span`."""
    numbered, notes = _number([name for name in names if is_image(name)])
    numbered = {n: name for n, name in numbered.items() if span is None or n in span}
    _check_length(len(numbered))
    numbers = sorted(numbered)
    step = int(np.gcd.reduce(np.diff(numbers))) or 1 if len(numbers) > 2 else 1
    gaps = [f"{a}–{b}" for a, b in itertools.pairwise(numbers) if b - a > step]
    if gaps:
        notes.append(Note("", f"gap in frame numbers between {first_few(gaps)}"))
    if step > 1:
        notes.append(Note("", f"frame numbers step by {step}; taken as consecutive at {fps:g} fps"))
    images, kept, lossy = [], [], False
    for number in numbers:
        try:
            images.append(decode(data := read(numbered[number])))
        except UnusableWalkError as error:
            notes.append(Note(numbered[number], f"frame left out: {error}"))
            continue
        kept.append(number // step)
        lossy |= data.startswith(_JPEG)
        if images[-1].nbytes * len(numbers) > MAX_WALK_BYTES:
            raise UnusableWalkError(
                f"its frames unpack to over {MAX_WALK_BYTES >> 30} GB; split it"
            )
    if not images:
        raise UnusableWalkError(f"none of its {len(numbers)} images can be read; copy them again")
    return Clip(as_masks(images, lossy), fps, np.array(kept), notes=tuple(notes))


def _number(names: list[str]) -> tuple[dict[int, str], list[Note]]:
    """Frames by the last number in their names. Images named unlike the rest are strays."""
    series: dict[str, dict[int, str]] = {}
    for name in sorted(names, key=len):
        if match := _LAST_NUMBER.fullmatch(name.rpartition(".")[0]):
            series.setdefault(match[1].lower(), {}).setdefault(int(match[2]), name)
    frames = max(series.values(), key=len, default={})
    if 2 * len(frames) <= len(names):  # no common numbering: go by the names alone
        return dict(enumerate(sorted(names, key=natural_order))), []
    strays = sorted(set(names) - set(frames.values()))
    return frames, [Note(name, "image left out: not numbered like the frames") for name in strays]


def _check_length(count: int) -> None:
    if not count:
        raise UnusableWalkError("the walk is empty: it has no frames")
    if count > MAX_FRAMES:
        raise UnusableWalkError(f"{count} frames, over the limit of {MAX_FRAMES}; split it")


def array_clip(frames: Shaped[np.ndarray, "frames rows columns ..."], fps: float) -> Clip:
    """A stack of masks, however they are coded, as a clip."""
    if frames.ndim not in (3, 4) or frames.dtype.kind not in "buif" or 0 in frames.shape[1:]:
        found = f"{frames.dtype} {frames.shape}"
        raise UnusableWalkError(f"expected numbers of shape (frames, rows, columns), not {found}")
    _check_length(len(frames))
    return Clip(as_masks(frames), fps)


def as_masks(
    images: Sequence[np.ndarray] | np.ndarray, lossy: bool = False
) -> Sequence[Picture] | Pictures:
    """0 for background and 255 for the body. Soft edges survive in lossless 8-bit masks."""
    if not (isinstance(images, np.ndarray) and images.ndim == 3):
        images = [_one_channel(image) for image in images]
    samples = images[len(images) // 8 :: max(len(images) // 4, 1)]
    peak = max(np.nan_to_num(sample.max()) for sample in samples)
    if lossy or not peak:  # the samples may all be blank, but for a JPEG's ripple
        peak = max(np.nan_to_num(image.max()) for image in images)
    if peak <= 0:
        raise UnusableWalkError("every frame is blank")
    _check_silhouettes(samples, float(peak))
    if peak == 255 and not lossy and all(image.dtype == np.uint8 for image in images):
        return images
    return [(image > peak / 2).view(np.uint8) * np.uint8(255) for image in images]


def _one_channel(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2:
        return image
    brightest = np.maximum.reduce([*np.moveaxis(image[..., :3], -1, 0)])
    return brightest * (image[..., 3] > 0) if image.shape[2] == 4 else brightest


def _check_silhouettes(samples: Sequence[np.ndarray] | np.ndarray, peak: float) -> None:
    pixels = np.concatenate([sample[::5, ::5].ravel() for sample in samples]) / np.float32(peak)
    if np.mean((pixels > 0.12) & (pixels < 0.88)) > 0.25:
        raise UnusableWalkError(
            "these are photographs, where silhouettes are expected; give masks, or the video itself"
        )
    _check_polarity(samples, peak)


def _check_polarity(samples: Sequence[np.ndarray] | np.ndarray, peak: float) -> None:
    sides = np.concatenate([sample[:, side] for sample in samples for side in (0, -1)])
    if np.mean(sides > peak / 2) > 0.6:
        raise UnusableWalkError("the masks are inverted; make the body white on black")


def energy_clip(image: Shaped[np.ndarray, "rows columns ..."]) -> Clip:
    """A ready GEI: 8- or 16-bit, or floats that reach to 1 or to 255."""
    if image.ndim not in (2, 3) or image.dtype.kind not in "buif" or not image.size:
        raise UnusableWalkError(f"expected a GEI of shape (rows, columns), not {image.shape}")
    image = _one_channel(image)
    if not (np.isfinite(peak := float(image.max())) and peak > 0 and image.min() >= 0):
        raise UnusableWalkError("the GEI is blank, negative or not finite")
    full = 1 if peak <= 1 else 255 if peak <= 255 else 65535
    if peak > full:
        raise UnusableWalkError(f"the GEI reaches {peak:g}; scale it to [0, 1]")
    _check_polarity([image], full)
    if np.mean(image[:, [0, -1]] > full / 8) > 0.6:
        raise UnusableWalkError("this is a photograph, where a GEI on black is expected")
    if image.dtype != np.uint8 or full != 255:
        image = np.rint(image * (255 / full)).astype(np.uint8)
    return Clip([image], averaged=True)
