"""The folder that a run writes. Work gathers in a hidden part until all is done."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import inspect
import json
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gerfjax
from gerfjax.data.plan import Plan
from gerfjax.errors import require
from gerfjax.evaluation.harness import Matrix
from gerfjax.evaluation.measures import Figures
from gerfjax.evaluation.results import Miss, Outcome, Row
from gerfjax.files import atomic, fresh_name
from gerfjax.pipeline.extraction import Templates
from gerfjax.pipeline.recipe import Method
from gerfjax.settings import Settings

MAX_SAVED_SCORES = 25_000_000
UNFINISHED, EARLIER = ".unfinished", "earlier"
OURS = (
    "results.csv",
    "results.tex",
    "cells.csv",
    "notes.csv",
    "config.json",
    "report.html",
    "plots",
    "scores",
)


def file_name(text: str) -> str:
    """Safe on any system. Where that changed the text, a hash keeps two names apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:60]
    is_same = plain == text == text.lower()
    return plain if is_same else f"{plain}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def fingerprint(
    name: str, method: Method, plan: Plan, templates: Templates, settings: Settings
) -> str:
    """Changes with anything that could change a method's outcome, its plugins' code included."""
    choices = (settings.seed, settings.tune, settings.pictures, settings.all_scores)
    digest = hashlib.sha256(
        repr((gerfjax.__version__, name, str(method), choices, plan.protocol)).encode()
    )
    digest.update(repr(templates.labels).encode() + templates.short.tobytes())
    for feature in method.features:
        digest.update(templates.checksums[feature])
    for round_ in plan.rounds:
        for rows in (round_.train, *round_.galleries, *(t.probes for t in round_.trials.values())):
            digest.update(rows.tobytes() + b"|")
    for step in method.plugins:
        try:
            digest.update(Path(inspect.getfile(step.entry.target)).read_bytes())
        except (OSError, TypeError):  # typed at a prompt: good for this process only
            digest.update(repr(step.entry.target).encode())
    return digest.hexdigest()[:24]


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def at(cls, out: str) -> RunFolder:
        folder = cls(Path(out).expanduser())
        require(not folder.path.is_file(), f"{out} is a file. Give --out a folder.")
        return folder

    def work(self, key: str) -> Path:
        (path := self.path / UNFINISHED / key).mkdir(parents=True, exist_ok=True)
        return path

    def save_scores(self, key: str, name: str, matrix: Matrix, templates: Templates) -> None:
        """An .npz, written row by row since the matrix may not fit in memory."""
        arrays = {f"rows_of_{probe_set}": rows for probe_set, rows in matrix.probe_sets.items()}
        for side, rows in (("probe", matrix.probes), ("gallery", matrix.gallery)):
            for field in ("subject", "walk", "view"):
                arrays[f"{side}_{field}s"] = np.array(
                    [getattr(templates.labels[row], field) for row in rows]
                )
        stem = "-".join(file_name(part) for part in (name, matrix.name) if part)
        with atomic(self.work(key) / "scores" / f"{stem}.npz") as draft:
            np.savez(draft, allow_pickle=False, **arrays)
            with (
                zipfile.ZipFile(draft, "a") as archive,
                archive.open("scores.npy", "w", force_zip64=True) as file,
            ):
                header = {"descr": "<f4", "fortran_order": False, "shape": matrix.scores.shape}
                np.lib.format.write_array_header_1_0(file, header)
                for start in range(0, len(matrix.scores), 256):
                    file.write(matrix.scores[start : start + 256].tobytes())

    def save_outcome(self, key: str, outcome: Outcome) -> None:
        counts = {name: row[:2] for name, row in outcome.rows.items()}
        facts = [outcome.recipes, counts, outcome.misses, len(outcome.responses), outcome.seconds]
        fields = map(np.array, zip(*(row.figures for row in outcome.rows.values()), strict=True))
        with atomic(self.work(key) / "outcome.npz") as draft:
            np.savez(draft, json.dumps(facts), *fields, *outcome.responses, *outcome.examples)

    def finished_outcome(self, key: str) -> Outcome | None:
        if not (path := self.work(key) / "outcome.npz").exists():
            return None
        with np.load(path) as saved:
            facts, *arrays = saved.values()
        recipes, counts, misses, responses, seconds = json.loads(str(facts))
        fields, images = arrays[: len(Figures._fields)], arrays[len(Figures._fields) :]
        rows = {
            name: Row(probes, gallery, Figures(*figures))
            for (name, (probes, gallery)), *figures in zip(counts.items(), *fields, strict=True)
        }
        return Outcome(
            recipes,
            rows,
            [Miss(*m) for m in misses],
            images[:responses],
            images[responses:],
            seconds,
        )

    @contextlib.contextmanager
    def publishing(self, keys: list[str]) -> Iterator[Path]:
        """Gives a folder to fill. What an earlier run left moves to earlier/1, earlier/2, …"""
        shutil.rmtree(self.work("final"))
        yield (final := self.work("final"))
        for scores in (file for key in keys for file in self.work(key).glob("scores/[!.]*.npz")):
            (final / "scores").mkdir(exist_ok=True)
            scores.replace(final / "scores" / scores.name)
        for key in keys:
            shutil.rmtree(self.work(key))
        if old := [self.path / name for name in OURS if (self.path / name).exists()]:
            (attic := fresh_name(self.path / EARLIER)).mkdir(parents=True)
            for path in old:
                path.rename(attic / path.name)
        for path in sorted(final.iterdir(), key=lambda path: path.name == "results.csv"):
            path.rename(self.path / path.name)
        shutil.rmtree(self.path / UNFINISHED)
