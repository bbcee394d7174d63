import importlib

import numpy as np
import pytest

import gerfjax
from experiments.benchmark import baseline, peers
from gerfjax.features.edges import edges
from gerfjax.features.two_point import TwoPointGait, statistics_of_flow
from tests import support


@pytest.mark.parametrize(
    ("name", "flags", "written"),
    [
        ("tpg_orientation_pairs", [], "tpg_orientation_pairs.png"),
        ("tpg_distance_matrices", ["--bvh=takes"], "tpg_distance_matrices.png"),
        ("tpg_gait_space", ["--subjects=6"], "tpg_gait_space.png"),
        ("tpg_roc", ["--dataset=synthetic", "--subjects=6"], "two_point_gait/plots/roc.pdf"),
    ],
)
@pytest.mark.slow
def test_each_figure_is_drawn(name, flags, written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "takes").mkdir()
    for swing in (18, 28):
        (tmp_path / "takes" / f"{swing}.bvh").write_text(support.bvh(swing=swing))
    with pytest.raises(SystemExit, match="0"):
        importlib.import_module(f"experiments.{name}").COMMAND.main(flags)
    assert (tmp_path / "runs" / written).stat().st_size > 5000


def test_the_baseline_does_the_same_job(geis):
    roles = np.array(["train"] * 32 + ["gallery", "probe"] * 8)
    theirs = baseline.gerf_family(
        "gabor_sd_gerf", np.rint(255 * geis[0]).astype(np.uint8), geis[1], roles
    )
    ours = gerfjax.fit_model("gabor_sd_gerf", geis[0][:32], geis[1][:32]).distances(
        geis[0][33::2], geis[0][32::2], normalise=True
    )
    assert support.relative_error(ours, theirs) < 1e-3


@pytest.mark.parametrize("peer", [peers.statistics_by_fft, peers.statistics_by_correlate])
def test_the_two_point_peers_do_the_same_job(peer):
    flow = np.random.default_rng(0).standard_normal((30, 2, 64, 44), np.float32)
    ours = statistics_of_flow(TwoPointGait(), flow, peers.deposit(30, 16, peers.PERIOD))
    twice = np.sqrt(1 + np.not_equal(*np.triu_indices(4)))[:, None, None]
    assert support.relative_error(ours, twice * peer(flow)) < 1e-4


def test_the_edges_peer_does_the_same_job():
    frames = gerfjax.align(support.clip(0), (64, 44)).frames
    frames = np.maximum(frames, frames[:, :, ::-1])  # which needs no centring
    ours = edges(gerfjax.Walk(frames, np.arange(len(frames))))
    theirs = peers.edges(frames)
    in_our_order = np.r_[np.arange(16).reshape(2, 8).T.ravel(), 16, 17]
    assert support.relative_error(ours ** (1 / 0.35), theirs[in_our_order] ** (1 / 0.35)) < 1e-2
