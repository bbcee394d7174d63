"""A walk's frames in one array: in memory, or in a NumPy, MATLAB or pickle file."""

import io
import math
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib import format as npy

from gerfjax.core.errors import GerfjaxError, UnusableWalkError, first_few
from gerfjax.core.walk import Clip
from gerfjax.reading import images, modalities, pickles
from gerfjax.reading.energies import energy_clip
from gerfjax.reading.frames import within
from gerfjax.reading.masks import as_masks

SUFFIXES = (".pkl", ".pickle", ".npy", ".npz", ".mat")
SMALLEST_SIDE = 8  # pixels. Under that, an array lists points.
Stack = np.ndarray | Sequence[np.ndarray]


def read_stack(name: str, data: bytes, fps: float, span: range | None) -> Clip:
    """The masks or the GEI in a file, which may hold other things too."""
    suffix = name.lower().rpartition(".")[2]
    try:
        arrays = {"npy": _npy, "npz": _npz, "mat": _mat}.get(suffix, pickles.load_arrays)(data)
    except GerfjaxError:
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        cause = f"not a whole .{suffix} file of numeric arrays"
        raise UnusableWalkError(f"{cause}; copy or make it again") from error
    return array_clip(_masks_among(arrays), fps, span, time_is_last=suffix == "mat")


def array_clip(
    frames: Stack, fps: float, span: range | None = None, time_is_last: bool = False
) -> Clip:
    """A stack of masks, however they are coded, or one GEI."""
    if isinstance(frames, np.ndarray):
        frames = frames.squeeze() if frames.ndim > 3 and frames.size else frames
        if (
            frames.ndim == 2
            and min(frames.shape) >= SMALLEST_SIDE
            and max(frames.shape) < 3 * min(frames.shape)
        ):
            return energy_clip(frames)
        frames = _time_first(frames, time_is_last)
    frames = within(frames, span)
    images.check_size(len(frames), 1)
    for frame in frames[:1] if isinstance(frames, np.ndarray) else frames:
        if not _is_picture(frame):
            raise _no_masks(frames)
    return Clip(as_masks(frames), fps)


def _is_picture(array: np.ndarray) -> bool:
    has_colours = array.ndim == 3 and 0 < array.shape[2] <= 4
    is_flat = array.dtype.kind in "buif" and (array.ndim == 2 or has_colours)
    return is_flat and min(array.shape[:2]) >= SMALLEST_SIDE


def _no_masks(frames: Stack) -> UnusableWalkError:
    shape = frames.shape if isinstance(frames, np.ndarray) else (len(frames), *frames[0].shape)
    guess = ", which looks like pose keypoints" * (len(shape) == 3 and shape[2] in (2, 3, 4))
    return UnusableWalkError(
        f"expected numbers of shape (frames, rows, columns), not {shape}{guess}; give the masks"
    )


def _time_first(stack: np.ndarray, time_is_last: bool) -> np.ndarray:
    """The file's own order, unless only the other one shows upright bodies."""
    if stack.ndim not in (3, 4) or stack.dtype.kind not in "buif" or 0 in stack.shape[1:]:
        raise _no_masks(stack)
    if stack.ndim == 4:
        if stack.shape[2] <= 4 < stack.shape[3]:  # as MATLAB keeps video
            return np.moveaxis(stack, 3, 0)
        return np.moveaxis(stack, 1, 3) if stack.shape[1] <= 4 < stack.shape[3] else stack
    usual, other = (stack, np.moveaxis(stack, 2, 0))[:: -1 if time_is_last else 1]
    if len(usual) and not _shows_bodies(usual) and _shows_bodies(other):
        usual = other
    return np.ascontiguousarray(usual)


def _shows_bodies(frames: np.ndarray) -> bool:
    """Whether a frame in the middle holds a solid, upright shape with room beside it."""
    if min(frames.shape[1:]) < SMALLEST_SIDE:
        return False
    for share in (0.5, 0.35, 0.65):
        frame = frames[int(share * len(frames))]
        body = frame > frame.min()
        height, width = np.count_nonzero(body.any(1)), np.count_nonzero(body.any(0))
        is_solid = np.count_nonzero(body) > 0.2 * height * width
        if is_solid and width < min(height, 0.95 * frame.shape[1]):
            return True
    return False


def _masks_among(arrays: dict[str, Stack]) -> Stack:
    def is_stack(one: Stack) -> bool:
        shape = one.shape if isinstance(one, np.ndarray) else (len(one), *one[0].shape)
        return len(shape) > 2 and sum(side >= SMALLEST_SIDE for side in shape) >= 3

    stacks = [name for name, one in arrays.items() if is_stack(one)]
    flat = [
        name for name, one in arrays.items() if isinstance(one, np.ndarray) and _is_picture(one)
    ]
    names = modalities.masks_among(stacks or flat or [*arrays])
    if len(names) != 1:
        found = f"the arrays {first_few(names)}" if names else "no numeric array"
        raise UnusableWalkError(f"it holds {found}; save one walk in it, under the name 'masks'")
    return arrays[names[0]]


def _read_npy(file: Any) -> np.ndarray:
    """NumPy would allocate whatever the header says, so that is checked first."""
    is_old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
    images.check_size(1, 1, math.prod(shape) * dtype.itemsize)
    file.seek(0)
    if dtype.hasobject:  # which is a pickle inside
        raise UnusableWalkError("it holds Python objects; save the frames as one numeric array")
    return npy.read_array(file, allow_pickle=False)


def _npy(data: bytes) -> dict[str, Stack]:
    return {"": _read_npy(io.BytesIO(data))}


def _npz(data: bytes) -> dict[str, Stack]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        images.check_size(1, 1, sum(member.file_size for member in archive.infolist()))
        return {
            name.removesuffix(".npy"): _read_npy(archive.open(name)) for name in archive.namelist()
        }


def _mat(data: bytes) -> dict[str, Stack]:
    import scipy.io  # slow to import

    if data.startswith(b"MATLAB 7.3"):
        raise UnusableWalkError("MATLAB's -v7.3 files are not read; save it with -v7")
    for _, shape, _ in scipy.io.whosmat(io.BytesIO(data)):
        images.check_size(1, 1, math.prod(shape))
    return pickles.named_arrays(scipy.io.loadmat(io.BytesIO(data), simplify_cells=True))
