"""Every method from Python and from the command line, beside its peer and its floor."""

import shutil
from pathlib import Path

import numpy as np

import gerfjax
from experiments.benchmark import data, peers
from experiments.benchmark.timing import call, cold_and_warm, header, process, seconds, show

GABOR = 22e6  # operations for the banded separable bank on one image
COLUMNS = ("Method", "Size", "Cold", "Warm", "MB", "Peer", "Peer MB", "Speed-up")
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
    if method == "gabor_rsm":
        return (
            everyone * GABOR
            + (everyone * 2 * 352 + train * 352) * 320 * 352
            + 300 * probes * 2 * 40 * 640
        )
    if method.startswith("gabor") or method == "ssgei":  # 2DPCA keeps about 144 of the 352 columns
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
    first = seconds(lambda: peers.scores(method, array, subjects, roles))
    return (
        first
        if first > 3
        else min(first, seconds(lambda: peers.scores(method, array, subjects, roles)))
    )


def from_python(scratch: Path, methods: list[str], sizes: list[str]) -> None:
    (speed, bandwidth), _ = call(machine)
    print(f"\nThis machine: {speed / 1e9:.0f} GFLOP/s and {bandwidth / 1e9:.0f} GB/s")
    header(
        "Python, from templates to scores; seconds",
        *COLUMNS,
        "Floor",
    )
    for size in sizes:
        manifest = data.walks(scratch, size)
        for method in methods:
            (counts, size_in_bytes), _ = call(prepare, method, manifest)
            (cold, warm), memory = call(time_ours, method, manifest)
            peer = ["–"] * 3
            if method in peers.WITH_A_PEER:
                theirs, their_memory = call(time_peer, method, manifest)
                peer = [theirs, their_memory, theirs / warm]  # type: ignore[list-item]
            show(
                method,
                size,
                cold,
                warm,
                memory,
                *peer,
                max(operations(method, *counts) / speed, size_in_bytes / bandwidth),
            )


def from_the_command_line(scratch: Path, methods: list[str], sizes: list[str]) -> None:
    header(
        "Command line, from frames on disk to a report; seconds",
        *COLUMNS,
    )
    for size in sizes:
        manifest = data.walks(scratch, size)
        for method in methods:
            shutil.rmtree(work := scratch / "work", ignore_errors=True)
            command = (
                "-m",
                "gerfjax",
                "evaluate",
                f"--data={manifest}",
                f"--methods={method}",
                f"--out={work}/out",
            )
            cold, warm = (process(*command, cache=work) for _ in range(2))
            peer = ["–"] * 3
            if method in peers.WITH_A_PEER:
                theirs = process("-m", peers.__name__, method, manifest)
                peer = [theirs.seconds, theirs.megabytes, theirs.seconds / warm.seconds]  # type: ignore[list-item]
            show(method, size, cold.seconds, warm.seconds, warm.megabytes, *peer)
