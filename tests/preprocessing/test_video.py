import itertools

import av
import numpy as np
import pytest

import gerfjax
from gerfjax.features.energy import gei
from gerfjax.preprocessing import passes
from gerfjax.preprocessing.background import _median
from gerfjax.preprocessing.graph_cut import UNITS, graph_cut
from gerfjax.synthetic.film import encode, scene_frames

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
        (
            [np.roll(frame, 3 * number, 1) for number, frame in enumerate(FRAMES)],
            "the camera moves",
        ),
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


@pytest.mark.parametrize("seed", range(5))
def test_the_graph_cut_is_the_best_of_all_masks(seed):
    rng = np.random.default_rng(seed)
    evidence = rng.integers(-40, 40, (3, 4)) / UNITS
    down, across = (rng.integers(0, 30, shape) / UNITS for shape in ((2, 4), (3, 3)))
    evidence[0, 0], evidence[2, 3] = 1e3, -1e3

    def value(mask):
        return (
            evidence[mask].sum()
            - down[mask[1:] != mask[:-1]].sum()
            - across[mask[:, 1:] != mask[:, :-1]].sum()
        )

    best = max(
        value(np.reshape(bits, (3, 4))) for bits in itertools.product([False, True], repeat=12)
    )
    settled = np.where(np.abs(evidence) == 1e3, np.copysign(np.inf, evidence), evidence)
    assert value(graph_cut(settled, down, across)) == best


def test_the_quick_median_is_the_median():
    samples = np.random.default_rng(0).integers(0, 256, (19, 5, 6, 3), np.uint8)
    np.testing.assert_array_equal(_median(list(samples)), np.median(samples, axis=0))
