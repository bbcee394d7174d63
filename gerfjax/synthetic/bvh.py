"""Motion capture in the BVH format, seen from the side as a `Motion`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gerfjax.core.errors import GerfjaxError, require
from gerfjax.reading import text, tree
from gerfjax.synthetic.motion import Motion

MAX_JOINTS = 500
MAX_SECONDS = 20.0  # of a file that drive a walker

# Each bone's two joints, in the order of `BONES`, under the names that CMU and Mixamo use.
_LIMBS = [("upleg", "leg"), ("leg", "foot"), ("foot", "toebase")]
_LIMBS += [("arm", "forearm"), ("forearm", "hand")]
_ENDS = [("hips", "neck"), ("neck", "head")] + [
    (side + start, side + end) for side in ("left", "right") for start, end in _LIMBS
]


class _Joint(NamedTuple):
    name: str
    parent: int
    offset: list[float]
    channels: list[str]


def read_motions(path: Path, fps: float = 25.0) -> dict[str, Motion]:
    """The motion of a .bvh file, or of each one in a folder or archive, by its name."""
    if path.suffix.lower() == ".bvh":
        return {path.stem: parse_bvh(text.read_bytes(path), str(path), fps)}
    motions = {
        name[:-4]: parse_bvh(folder.read(name), f"{folder.where}/{name}", fps)
        for folder in tree.folders(path)
        for name in sorted(folder.names)
        if name.lower().endswith(".bvh")
    }
    require(motions, f"{path} holds no .bvh file. Check the path.")
    return motions


def parse_bvh(data: bytes, where: str, fps: float = 25.0) -> Motion:
    """Y is up. The first frame is dropped, since it is often a T-pose."""
    head, _, tail = text.decode(data, where).lower().partition("\nmotion")
    try:
        joints = _hierarchy(head.split())
        _, count, _, _, step, *numbers = tail.split()
        values = np.array(numbers, float).reshape(int(count), sum(len(j.channels) for j in joints))
        seconds = min((len(values) - 2) * float(step), MAX_SECONDS)
        if not (np.abs(values).max() < 1e9 and seconds >= 0.5):
            raise ValueError("it needs half a second of finite values")
    except (ValueError, IndexError, StopIteration) as error:
        raise GerfjaxError(
            f"{where} is not a whole BVH file ({error}). Export it again."
        ) from error
    frames = 1 + np.rint(np.arange(0, seconds, 1 / fps) / float(step)).astype(int)
    places = _positions(joints, values[frames])
    missing = sorted({name for ends in _ENDS for name in ends} - places.keys())
    require(not missing, f"{where} lacks the joints {', '.join(missing)}. Use CMU's joint names.")
    places["neck"] = (places["leftarm"] + places["rightarm"]) / 2  # skeletons differ on where it is
    places["hips"] = (places["leftupleg"] + places["rightupleg"]) / 2
    forward = np.cross((places["leftupleg"] - places["rightupleg"]).mean(0), [0, 1, 0])
    bones = np.stack([places[end] - places[start] for start, end in _ENDS], 1)
    lengths = np.linalg.norm(bones, axis=2)
    require(
        lengths.min() > 0 and forward.any(), f"{where} has a bone of no length. Check its offsets."
    )
    return Motion((bones @ (forward / np.linalg.norm(forward)) + 1j * bones[..., 1]) / lengths, fps)


def _hierarchy(words: list[str]) -> list[_Joint]:
    joints: list[_Joint] = []
    stack, tokens = [-1], iter(words)
    for word in tokens:
        if word in ("root", "joint", "end"):
            joints.append(_Joint(next(tokens).rpartition(":")[2], stack[-1], [0.0] * 3, []))
            if len(joints) > MAX_JOINTS:
                raise ValueError(f"over {MAX_JOINTS} joints")
        elif word == "{":
            stack.append(len(joints) - 1)
        elif word == "}":
            stack.pop()
        elif word == "offset":
            joints[-1].offset[:] = [float(next(tokens)) for _ in range(3)]
            if not np.abs(joints[-1].offset).max() < 1e9:
                raise ValueError("an offset is not finite")
        elif word == "channels":
            joints[-1].channels.extend([next(tokens) for _ in range(int(next(tokens)))])
    return joints


def _positions(
    joints: list[_Joint], values: Float[np.ndarray, "frames channels"]
) -> dict[str, Float[np.ndarray, "frames 3"]]:
    """Relative to the root: the walker's advance is worked out from its own feet."""
    columns = iter(values.T)
    turns = {-1: Rotation.identity(len(values))}
    places = {-1: np.zeros((len(values), 3))}
    for index, joint in enumerate(joints):
        turn = turns[joint.parent]
        places[index] = places[joint.parent] + turn.apply(joint.offset)
        for channel, column in zip(joint.channels, columns, strict=False):
            if channel in ("xrotation", "yrotation", "zrotation"):
                turn = turn * Rotation.from_euler(channel[0], column[:, None], degrees=True)
        turns[index] = turn
    return {joint.name: places[index] for index, joint in enumerate(joints)}
