"""A training step of set_net, beside the same network in PyTorch; and its memory."""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np

import gerfjax
from experiments.benchmark.timing import call, header, show
from gerfjax.features.sequence import frames
from gerfjax.transforms.set_net import SetNet

STEPS, WALKS = 80, (2_000, 20_000)


@functools.cache
def _walks() -> list[gerfjax.Frames]:
    clips = (gerfjax.synthetic_walk(subject, height=72) for subject in range(20))
    return [frames(gerfjax.align(clip, (64, 44))) for clip in clips]


def time_ours(width: str, walks: str) -> float:
    """Seconds a step, with reading from disk and augmentation. The loop's own clock is sampled."""
    from gerfjax.training import descent

    times, advance = [], descent.advance

    def clocked(*arguments: object) -> object:
        times.append(time.perf_counter())
        return advance(*arguments)  # type: ignore[arg-type]

    descent.advance = clocked  # type: ignore[assignment]
    network = SetNet(steps=STEPS, width=int(width), crop=9, held_out=0)
    method = gerfjax.chain(frames, network, "euclidean")
    count = int(walks)
    gerfjax.fit_model(method, _walks() * (count // 20), np.arange(count) % 80)
    return float(np.median(np.diff(times)))


def save_example(width: str, path: str) -> None:
    """A batch, starting weights and their codes, by which the peer shows that it is the same."""
    import jax

    network, key = SetNet(width=int(width)), jax.random.key(0)
    crops = np.array([walk.values[:27:3] for walk in _walks()] * 2)[:32]
    weights = network.init(key, gerfjax.Frames.of(crops[0] / np.float32(255)))
    codes = network.forward(weights, gerfjax.Frames.of(crops[0] / np.float32(255)), key)
    (first,), (second,) = weights["each frame"], weights["after the mean"]
    kernels = {"first": first["kernel"], "second": second["kernel"], "last": weights["codes"]}
    np.savez(path, crops=crops, codes=codes, **kernels)


def time_peer(path: str, precision: str) -> float:
    from experiments.benchmark import pytorch

    return pytorch.step_seconds(dict(np.load(path)), precision == "bfloat16", STEPS)


def beside_pytorch() -> None:
    columns = "Width", "Walks", "Ours", "MB", "PyTorch", "In bfloat16", "Speed-up"
    header("Frames a second through a training step of 32 crops of 8", *columns)
    with tempfile.TemporaryDirectory() as folder:
        for width, walks in ((64, WALKS[0]), (128, WALKS[0]), (128, WALKS[1])):
            call(save_example, width, example := Path(folder) / "example.npz")
            ours, memory = call(time_ours, width, walks)
            theirs = [call(time_peer, example, kind)[0] for kind in ("float32", "bfloat16")]
            rates = [256 / seconds for seconds in theirs]
            show(width, walks, 256 / ours, memory, *rates, min(theirs) / ours)
