import json

import numpy as np
import pytest
import safetensors

import gerfjax
from gerfjax.recognition.calibration import Pairs, calibrate_pairs


def walk(subject, name="nm-01"):
    return gerfjax.synthetic_walk(100 + subject, name)


def test_the_file_describes_itself(model_path):
    with safetensors.safe_open(model_path, "numpy") as file:
        metadata = file.metadata()
    header = json.loads(metadata["model"])
    assert metadata["format_version"] == "3" and "view_maps:axes=320" in header["recipe"]
    assert header["preprocessing"]["size"] == [128, 88] and not any(header["cohort"])
    assert model_path.stat().st_mode & 0o077 == 0


def test_verify_decides_on_recordings_like_the_models(model):
    same, other = (gerfjax.verify(model, walk(0), walk(subject, "nm-02")) for subject in (0, 1))
    assert same.match and not other.match and same.score > same.threshold.score > other.score
    assert other.decision == "no match" and 0.01 < same.threshold.false_accept < 0.05


def test_a_rate_too_small_for_the_data_is_refused(model):
    with pytest.raises(gerfjax.GerfjaxError, match="too small to measure"):
        gerfjax.verify(model, walk(0), walk(1), fmr=1e-4)
    for fmr in (1e-3, 0.02):
        with pytest.raises(gerfjax.GerfjaxError, match="too small to measure"):
            gerfjax.fit(dataset="synthetic", subjects=12, protocol="all", method="gei", fmr=fmr)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-9] + b"123456789", "damaged"),
        (lambda data: b"", "damaged"),
        (
            lambda data: data.replace(b'"format_version":"3"', b'"format_version":"9"'),
            "newer gerfjax",
        ),
    ],
)
def test_a_damaged_or_newer_file_says_so(model_path, tmp_path, damage, message):
    (tmp_path / "m").write_bytes(damage(model_path.read_bytes()))
    with pytest.raises(gerfjax.GerfjaxError, match=message):
        gerfjax.load_model(tmp_path / "m")


def test_thresholds_hold_on_fresh_scores():
    rng, subjects = np.random.default_rng(0), np.repeat(range(200), 2)
    calibration = calibrate_pairs(
        Pairs.of([(rng.standard_normal((400, 400)), np.arange(400))]), subjects
    )
    assert calibration.rates[0] == 1 / (200 * 199 / 2 + 1)
    for rate in (0.01, 0.001):
        point = calibration.point(rate)
        assert np.mean(rng.standard_normal(10**6) < calibration.threshold(rate)) == pytest.approx(
            rate, rel=0.2
        )
        assert calibration.low[point] < rate < calibration.high[point]


@pytest.mark.parametrize("method", ["sd_gerf:responses=2", "gei@2+fdf", "gei/rsm:voters=5"])
def test_any_method_can_be_saved_and_used(tree, tmp_path, method):
    gerfjax.fit(tree, method=method, size="32x22", out=tmp_path / "m")
    gallery = gerfjax.Gallery(tmp_path / "people.db", tmp_path / "m")
    for subject in ("001", "002"):
        gallery.enroll(subject, tree / subject / "w1", tree / subject / "w3")
    answer = gerfjax.Gallery(tmp_path / "people.db").identify(tree / "002" / "w2")
    assert answer.candidates[0].subject == "002"
    assert answer.decision == "undecided" or "rsm" not in method
