"""Small synthetic inputs."""

import functools
import io
import subprocess
import sys
import tarfile
import zipfile

import cv2
import numpy as np

import gerfjax

WALKS = ("nm-01", "nm-02", "bg-01", "cl-01")


@functools.cache
def clip(subject, walk="nm-01", noise=0.5):
    return gerfjax.synthetic_walk(subject, walk, height=64, noise=noise)


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


def write_frames(folder, masks, name="{:03d}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, mask in enumerate(masks, 1):
        (folder / name.format(number)).write_bytes(png(mask))
    return folder


def write_tree(root, subjects, walks=WALKS):
    for subject in subjects:
        for number, walk in enumerate(walks, 1):
            write_frames(root / f"{subject + 1:03d}" / f"w{number}", clip(subject, walk).masks)
    return root


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def files_of(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }


def python(*arguments, **keywords):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **keywords
    )


def relative_error(found, expected):
    return np.abs(np.asarray(found) - expected).max() / np.abs(expected).max()


def bvh(frames=60, step=1 / 30, swing=25):
    """A stick figure facing +z, whose left thigh is `swing` degrees forward after half a second."""

    def joint(name, offset, *children):
        head = "ROOT" if name == "Hips" else "JOINT"
        inner = "\n".join(children) or "End Site\n{\nOFFSET 0 0 1\n}"
        return f"{head} {name}\n{{\nOFFSET {offset}\nCHANNELS 2 Zrotation Xrotation\n{inner}\n}}"

    def limb(side, x, names, offsets):
        text = []
        for name, offset in reversed(list(zip(names, [f"{x} 0 0", *offsets], strict=True))):
            text = [joint(side + name, offset, *text)]
        return text[0]

    sides = (("Left", 1), ("Right", -1))
    legs = [
        limb(s, x, ("UpLeg", "Leg", "Foot", "ToeBase"), ("0 -7 0", "0 -7 0", "0 0 2"))
        for s, x in sides
    ]
    arms = [limb(s, 2 * x, ("Arm", "ForeArm", "Hand"), ("0 -5 0", "0 -5 0")) for s, x in sides]
    values = np.zeros((frames, 17, 2))
    values[:, 1, 1] = swing * np.cos(2 * np.pi * (np.arange(frames) - 1) * step)
    values[:, 5, 1] = -values[:, 1, 1]
    rows = "\n".join(" ".join(f"{value:.3f}" for value in row.ravel()) for row in values)
    skeleton = joint("Hips", "0 0 0", *legs, joint("Neck", "0 9 0", joint("Head", "0 3 0"), *arms))
    return f"HIERARCHY\n{skeleton}\nMOTION\nFrames: {frames}\nFrame Time: {step}\n{rows}\n"


ANGLES, NORMAL = (0, 45, 90), ("nm-01", "nm-02", "nm-03")
QUICK = "best:axes=96:dimensions=48"


@functools.cache
def seen_from(subject, walk, view):
    """A small synthetic walker from one angle."""
    return gerfjax.synthetic_walk(subject, walk, view=view, height=64, noise=0.3)


def figures(results, method=None):
    """As text, in which NaN equals NaN."""
    keys = ("probe_set", "probes", "gallery", "rank1", "map", "eer", "z_eer", "rank1_low")
    return str(
        [[one[key] for key in keys] for one in results.records if method in (None, one["method"])]
    )
