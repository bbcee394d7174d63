import shutil

import numpy as np
import pytest
from PIL import Image

import gerfjax
from tests import support


def with_palette(mask):
    image = Image.fromarray(mask // 255)
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def in_colour(*channels):
    return lambda mask: Image.fromarray(
        np.dstack([mask // 255 * np.uint8(value) for value in channels])
    )


CODINGS = {
    "zero_one": ("{:03d}.png", lambda mask: Image.fromarray(mask // 255)),
    "one_bit": ("{:03d}.png", lambda mask: Image.fromarray(mask > 0)),
    "sixteen_bit": ("{:03d}.png", lambda mask: Image.fromarray(mask.astype(np.uint16) * 257)),
    "sixteen_bit_ones": ("{:03d}.png", lambda mask: Image.fromarray(mask.astype(np.uint16) // 255)),
    "palette": ("{:03d}.png", with_palette),
    "rgb": ("{:03d}.png", in_colour(255, 255, 255)),
    "green": ("{:03d}.png", in_colour(0, 200, 0)),
    "transparent": ("{:03d}.png", in_colour(255, 255, 255, 255)),
    "jpeg": ("{:03d}.jpg", Image.fromarray),
    "bmp": ("{:03d}.bmp", Image.fromarray),
    "tiff": ("{:03d}.tiff", Image.fromarray),
    "upper_case": ("FRAME_{:03d}.PNG", Image.fromarray),
    "unpadded": ("{}.png", Image.fromarray),
    "suffix_after_number": ("cam2_{}_mask.png", Image.fromarray),
    "mirrored": ("{:03d}.png", lambda mask: Image.fromarray(mask[:, ::-1])),
    "larger_frame": ("{:03d}.png", lambda mask: Image.fromarray(np.pad(mask, ((7, 30), (50, 3))))),
}
MASKS = support.clip(0, noise=0).masks


def extract(root):
    found = gerfjax.extract(root)
    return found["templates"], "\n".join(found["notes"])


@pytest.fixture
def walk(tmp_path):
    support.write_frames(tmp_path / "b" / "1", support.clip(1).masks)
    return support.write_frames(tmp_path / "a" / "1", MASKS)


@pytest.mark.parametrize("coding", CODINGS)
def test_every_coding_gives_the_clean_result(walk, tmp_path, coding):
    clean, _ = extract(tmp_path)
    shutil.rmtree(walk)
    walk.mkdir()
    name, convert = CODINGS[coding]
    for number, mask in enumerate(MASKS, 1):
        convert(mask).save(walk / name.format(number))
    found, notes = extract(tmp_path)
    np.testing.assert_allclose(found, clean, atol=1.1 / 255 if coding == "mirrored" else 0)
    assert not notes


def test_clutter_wrappers_odd_paths_and_blank_ends_change_nothing(walk, tmp_path, tmp_path_factory):
    clean, _ = extract(tmp_path)
    root = tmp_path_factory.mktemp("odd") / "données de marche" / "歩行"
    blank = [np.zeros_like(MASKS[0])] * 9
    folder = support.write_frames(root / "Zoë B" / "take 1", [*blank, *MASKS, *blank])
    shutil.copytree(tmp_path / "b", root / "zz")
    for name in (".DS_Store", "Thumbs.db", "notes.txt", "._001.png"):
        (folder / name).write_bytes(b"junk")
    support.write_frames(root.parent / "__MACOSX" / "a" / "1", MASKS[:2])
    (root / "README.md").write_text("hello")
    found = gerfjax.extract(root.parent.parent)
    np.testing.assert_array_equal(found["templates"], clean)
    assert found["subjects"].tolist() == ["Zoë B", "zz"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b""), "020.png: frame left out: the file is empty"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:100]),
            "020.png: frame left out: the image is cut off",
        ),
        (lambda path: path.unlink(), "gap in frame numbers between 19–21"),
        (
            lambda path: shutil.copy(path, path.with_name("preview.png")),
            "preview.png: image left out",
        ),
    ],
)
def test_a_bad_frame_is_named(walk, tmp_path, damage, message):
    damage(walk / "020.png")
    found, notes = extract(tmp_path)
    assert len(found) == 2 and message in notes


def test_a_cut_off_jpeg_is_named(walk, tmp_path):
    (walk / "020.png").unlink()
    Image.fromarray(MASKS[19]).save(walk / "020.jpg")
    (walk / "020.jpg").write_bytes((walk / "020.jpg").read_bytes()[:-200])
    assert "020.jpg: frame left out: the image is cut off" in extract(tmp_path)[1]


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([], "the walk is empty"),
        (255 - MASKS, "inverted"),
        (0 * MASKS, "every frame is blank"),
        (np.random.default_rng(0).integers(0, 255, (30, 60, 80, 3), np.uint8), "photographs"),
    ],
)
def test_a_bad_walk_is_named_and_left_out(walk, tmp_path, frames, message):
    support.write_frames(tmp_path / "a" / "2", frames)
    found, notes = extract(tmp_path)
    assert len(found) == 2 and "a/2: walk left out" in notes and message in notes


@pytest.mark.parametrize("name", ["{}/{}.png", "{}_{}.png", "{}/{}/gei.png"])
def test_a_folder_of_geis(geis, tmp_path, name):
    for index, (energy, subject) in enumerate(zip(*geis, strict=True)):
        path = tmp_path / name.format(f"{subject:02d}", f"w{index % 4}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(support.png(np.rint(255 * energy).astype(np.uint8)))
    found = gerfjax.extract(tmp_path, size="64x44")
    np.testing.assert_array_equal(found["templates"], geis[0])
    assert found["subjects"].astype(int).tolist() == geis[1].tolist()


def test_an_ambiguous_tree_asks_for_a_pattern(tmp_path):
    for path in ("a/monday/left", "b/friday/right"):
        support.write_frames(tmp_path / path, MASKS)
    with pytest.raises(gerfjax.GerfjaxError, match="--pattern"):
        gerfjax.extract(tmp_path)
    found = gerfjax.extract(tmp_path, pattern="(?P<subject>[^/]+)/(?P<walk>[^/]+/[^/]+)")
    assert found["walks"].tolist() == ["monday/left", "friday/right"]
