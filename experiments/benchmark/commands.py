"""The commands other than `evaluate`, and their Python calls."""

import shutil
from pathlib import Path

import numpy as np

import gerfjax
from experiments.benchmark import data
from experiments.benchmark.timing import call, cold_and_warm, header, process, seconds, show
from gerfjax.core.errors import require

COMMANDS = ("inspect", "extract", "prepare", "fit", "enroll", "identify", "verify", "gallery")


def _arguments(command: str, manifest: Path, work: Path, run: int) -> list[object]:
    probe, other = (manifest.with_name(f"11_{walk}.pkl") for walk in ("cl-01", "nm-01"))
    model, gallery = f"--model={work}/model0", f"--gallery={work}/gallery0"
    return {
        "inspect": [f"--data={manifest}", f"--out={work}/inspect"],
        "extract": [f"--data={manifest}", f"--out={work}/templates{run}"],
        "prepare": ["--dataset=casia_c", f"--data={manifest}", f"--data_dir={work}/tfds{run}"],
        "fit": [f"--data={manifest}", f"--out={work}/model{run}"],
        "enroll": [f"--data={manifest}", model, f"--gallery={work}/gallery{run}"],
        "identify": [gallery, probe],
        "verify": [model, probe, other],
        "gallery": [gallery, "list"],
    }[command]  # type: ignore[return-value]


def time_call(command: str, manifest: str, folder: str) -> tuple[float, float]:
    work, probe = Path(folder), Path(manifest).with_name("11_cl-01.pkl")
    fresh = (str(work / f"{command}-python{n}") for n in range(9))
    gallery, model = gerfjax.Gallery(work / "gallery0"), gerfjax.load_model(work / "model0")
    calls = {
        "inspect": lambda: gerfjax.inspect(manifest),
        "extract": lambda: gerfjax.extract(manifest),
        "prepare": lambda: gerfjax.prepare(manifest, dataset="casia_c", data_dir=next(fresh)),
        "fit": lambda: gerfjax.fit(manifest),
        "enroll": lambda: gerfjax.enroll_all(gerfjax.Gallery(next(fresh), model), manifest),
        "identify": lambda: gallery.identify(probe),
        "verify": lambda: gerfjax.verify(model, probe, probe.with_name("11_nm-01.pkl")),
        "gallery": gallery.people,
    }
    return cold_and_warm(calls[command])


def every_command(scratch: Path, sizes: list[str]) -> None:
    header(
        "The other commands, with `best`; seconds",
        "Command",
        "Size",
        "Cold",
        "Warm",
        "MB",
        "Python cold",
        "Python warm",
    )
    for words in (["--help"], ["list"], ["demo", f"--out={scratch}/work/demo"]):
        shutil.rmtree(work := scratch / "work", ignore_errors=True)
        cold, warm = (process("-m", "gerfjax", *words, cache=work) for _ in range(2))
        show(words[0], "–", cold.seconds, warm.seconds, warm.megabytes, "–", "–")
    for size in sizes:
        manifest = data.walks(scratch, size)
        shutil.rmtree(work, ignore_errors=True)
        runs = {
            command: [
                process(
                    "-m",
                    "gerfjax",
                    command,
                    *_arguments(command, manifest, work, run),
                    cache=work / command,
                )
                for run in range(2)
            ]
            for command in COMMANDS
        }
        for command, (cold, warm) in runs.items():
            show(
                command,
                size,
                cold.seconds,
                warm.seconds,
                warm.megabytes,
                *call(time_call, command, manifest, work)[0],
            )


def across_views(scratch: Path, archive: str | None) -> None:
    require(archive, "Give --views: CASIA-B with all its views.")
    header("`best` under CASIA-B's `lt`, from the archive to the report", "Run", "Seconds", "MB")
    shutil.rmtree(work := scratch / "work", ignore_errors=True)
    flags = f"--data={archive}", "--dataset=casia_b", "--protocol=lt", "--methods=best"
    for state in ("cold", "warm"):
        done = process("-m", "gerfjax", "evaluate", *flags, f"--out={work}/out", cache=work)
        show(state, done.seconds, done.megabytes)


def time_query(method: str, folder: str) -> float:
    """From aligned frames to an answer, against 48 walks."""
    model = gerfjax.fit(dataset="synthetic", subjects=36, method=method)
    gallery = gerfjax.Gallery(Path(folder) / f"{method}.db", model)
    gallery.enroll_walks(
        (str(n), gerfjax.align(gerfjax.synthetic_walk(100 + n))) for n in range(48)
    )
    probe = gerfjax.align(gerfjax.synthetic_walk(100, "cl-01"))
    return float(np.median([seconds(lambda: gallery.identify(probe)) for _ in range(60)]))


def queries(scratch: Path) -> None:
    header("A warm query against 48 walks", "Method", "Milliseconds")
    shutil.rmtree(work := scratch / "work", ignore_errors=True)
    for method in ("best", "gabor_sd_gerf"):
        show(method, 1000 * call(time_query, method, work)[0])


def video(scratch: Path, lengths: list[int]) -> None:
    header(
        "`gerfjax extract` on 640×480 video", "Seconds of video", "Seconds", "Times real time", "MB"
    )
    for length in lengths:
        (manifest := scratch / "video.csv").write_text(
            f"path,subject\n{data.video(scratch, length).name},1\n"
        )
        done = process(
            "-m",
            "gerfjax",
            "extract",
            f"--data={manifest}",
            f"--out={scratch}/video.npz",
            "--overwrite",
        )
        show(length, done.seconds, length / done.seconds, done.megabytes)
