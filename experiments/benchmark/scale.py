"""Tens of thousands of people, and a check for accelerators."""

import csv
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gerfjax
from experiments.benchmark import data
from experiments.benchmark.methods import machine, operations
from experiments.benchmark.timing import call, cold_and_warm, header, process, seconds, show

SUBJECTS = 29_000  # to train and to test, as in OU-LP-Bag


def large_populations(scratch: Path, methods: list[str]) -> None:
    (speed, _), _ = call(machine)
    columns = "Method", "Subjects in each half", "Whole run", "Floor", "MB", "Rank-1"
    header(f"Synthetic GEIs, two a subject; seconds, at {speed / 1e9:.0f} GFLOP/s", *columns)
    for subjects, method in itertools.product((SUBJECTS // 10, SUBJECTS), methods):
        manifest = data.energies(scratch, subjects)
        shutil.rmtree(out := scratch / "scale", ignore_errors=True)
        flags = f"--data={manifest}", f"--methods={method}", f"--out={out}"
        done = process("-m", "gerfjax", "evaluate", *flags)
        (row,) = csv.DictReader((out / "results.csv").read_text().splitlines())
        floor = operations(method, 2 * subjects, subjects, subjects) / speed
        show(method, subjects, done.seconds, floor, done.megabytes, float(row["rank1"]))


def _made_up_people(geis: np.ndarray, count: int) -> Iterator[tuple[str, gerfjax.Walk]]:
    """Each is the mean of two synthetic people, which is far quicker than drawing a new one."""
    for number in range(count):
        turn, first = divmod(number, len(geis))
        mean = (geis[first] + geis[(first + turn + 1) % len(geis)]) / 2
        frames = np.rint(255 * mean).astype(np.uint8)[None]
        yield f"person {number}", gerfjax.Walk(frames, np.zeros(1, int), averaged=True)


def fill_gallery(manifest: str, path: str, people: str) -> float:
    found = gerfjax.extract(manifest)
    model = gerfjax.fit(gerfjax.from_arrays(found["templates"][:600], found["subjects"][:600]))
    gallery, walks = (
        gerfjax.Gallery(path, model),
        _made_up_people(found["templates"][601::2], int(people)),
    )
    batches = range(0, int(people), 1000)
    return sum(
        seconds(lambda: gallery.enroll_walks(itertools.islice(walks, 1000))) for _ in batches
    )


def time_queries(path: str, probe: str, people: str) -> tuple[float, float]:
    """A warm query, and one pass over as many numbers as the embeddings hold."""
    gallery, walk = gerfjax.Gallery(path), gerfjax.read_walk(probe)
    embeddings = np.ones((int(people), 15 * 128), np.float32)
    both = [(seconds(lambda: gallery.identify(walk)), seconds(embeddings.max)) for _ in range(30)]
    return tuple(np.median(both, 0).tolist())


def large_gallery(scratch: Path) -> None:
    columns = (
        "People",
        "Enrolling",
        "First `identify`",
        "MB",
        "Later ones",
        "MB",
        "Query",
        "One read",
    )
    header("A gallery of synthetic GEIs, with `best`; seconds", *columns)
    manifest = data.energies(scratch, SUBJECTS // 10)
    probe = manifest.with_name("000400") / "1.png"
    for people in (10_000, 100_000):
        (path := scratch / f"{people}.db").unlink(missing_ok=True)
        enrolling, _ = call(fill_gallery, manifest, path, people)
        first, later = (
            process("-m", "gerfjax", "identify", f"--gallery={path}", probe) for _ in range(2)
        )
        show(people, enrolling, *first[:2], *later[:2], *call(time_queries, path, probe, people)[0])


def treadmill_b(manifest: str, platform: str) -> tuple[str, float, list[int]]:
    """446 training walks, a gallery of 48 and 856 probes."""
    os.environ["JAX_PLATFORMS"] = platform
    import jax

    found = gerfjax.extract(manifest)
    geis, subjects = (
        np.resize(found[name], (1350, *found[name].shape[1:])) for name in ("templates", "subjects")
    )
    gallery = geis[446:926:10]
    nearest: list[int] = []

    def work() -> None:
        model = gerfjax.fit_model("gabor_sd_gerf", geis[:446], subjects[:446])
        nearest[:] = model.distances(geis[494:], gallery, normalise=True).argmin(1).tolist()

    return jax.devices()[0].device_kind, cold_and_warm(work)[1], nearest


def accelerator(scratch: Path) -> None:
    header(
        "`gabor_sd_gerf` at Treadmill B's size, warm",
        "Device",
        "Seconds",
        "Probes ranked first as on the CPU",
    )
    runs = [
        call(treadmill_b, data.walks(scratch, "usual"), platform)[0] for platform in ("cpu", "")
    ]
    for kind, time, nearest in runs:
        show(kind, time, f"{np.sum(np.equal(nearest, runs[0][2]))}/{len(nearest)}")
