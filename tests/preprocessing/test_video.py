import itertools
import sys
import zipfile
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import gerfjax
from gerfjax.core.walk import Video
from gerfjax.features.energy import gei
from gerfjax.preprocessing import passes
from gerfjax.preprocessing.background import median
from gerfjax.preprocessing.segmentation import segmented_frames
from gerfjax.reading.video import open_video
from gerfjax.synthetic.film import encode, scene_frames
from tests import scenes

FRAMES = list(itertools.islice(scene_frames(1), 130))


def filmed(tmp_path, frames, name="walk.mp4", **keywords):
    encode(tmp_path / name, frames, **keywords)
    return tmp_path / name


def test_passes_in_both_directions_match_the_true_masks_despite_the_shadow(tmp_path):
    walk = gerfjax.read_walk(filmed(tmp_path, FRAMES))
    truth = gerfjax.align(gerfjax.synthetic_walk(1, height=108, noise=0))
    assert len(walk.runs) == 2
    assert walk.period == pytest.approx(truth.period, abs=0.5)
    assert np.minimum(gei(walk), gei(truth)).sum() / np.maximum(gei(walk), gei(truth)).sum() > 0.88


def test_rotation_tag_and_frame_rate_are_honoured(tmp_path):
    upright = gerfjax.read_walk(filmed(tmp_path, FRAMES))
    sideways = [np.rot90(frame) for frame in FRAMES for _ in range(2)]
    turned = gerfjax.read_walk(filmed(tmp_path, sideways, "phone.mov", fps=50, rotation=-90))
    assert turned.period / turned.fps == pytest.approx(upright.period / upright.fps, abs=0.02)
    assert np.abs(gei(turned) - gei(upright)).mean() < 0.01


def test_a_video_of_masks_and_a_span_of_a_manifest(tmp_path):
    masks = gerfjax.synthetic_walk(1, noise=0).masks
    walk = gerfjax.read_walk(filmed(tmp_path, masks, "masks.mp4"))
    assert np.abs(gei(walk) - gei(gerfjax.read_walk(masks))).mean() < 0.03
    filmed(tmp_path, FRAMES)
    (tmp_path / "m.csv").write_text("path,subject,first,last\nwalk.mp4,a,1,60\nwalk.mp4,a,,\n")
    counts = sorted(frames for _, frames, _ in gerfjax.inspect(tmp_path / "m.csv").walks)
    assert 40 < counts[0] <= 60 < counts[1]


def test_a_long_video_keeps_a_bounded_share_and_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(passes, "MOST_FRAMES", 150)
    walk = gerfjax.read_walk(filmed(tmp_path, itertools.islice(scene_frames(1), 300)))
    assert len(walk.frames) <= 150 and "passes is used" in caplog.text


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([FRAMES[60 + 5]] * 50, "nobody walks"),
        ([np.minimum(frame, frame[:, ::-1]) for frame in FRAMES[:50]], "two people"),
    ],
)
def test_a_scene_that_cannot_be_used_says_why(tmp_path, frames, message):
    with pytest.raises(gerfjax.GerfjaxError, match=f"walk.mp4: .*{message}"):
        gerfjax.read_walk(filmed(tmp_path, frames))


@pytest.mark.parametrize("name", ["walk.mp4", "walk.avi", "walk.mkv"])
def test_a_cut_off_video_says_so(tmp_path, name):
    path = filmed(tmp_path, FRAMES, name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(gerfjax.GerfjaxError, match="cut off"):
        gerfjax.read_walk(path)


def test_a_playlist_is_not_followed(tmp_path):
    filmed(tmp_path, FRAMES[:5])
    (tmp_path / "list.avi").write_text("ffconcat version 1.0\nfile walk.mp4\n")
    with av.open(str(tmp_path / "list.avi")) as container:
        assert container.streams.video
    with pytest.raises(gerfjax.GerfjaxError, match="cannot be opened"):
        gerfjax.read_walk(tmp_path / "list.avi")


def test_the_quick_median_is_the_median_of_the_samples_that_count():
    rng = np.random.default_rng(0)
    samples = rng.integers(0, 256, (19, 5, 6, 3), np.uint8)
    counts = rng.permuted(np.broadcast_to(np.arange(19)[:, None, None] < 11, (19, 5, 6)), axis=0)
    expected = np.nanmedian(np.where(counts[..., None], samples, np.nan), axis=0)
    np.testing.assert_array_equal(median(samples, counts)[0], expected)


@pytest.mark.parametrize("name", scenes.SCENES)
def test_scenes_give_their_true_masks_and_a_walk(name):
    frames, truth = scenes.SCENES[name]()
    found = list(segmented_frames(scenes.as_video(frames)))
    assert scenes.overlap(found, truth) > 0.88
    masks = [one.mask if one else 0 * frames[0] for one in found]
    walk = passes.video_walk(scenes.as_video(frames, lambda frames, fps: masks))
    assert not walk.flaw and walk.period == pytest.approx(28, abs=1)


def in_turn(*people):
    parts = [scenes.painted(scenes.bodies(s, walk=w), shade=c, rest=8)[0] for s, w, c in people]
    return passes.video_walk(scenes.as_video(np.concatenate(parts)))


@pytest.mark.parametrize("second", [(1, "nm-02", 110), (8, "nm-01", 40)], ids=["clothes", "build"])
def test_two_people_in_turn_are_not_averaged(second):
    first = 1, "nm-01", 40
    with pytest.raises(gerfjax.UnusableWalkError, match="as two people would"):
        in_turn(first, second)
    walk = in_turn(first, second, (1, "nm-02", 40))
    assert len(walk.runs) == 2 and "left out" in walk.notes[-1].what


def test_a_walker_whose_legs_match_the_floor_is_refused():
    trunks = scenes.bodies() & (np.arange(180)[:, None] < 105)
    walk = passes.video_walk(scenes.as_video(scenes.painted(trunks)[0]))
    assert "legs are missing" in walk.flaw


def test_a_segmenter_of_ones_own(tmp_path, scratch_registry, run):
    @gerfjax.register_segmenter("dark")
    def dark(frames, fps, *, level=10):
        return (frame.max(2) < level for frame in frames)

    path = filmed(tmp_path, scenes.painted(scenes.bodies())[0])
    assert "nobody walks" in run("enroll", "--subject=a", "--segmenter=dark", path)[2]
    assert run("enroll", "--subject=a", "--segmenter=dark:level=99", path)[0] == 0
    assert "nobody walks" in run("identify", "--segmenter=dark", path)[2]
    assert "Did you mean 'dark'" in run("identify", "--segmenter=drak", path)[2]
    with pytest.raises(gerfjax.GerfjaxError, match="a mask for each frame"):
        gerfjax.read_walk(path, segmenter=lambda frames, fps: [next(frames)[..., 0]])


def test_the_pose_model_follows_a_walker_whom_the_camera_follows(real_data):
    model = Path(sys.prefix) / "pose_landmark_full.tflite"
    if not model.is_file():
        pytest.skip("`make test` fetches the model")
    with zipfile.ZipFile(real_data / "weizmann-ido.zip") as files:
        frames = list(open_video(files.read("ido_walk.avi")).frames())
        names = sorted(name for name in files.namelist() if name.endswith(".png"))
        truth = [cv2.imdecode(np.frombuffer(files.read(n), np.uint8), 0) > 0 for n in names]
    shifts = [90 - round(np.nonzero(mask)[1].mean()) for mask in truth]
    frames, truth = (
        [np.roll(*pair, 1) for pair in zip(s, shifts, strict=True)] for s in (frames, truth)
    )
    video = Video(lambda: iter(frames), 25.0, 1, 2.0, f"pose:model='{model}'")
    assert scenes.overlap(list(segmented_frames(video)), truth) > 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Name the model"),
        (":model=no.tflite", "no such file"),
        (":model=walk.mp4", "is not Med"),
    ],
)
def test_the_pose_segmenter_says_what_it_needs(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gerfjax.GerfjaxError, match=message):
        gerfjax.read_walk(filmed(tmp_path, FRAMES[:5]), segmenter=f"pose{options}")
