"""Every method from Python and from the command line, beside its peer and its floor."""

import functools
import itertools
import shutil
from pathlib import Path

import numpy as np

import gerfjax
from experiments.benchmark import data, grid, peers
from experiments.benchmark.timing import call, cold_and_warm, header, process, seconds

GABOR = 22e6  # operations for the banded separable bank on one image
PIXELS, MOTION = 128 * 88, 16 * 10 * 31 * 21


def machine() -> tuple[float, float]:
    """The best float32 operations, and bytes copied, a second."""
    import jax

    matrix, product = jax.numpy.ones((2048, 2048)), jax.jit(jax.numpy.matmul)
    source, target = np.ones((2, 1 << 26), np.float32)
    multiply = cold_and_warm(lambda: product(matrix, matrix).block_until_ready())[1]
    return 2 * 2048**3 / multiply, 2 * source.nbytes / cold_and_warm(
        lambda: np.copyto(target, source)
    )[1]


def operations(method: str, train: int, gallery: int, probes: int) -> float:
    """A lower bound from templates to scores: filters, projections, scatters and distances."""
    everyone, pairs = train + gallery + probes, 2 * probes * gallery
    channels = 10 if "sd_gerf" in method else 1
    if method in ("geinet", "deep_gerf"):
        forward = 2 * (
            58 * 38 * 49 * 18 * (10 if method == "deep_gerf" else 1)
            + 25 * 15 * 450 * 45
            + 3780 * 256
        )
        return forward * (3 * 300 * 32 + gallery + probes)
    if method in ("best", "self_taught"):
        return everyone * 2 * 15 * 576 * 128 + train * 15 * 576**2 + pairs * 15 * 128
    if method == "gabor_rsm":
        return (
            everyone * GABOR
            + (everyone * 2 * 352 + train * 352) * 320 * 352
            + 300 * probes * 2 * 40 * 640
        )
    if method != "gabor_strips" and (
        method.startswith("gabor") or method == "ssgei"
    ):  # 2DPCA keeps about 144 of the 352 columns
        fitting, projecting = 320 * (352**2 + 2 * 352 * 144 + 320 * 144), 2 * 40 * 352 * (320 + 144)
        return channels * (
            everyone * GABOR + train * fitting + (gallery + probes) * projecting + pairs * 40 * 144
        )
    if method in ("gabor_strips", "tpg_whitened"):
        size, filters = (PIXELS, 6e6) if method == "gabor_strips" else (MOTION // 2, 0)
        return everyone * (filters + 4 * size * min(train, 256)) + pairs * size
    if method == "gei_lda":
        return 2 * PIXELS * (train * min(train, 512) + everyone * train / 10)
    if method in ("gei_csa", "gei_dater"):
        return everyone * 2 * PIXELS * 12
    if method == "gei_2dlda":
        return everyone * 2 * PIXELS * 40
    size = {"fdf": 3 * PIXELS, "untrained": PIXELS * 7 // 16}.get(
        method, MOTION if "tpg" in method else PIXELS
    )
    return channels * pairs * size + everyone * 6e6 * (method == "untrained")


def _templates(manifest: Path, feature: str) -> dict[str, np.ndarray]:
    path = manifest.with_name(f"{manifest.stem}-{feature.replace(':', '-')}.npz")
    if not path.exists():
        gerfjax.extract(manifest, feature=feature, out=str(path))
    return dict(np.load(path))


def _inputs(method: str, manifest: str) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    from gerfjax.core.recipe import parse_method

    found = {f.name: _templates(Path(manifest), str(f)) for f in parse_method(method).features}
    role_of = {
        line.split(",")[0]: line.split(",")[2] for line in Path(manifest).read_text().splitlines()
    }
    first = next(iter(found.values()))
    return (
        {name: arrays["templates"] for name, arrays in found.items()},
        first["subjects"],
        np.array([role_of[w] for w in first["walks"]]),
    )


def prepare(method: str, manifest: str) -> tuple[list[int], int]:
    templates, _, roles = _inputs(method, manifest)
    return [int(np.sum(roles == role)) for role in ("train", "gallery", "probe")], sum(
        t.nbytes for t in templates.values()
    )


def time_ours(method: str, manifest: str) -> tuple[float, float]:
    templates, subjects, roles = _inputs(method, manifest)
    train, gallery, probes = (
        {k: v[roles == role] for k, v in templates.items()}
        for role in ("train", "gallery", "probe")
    )
    del templates
    return cold_and_warm(
        lambda: gerfjax.fit_model(method, train, subjects[roles == "train"]).distances(
            probes, gallery, subjects[roles == "gallery"], normalise=True
        )
    )


def time_peer(method: str, manifest: str) -> float:
    templates, subjects, roles = _inputs(method, manifest)
    (array,) = templates.values()
    work = functools.partial(peers.scores, method, array, subjects, roles)
    first = seconds(work)
    return first if first > 3 else min(cold_and_warm(work))


def from_python(scratch: Path, methods: list[str], sizes: list[str]) -> None:
    (speed, bandwidth), _ = call(machine)
    print(f"\nThis machine: {speed / 1e9:.0f} GFLOP/s and {bandwidth / 1e9:.0f} GB/s")
    header("Python, from templates to scores; seconds", *grid.COLUMNS)
    for size, method in itertools.product(sizes, methods):
        manifest = data.walks(scratch, size)
        (counts, size_in_bytes), _ = call(prepare, method, manifest)
        (cold, warm), memory = call(time_ours, method, manifest)
        peer = call(time_peer, method, manifest) if method in peers.WITH_A_PEER else (None, None)
        floor = max(operations(method, *counts) / speed, size_in_bytes / bandwidth)
        grid.record(scratch, "python", method, size, cold, warm, memory, *peer, floor)
    grid.draw(scratch / "timings.csv", scratch / "timings.png")


def from_the_command_line(scratch: Path, methods: list[str], sizes: list[str]) -> None:
    header("Command line, from frames on disk to a report; seconds", *grid.COLUMNS)
    for size, method in itertools.product(sizes, methods):
        manifest = data.walks(scratch, size)
        shutil.rmtree(work := scratch / "work", ignore_errors=True)
        flags = f"--data={manifest}", f"--methods={method}", f"--out={work}/out"
        cold, warm = (process("-m", "gerfjax", "evaluate", *flags, cache=work) for _ in range(2))
        has_peer = method in peers.WITH_A_PEER
        peer = process("-m", peers.__name__, method, manifest)[:2] if has_peer else (None, None)
        ours = cold.seconds, warm.seconds, warm.megabytes
        grid.record(scratch, "cli", method, size, *ours, *peer, None)
    grid.draw(scratch / "timings.csv", scratch / "timings.png")
