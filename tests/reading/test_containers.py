"""Video files as cameras and editors write them give the frames that a player shows."""

import fractions

import av
import cv2
import numpy as np
import pytest

import gerfjax
from gerfjax.reading.video import open_video
from tests import support

COUNT = 40
# A bar that moves, and a mark in one corner.
FRAMES = np.full((COUNT, 48, 96), 90, np.uint8)
FRAMES[:, :12, :20] = 230
for number in range(COUNT):
    FRAMES[number, 20:, 2 * number : 2 * number + 8] = 20


def write(path, frames=FRAMES, codec="mpeg4", stamps=None, audio=0, form=None, **keys):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25, options={"qmax": "3"} | keys.pop("options", {}))
        context = stream.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.pix_fmt = form or "yuv420p"
        if "matrix" in keys:
            stream.set_display_rotation(**keys.pop("matrix"))
        for name, value in keys.items():
            setattr(context, name, value)
        sound = audio and file.add_stream("aac", 8000, layout="mono")
        for frame, stamp in zip(frames, stamps or range(len(frames)), strict=True):
            picture = av.VideoFrame.from_ndarray(
                frame.copy(), "gray" if frame.ndim == 2 else "rgba"
            )
            picture.pts, picture.time_base = stamp, fractions.Fraction(1, 25)
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
        if sound:
            silence = np.zeros((1, 8000 * audio), np.float32)
            samples = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            samples.sample_rate, samples.pts = 8000, 0
            file.mux([*sound.encode(samples), *sound.encode()])
    return path


def assert_shows(path, expected=FRAMES):
    video = open_video(path)
    found = np.array([frame[..., 1] for frame in video.frames()])
    assert video.fps == pytest.approx(25, abs=0.1) and found.shape == expected.shape
    assert np.abs(found - expected.astype(int)).mean((1, 2)).max() < 4


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *((suffix, "libx264") for suffix in ("mp4", "mkv", "ts", "m2ts", "avi", "flv")),
        *(("mpg", "mpeg2video"), ("wmv", "wmv2"), ("y4m", "rawvideo")),
    ],
)
def test_every_container(tmp_path, suffix, codec):
    assert_shows(write(tmp_path / f"a.{suffix}", codec=codec))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
@pytest.mark.parametrize(
    "keys",
    [
        {"stamps": [*range(20), *range(270, 290)]},
        {"stamps": range(500, 540)},
        {"audio": 6},
    ],
    ids=["a pause", "a late start", "longer audio"],
)
def test_timing_adds_and_loses_nothing(tmp_path, suffix, keys):
    assert_shows(write(tmp_path / f"a.{suffix}", **keys))


def test_joined_transport_streams_whose_time_starts_again(tmp_path):
    part = write(tmp_path / "a.ts", codec="mpeg2video").read_bytes()
    (tmp_path / "a.ts").write_bytes(2 * part)
    assert_shows(tmp_path / "a.ts", np.concatenate([FRAMES, FRAMES]))


def test_an_edit_list_hides_the_start(tmp_path):
    assert_shows(write(tmp_path / "a.mp4", stamps=range(-15, 25)), FRAMES[15:])


def test_dropped_frames_keep_their_time(tmp_path):
    kept = [*range(15), *range(21, COUNT)]
    video = open_video(write(tmp_path / "a.mp4", FRAMES[kept], stamps=kept))
    assert len(list(video.frames())) == COUNT


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("hflip", [False, True])
def test_the_display_matrix(tmp_path, degrees, hflip):
    path = write(tmp_path / "a.mp4", matrix={"degrees": degrees, "hflip": hflip})
    assert_shows(path, np.rot90(FRAMES, degrees // 90, (1, 2))[..., :: -1 if hflip else 1])


def test_a_still_before_the_video_is_passed_over(tmp_path):
    with (
        av.open(str(write(tmp_path / "a.mkv"))) as source,
        av.open(str(tmp_path / "b.mkv"), "w") as file,
    ):
        still = file.add_stream("mjpeg", 25, width=64, height=64, pix_fmt="yuvj420p")
        copy = file.add_stream_from_template(source.streams.video[0])
        file.mux([*still.encode(av.VideoFrame(64, 64, "yuvj420p")), *still.encode()])
        for packet in source.demux():
            if packet.size:
                packet.stream = copy
                file.mux(packet)
    assert_shows(tmp_path / "b.mkv")


def test_one_field_of_interlaced_video_is_used(tmp_path):
    woven = FRAMES.copy()
    woven[:, 1::2] = np.roll(FRAMES, -5, 0)[:, 1::2]
    options = {"x264-params": "interlaced=1:tff=1", "qp": "2"}
    assert_shows(write(tmp_path / "a.ts", woven, "libx264", options=options))


@pytest.mark.parametrize("matrix", [1, 8, 9, 10, 14])
def test_any_colour_matrix(tmp_path, matrix):
    assert_shows(write(tmp_path / "a.mp4", codec="libx264", colorspace=matrix))


@pytest.mark.parametrize("kind", ["white", "labels", "cut-out"])
def test_a_video_of_masks_on_a_treadmill(tmp_path, kind):
    masks = gerfjax.synthetic_walk(1, height=96, noise=0, treadmill=True).masks
    masks = masks[:, : masks.shape[1] // 2 * 2, : masks.shape[2] // 2 * 2]
    parts = np.where(np.arange(masks.shape[1]) < 50, 240, 70).astype(np.uint8)[:, None]
    if kind == "cut-out":
        frames = [np.dstack([np.full((*mask.shape, 3), 120, np.uint8), mask]) for mask in masks]
        path = write(tmp_path / "a.mkv", frames, "ffv1", form="bgra")
    else:
        path = write(tmp_path / "a.mp4", masks if kind == "white" else (masks > 0) * parts)
    found, expected = gerfjax.read_walk(path), gerfjax.read_walk(masks)
    assert np.abs(found.portrait() - expected.portrait()).mean() < 2


def test_inspect_writes_the_masks_as_a_video(tmp_path):
    for subject in range(2):
        support.write_frames(tmp_path / "data" / f"p{subject}" / "w", support.clip(subject).masks)
    found = gerfjax.inspect(tmp_path / "data", video=True, out=tmp_path / "out")
    frames = list(open_video(tmp_path / "out" / "masks" / "1-p0-w.mp4").frames())
    assert len(frames) == found.walks[0][1] and cv2.countNonZero(frames[0][30:, :, 0]) > 1000
    assert "quality,flaw" in (tmp_path / "out" / "walks.csv").read_text()
