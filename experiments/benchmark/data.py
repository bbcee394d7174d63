"""Synthetic inputs for the benchmark, made once in its scratch folder."""

import csv
import multiprocessing
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import gerfjax
from gerfjax.core.progress import track
from gerfjax.synthetic.film import write_video
from gerfjax.synthetic.motion import Gait

SIZES = {"small": 12, "usual": 124, "large": 1240}  # subjects; CASIA-B has 124
WALKS = ("nm-01", "nm-02", "nm-03", "nm-04", "nm-05", "nm-06", "bg-01", "bg-02", "cl-01", "cl-02")


def _each(function: Callable[[Any], None], jobs: Sequence[Any]) -> None:
    with multiprocessing.get_context("spawn").Pool() as pool:
        for _ in track(pool.imap_unordered(function, jobs, 8), "Drawing subjects", len(jobs)):
            pass


def _draw_frames(job: tuple[Path, int]) -> None:
    folder, subject = job
    for walk in WALKS:
        frames = gerfjax.align(gerfjax.synthetic_walk(subject, walk, height=72), (64, 44)).frames
        (folder / f"{subject}_{walk}.pkl").write_bytes(pickle.dumps(frames))


def walks(scratch: Path, size: str) -> Path:
    """A manifest of aligned 64×44 frames, in CASIA-B's proportions."""
    count, manifest = SIZES[size], scratch / "walks" / f"{size}.csv"
    if not manifest.exists():
        manifest.parent.mkdir(parents=True, exist_ok=True)
        _each(_draw_frames, [(manifest.parent, subject) for subject in range(count)])
        rows = [
            (
                f"{n}_{walk}.pkl",
                n + 1,
                "train"
                if n < max(count * 23 // 124, 6)
                else "gallery"
                if walk in WALKS[:4]
                else "probe",
            )
            for n in range(count)
            for walk in WALKS
        ]
        with manifest.open("w", newline="") as file:
            csv.writer(file).writerows([("path", "subject", "role"), *rows])
    return manifest


def _draw_energies(job: tuple[Path, int]) -> None:
    folder, subject = job
    (own := folder / f"{subject:06d}").mkdir(parents=True, exist_ok=True)
    gait = Gait().varied(np.random.default_rng(subject))
    for digit, walk in enumerate(("bg-01", "nm-01"), 1):
        motion = gait.varied(np.random.default_rng([subject, digit]), 0.3).motion(1, fps=16)
        frames = gerfjax.align(gerfjax.synthetic_walk(subject, walk, motion=motion)).frames
        cv2.imwrite(
            str(own / f"{digit}.png"), frames.mean(0, dtype=np.float32).round().astype(np.uint8)
        )


def energies(scratch: Path, subjects: int) -> Path:
    """A manifest of 128×88 GEIs: that many subjects to train and to test, two walks each."""
    manifest = scratch / "energies" / f"{subjects}.csv"
    if not manifest.exists():
        missing = [
            n for n in range(2 * subjects) if not (manifest.parent / f"{n:06d}" / "2.png").exists()
        ]
        _each(_draw_energies, [(manifest.parent, subject) for subject in missing])
        roles = {1: "probe", 2: "gallery"}
        rows = [
            (f"{n:06d}/{d}.png", n + 1, roles[d] if n % 2 else "train")
            for n in range(2 * subjects)
            for d in roles
        ]
        with manifest.open("w", newline="") as file:
            csv.writer(file).writerows([("path", "subject", "role"), *rows])
    return manifest


def video(scratch: Path, seconds: int) -> Path:
    """640×480 at 25 frames a second, with a walker in view most of the time."""
    path = scratch / f"{seconds}s.mp4"
    if not path.exists():
        write_video(path, subject=1, shape=(480, 640), seconds=seconds)
    return path
