"""Masks in any usual form give the same walk, and frames and GEIs are not taken for each other."""

import io
import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest
import scipy.io
from PIL import Image

import gerfjax
from tests import support

MASKS = support.clip(0, noise=0).masks
BODY = MASKS > 0
PARTS = (1 + 7 * np.arange(MASKS.shape[1]) // MASKS.shape[1]).astype(np.uint8)[:, None]
GRAIN = np.random.default_rng(0).integers(0, 6, MASKS.shape, np.uint8)


def frames(stack, name="{:03d}.png", **keys):
    def save(folder):
        for number, frame in enumerate(stack):
            Image.fromarray(frame).save(folder / name.format(number), **keys)
        return folder

    return save


def file(name, write):
    def save(folder):
        write(folder / name)
        return folder / name

    return save


def pages(suffix, **keys):
    first, *rest = map(Image.fromarray, MASKS)
    keys |= {"save_all": True, "append_images": rest, "duration": 40}
    return file(f"a.{suffix}", lambda path: first.save(path, **keys))


def pickled(value, protocol=4):
    return file("a.pkl", lambda path: path.write_bytes(pickle.dumps(value, protocol)))


def beside_photographs(folder):
    frames(255 - 20 * GRAIN, "rgb_{:03d}.jpg")(folder)
    return frames(MASKS, "mask_{:03d}.png")(folder)


def turned(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


FORMS = {
    "cut-out": frames(np.stack([40 * GRAIN] * 3 + [MASKS], -1)),
    "grey and alpha": frames(np.stack([0 * MASKS, MASKS], -1)),
    "body parts": frames(BODY * PARTS),
    "coloured parts": frames(np.stack([BODY * PARTS * 30, BODY * (PARTS % 2) * 99, 0 * MASKS], -1)),
    "soft edges": frames([cv2.GaussianBlur(mask, None, 0.8) for mask in MASKS]),
    "grey background": frames(np.maximum(MASKS, 16)),
    "noisy background": frames(np.maximum(MASKS, GRAIN)),
    "on its side": frames(np.rot90(MASKS, 1, (1, 2)), "{:3d}.jpg", exif=turned(6), quality=95),
    "webp frames": frames(MASKS, "{}.webp"),
    "beside photographs": beside_photographs,
    "tiff": pages("tif"),
    "gif": pages("gif"),
    "webp": pages("webp", lossless=True),
    "npy": file("a.npy", lambda path: np.save(path, BODY)),
    "npy of chances": file("a.npy", lambda path: np.save(path, 0.02 + 0.9 * BODY[:, None])),
    "npz": file("a.npz", lambda path: np.savez(path, masks=MASKS, boxes=np.ones((len(MASKS), 4)))),
    "mat": file("a.mat", lambda path: scipy.io.savemat(path, {"x": np.moveaxis(BODY, 0, 2)})),
    "transposed": pickled(MASKS.transpose(1, 2, 0).copy().transpose(2, 0, 1), 5),
    "protocol 0": pickled(MASKS, 0),
    "a dict": pickled({"fps": np.float64(25), "sils": list(MASKS), "pose": np.ones((50, 17, 3))}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_walk(tmp_path, form):
    found, expected = gerfjax.read_walk(FORMS[form](tmp_path)), gerfjax.read_walk(MASKS)
    assert np.abs(found.portrait() - expected.portrait()).mean() < 1.5
    assert found.period == pytest.approx(expected.period, abs=0.3) and found.fps == 25


@pytest.mark.parametrize(
    "frame",
    [MASKS[20], cv2.GaussianBlur(MASKS[20], None, 2), gerfjax.read_walk(MASKS).frames[20]],
    ids=["raw", "soft", "aligned"],
)
def test_one_frame_is_no_gei(frame):
    with pytest.raises(gerfjax.UnusableWalkError, match="one frame's mask"):
        gerfjax.read_walk(frame)


def test_grey_images_that_could_be_either_need_the_flag(tmp_path, geis):
    for subject in "ab":
        support.write_frames(tmp_path / subject, np.uint8(255 * geis[0][:20]))
    with pytest.raises(gerfjax.GerfjaxError, match="--images=frames or --images=geis"):
        gerfjax.inspect(tmp_path)
    assert len(gerfjax.inspect(tmp_path, images="geis").walks) == 40
    assert len(gerfjax.inspect(tmp_path, images="frames").walks) == 2


def test_geis_that_face_both_ways_are_turned(geis, tmp_path):
    energies, subjects = geis
    mixed = [one[:, ::-1] if at % 3 == 1 else one for at, one in enumerate(energies)]
    found = gerfjax.extract(gerfjax.from_arrays(mixed, subjects), size="64x44")
    np.testing.assert_array_equal(found["templates"], energies)
    model = gerfjax.fit(gerfjax.from_arrays(energies, subjects), method="gei", size="64x44")
    assert gerfjax.verify(model, energies[0], energies[0][:, ::-1]).score > -0.01


def test_an_oversized_image_is_refused_from_its_header(tmp_path):
    data = bytearray(support.png(MASKS[0]))
    data[16:24] = struct.pack(">II", 9000, 9000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(gerfjax.GerfjaxError, match="megapixels"):
        gerfjax.read_walk(tmp_path / "a.png")


def test_an_oversized_array_is_refused_from_its_header(tmp_path):
    header = {"descr": "|u1", "fortran_order": False, "shape": (9000, 9000, 9000)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    (tmp_path / "a.npy").write_bytes(buffer.getvalue())
    with pytest.raises(gerfjax.GerfjaxError, match="over 4 GB"):
        gerfjax.read_walk(tmp_path / "a.npy")


def test_keypoints_are_called_so():
    with pytest.raises(gerfjax.GerfjaxError, match="keypoints"):
        gerfjax.read_walk(np.ones((60, 17, 3)))
