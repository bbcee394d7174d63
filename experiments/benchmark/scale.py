"""Tens of thousands of people, and a check for accelerators."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np

import gerfjax
from experiments.benchmark import data
from experiments.benchmark.timing import call, cold_and_warm, header, process, seconds, show

SUBJECTS = 29_000  # to train and to test, as in OU-LP-Bag


def time_fitting(method: str, manifest: str) -> float:
    from gerfjax.core.recipe import parse_method
    from gerfjax.data.loading import training_recordings
    from gerfjax.pipeline.extraction import extract_all, trainable
    from gerfjax.pipeline.fitting import fit_method
    from gerfjax.settings import Settings

    parsed, settings = parse_method(method), Settings.of(data=manifest)
    recordings, _, size, _ = training_recordings(settings)
    templates, _ = extract_all(gerfjax.Table.of_recordings(recordings), parsed.features, size)
    training = trainable(templates, parsed.features, np.arange(len(recordings)))
    fit_method(parsed, training.take(slice(1024)), 0)  # compiles
    return seconds(lambda: fit_method(parsed, training, 0))


def large_populations(scratch: Path, methods: list[str]) -> None:
    header(
        "Synthetic GEIs, two a subject; seconds",
        "Method",
        "Subjects in each half",
        "Fitting",
        "Whole run",
        "MB",
        "Rank-1",
    )
    for subjects in (SUBJECTS // 10, SUBJECTS):
        manifest = data.energies(scratch, subjects)
        for method in methods:
            shutil.rmtree(out := scratch / "scale", ignore_errors=True)
            done = process(
                "-m",
                "gerfjax",
                "evaluate",
                f"--data={manifest}",
                f"--methods={method}",
                f"--out={out}",
            )
            (row,) = csv.DictReader((out / "results.csv").read_text().splitlines())
            show(
                method,
                subjects,
                call(time_fitting, method, manifest)[0],
                done.seconds,
                done.megabytes,
                float(row["rank1"]),
            )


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
