"""Single jobs beside their peers, on real data where it is given."""

import functools
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import gerfjax
from experiments.benchmark import baseline, peers
from experiments.benchmark.timing import call, cold_and_warm, header, process, seconds, show
from gerfjax.core import parallel
from gerfjax.data.dataset import find_recordings
from gerfjax.reading import tree
from gerfjax.settings import Settings

SIDE, RAW = "casia-b-64-side.zip", ("casia-b-raw-two-subjects.zip", "casia-c-30-subjects.zip")


def _on_all_cores(function: Callable[[Any], Any], items: Sequence[Any]) -> float:
    def work() -> None:
        for result in parallel.ordered_map(function, items, parallel.cores(), ahead=8):
            np.asarray(result)

    return cold_and_warm(work)[1]


def gabor_sd_gerf(path: str) -> tuple[float, float]:
    geis, subjects, roles = baseline.load_casia_b(path)
    train, gallery, probes = (
        geis[roles == role] / np.float32(255) for role in ("train", "gallery", "probe")
    )
    method = "gabor_sd_gerf"
    ours = cold_and_warm(
        lambda: gerfjax.fit_model(method, train, subjects[roles == "train"]).distances(
            probes, gallery, normalise=True
        )
    )[1]
    return ours, seconds(lambda: baseline.gerf_family("gabor_sd_gerf", geis, subjects, roles))


def error_rates() -> tuple[float, float]:
    from sklearn.metrics import roc_curve

    scores = np.random.default_rng(0).standard_normal(100_000_000, np.float32)
    scores[:10_000] -= 3
    is_genuine = np.arange(len(scores)) < 10_000
    found: list[Any] = []
    ours = seconds(lambda: found.append(gerfjax.det_curve(scores[:10_000], scores[10_000:])))
    theirs = seconds(lambda: found.append(roc_curve(is_genuine, -scores)))
    curve, rates = found[0], np.geomspace(1e-7, 0.9, 1000)
    fmr, true_matches, _ = found[1]
    np.testing.assert_allclose(
        curve.fnmr_at(rates), 1 - true_matches[np.searchsorted(fmr, rates, "right") - 1], atol=1e-12
    )
    return ours, theirs


def two_point_gait(path: str) -> list[tuple[str, float, float]]:
    from gerfjax.features.two_point import TwoPointGait, statistics_of_flow

    recordings = find_recordings(Settings.of(data=path, dataset="casia_b")).recordings
    walks = [gerfjax.read_walk(one.load()) for one in recordings if one.label.subject != "005"]
    flows = [np.ascontiguousarray(peers.farneback(walk.frames)) for walk in walks[:200]]
    feature = TwoPointGait()
    ours = _on_all_cores(
        lambda flow: statistics_of_flow(feature, flow, peers.deposit(len(flow), 16, peers.PERIOD)),
        flows,
    )
    return [
        (
            "Flow to TPG, 200 walks; `scipy.signal.correlate`",
            ours,
            _on_all_cores(peers.statistics_by_correlate, flows),
        ),
        (
            "Flow to TPG, 200 walks; `scipy.fft`",
            ours,
            _on_all_cores(peers.statistics_by_fft, flows),
        ),
        (
            f"Frames to TPG, {len(walks)} walks; Farnebäck and `scipy.fft`",
            _on_all_cores(feature, walks),
            _on_all_cores(lambda walk: peers.template("tpg", walk.frames), walks),
        ),
    ]


def raw_frames(path: str, dataset: str) -> tuple[float, float]:
    """From the archive to GEIs, beside decoding its PNGs when they are in memory already."""
    files = [
        [np.frombuffer(f.read(name), np.uint8) for name in f.names]
        for f in tree.folders(Path(path))
    ]
    decoding = _on_all_cores(
        lambda walk: [cv2.imdecode(data, cv2.IMREAD_UNCHANGED).size for data in walk], files
    )
    return cold_and_warm(functools.partial(gerfjax.extract, path, dataset=dataset))[1], decoding


def all_kernels(scratch: Path, data: Path | None) -> None:
    header("Single jobs; seconds", "Job; peer", "gerfjax", "Peer", "Speed-up", "MB")

    def row(title: str, ours: float, theirs: float, memory: object = "–") -> None:
        show(title, ours, theirs, theirs / ours, memory)

    row("DET curve of 100 million scores; `roc_curve`", *call(error_rates)[0])
    if data is None:
        return
    row("`gabor_sd_gerf`, GEIs to scores; baseline", *call(gabor_sd_gerf, data / SIDE)[0])
    theirs = process("-m", baseline.__name__, data / SIDE).seconds
    for method in ("gabor_sd_gerf", "best"):
        shutil.rmtree(work := scratch / "work", ignore_errors=True)
        for state in ("cold", "warm"):
            flags = (
                "--dataset=casia_b",
                f"--data={data / SIDE}",
                f"--methods={method}",
                f"--out={work}/out",
            )
            ours = process("-m", "gerfjax", "evaluate", *flags, cache=work)
            row(
                f"`{method}`, whole process, {state}; baseline",
                ours.seconds,
                theirs,
                ours.megabytes,
            )
    for found in call(two_point_gait, data / SIDE)[0]:
        row(*found)
    for name, dataset in zip(RAW, ("casia_b", "casia_c"), strict=True):
        row(f"{name} to GEIs; decoding alone", *call(raw_frames, data / name, dataset)[0])
