"""The folder that a run writes. Work gathers in a hidden part until all is done."""

import contextlib
import dataclasses
import hashlib
import json
import re
import shutil
import sys
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import numpy as np

import gerfjax
from gerfjax.config import RECORD
from gerfjax.core.errors import GerfjaxError, first_few, require
from gerfjax.core.method import Method
from gerfjax.core.plugins import Curves
from gerfjax.core.table import Table
from gerfjax.evaluation.harness import Matrix
from gerfjax.evaluation.measures import Figures
from gerfjax.evaluation.results import Miss, Outcome, Row
from gerfjax.files import atomic, fresh_name
from gerfjax.pipeline.extraction import HASHES, SHORT
from gerfjax.protocols.plan import Plan
from gerfjax.reading.text import read_json
from gerfjax.settings import Settings

MAX_SAVED_SCORES = 25_000_000
UNFINISHED, EARLIER = ".unfinished", "earlier"
CONFIG = "config.json"
PLOTS = ("det", "roc", "cmc", "responses")
TABLES = ("results.csv", "results.tex", "cells.csv", "notes.csv", "report.html")
DRAWINGS = tuple(f"plots/{name}.{suffix}" for name in PLOTS for suffix in ("svg", "pdf"))
FILES = (*TABLES, *DRAWINGS, CONFIG)  # the config leaves last: it shows that the rest are a run's


def file_name(text: str) -> str:
    """Safe on any system. Where that changed the text, a hash keeps two names apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:60]
    is_same = plain == text == text.lower()
    return plain if is_same else f"{plain}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def fingerprint(name: str, method: Method, plan: Plan, templates: Table, settings: Settings) -> str:
    """Changes with anything that could change a method's outcome, other than code."""
    choices = (settings.seed, settings.tune, settings.pictures, settings.all_scores)
    run = gerfjax.__version__, name, str(method), choices, plan.protocol
    digest = hashlib.sha256(repr(run).encode())
    digest.update(repr([one.label for one in plan.walks.data]).encode())
    digest.update(templates.labels[SHORT].tobytes())
    for feature in method.features:
        digest.update(templates.data[feature].checksum.digest())
    for round_ in plan.rounds:
        for rows in (round_.train, *round_.galleries, *(t.probes for t in round_.trials.values())):
            digest.update(rows.tobytes() + b"|")
    digest.update(b"".join(hashes.tobytes() for hashes in templates.labels[HASHES]))
    for step in method.plugins:
        module = sys.modules.get(step.entry.target.__module__)
        if not getattr(module, "__file__", None):  # typed at a prompt: any of it may have changed
            digest.update(uuid.uuid4().bytes)
        digest.update(f"{module} {getattr(step.entry.target, '__qualname__', '')}".encode())
    return digest.hexdigest()[:24]


def _stamp(file: str) -> list[int] | None:
    """A file's size and time of change."""
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def _loaded_code() -> dict[str, list[int] | None]:
    """Every module's file: a plugin may call any of them, and import one only as it runs."""
    modules = (module for module in list(sys.modules.values()) if isinstance(module, ModuleType))
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in modules)
    return {file: _stamp(file) for file in files if isinstance(file, str)}


@dataclasses.dataclass(frozen=True)
class RunFolder:
    """Where a run saves each finished method, and in the end its outputs."""

    path: Path
    code_at_start: dict[str, list[int] | None] = dataclasses.field(default_factory=_loaded_code)

    @classmethod
    def at(cls, out: str) -> "RunFolder":
        """The folder that --out names."""
        folder = cls(Path(out).expanduser())
        require(not folder.path.is_file(), f"{out} is a file. Give --out a folder.")
        return folder

    def earlier_files(self) -> list[Path]:
        """What an earlier run wrote here, as opposed to whatever else is in the folder."""
        try:
            methods = list(read_json(self.path / CONFIG)[RECORD]["recipes"])
        except (GerfjaxError, KeyError, TypeError):
            return []
        files = [*filter(_holds_scores, self._score_files(methods))]
        return files + [self.path / name for name in FILES if (self.path / name).is_file()]

    def _score_files(self, methods: list[str]) -> list[Path]:
        stems = tuple(file_name(method) + end for method in methods for end in (".npz", "-"))
        return [file for file in self.path.glob("scores/*.npz") if file.name.startswith(stems)]

    def check_free(self, methods: list[str]) -> None:
        """Stops before any work if the run would write over a file that no run wrote."""
        wanted = [*(self.path / name for name in FILES), *self._score_files(methods)]
        blocking = [self.path / name for name in ("plots", "scores", EARLIER)]
        taken = {path for path in wanted if path.exists()} - set(self.earlier_files())
        taken |= {path for path in blocking if path.is_file()}
        remedy = "Give --out another folder."
        require(not taken, f"{first_few(sorted(taken))}: no run wrote this. {remedy}")

    def work(self, key: str) -> Path:
        """A hidden folder for work in progress."""
        (path := self.path / UNFINISHED / key).mkdir(parents=True, exist_ok=True)
        return path

    def save_scores(self, key: str, name: str, matrix: Matrix, templates: Table, bias: str) -> None:
        """An .npz, written row by row since the matrix may not fit in memory."""
        arrays = {f"rows_of_{probe_set}": rows for probe_set, rows in matrix.probe_sets.items()}
        for side, rows in (("probe", matrix.probes), ("gallery", matrix.gallery)):
            for field in ("subject", "walk", "view"):
                arrays[f"{side}_{field}s"] = templates.labels[field][rows]
        stem = "-".join(file_name(part) for part in (name, matrix.name) if part)
        with atomic(self.work(key) / "scores" / f"{stem}.npz") as draft:
            np.savez(draft, warning=bias, **arrays)  # type: ignore[arg-type]
            with (
                zipfile.ZipFile(draft, "a") as archive,
                archive.open("scores.npy", "w", force_zip64=True) as file,
            ):
                shape = len(matrix.probes), len(matrix.gallery)
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                for start in range(0, len(matrix.probes), 256):
                    file.write(matrix.scores[start : start + 256].tobytes())

    def save_outcome(self, key: str, outcome: Outcome) -> None:
        """Keeps a finished method, with the state of the code that made it."""
        counts = {name: row[:3] for name, row in outcome.rows.items()}
        code = _loaded_code() | self.code_at_start
        axes, lines = [one.axis for one in outcome.curves], [one.lines for one in outcome.curves]
        facts = [code, outcome.recipes, counts, outcome.misses, axes, outcome.seconds]
        fields = map(np.array, zip(*(row.figures for row in outcome.rows.values()), strict=True))
        with atomic(self.work(key) / "outcome.npz") as draft:
            np.savez(draft, json.dumps(facts), *fields, *lines, *outcome.examples)

    def finished_outcome(self, key: str) -> Outcome | None:
        """What an interrupted run kept, unless any code has changed since."""
        if not (path := self.work(key) / "outcome.npz").exists():
            return None
        with np.load(path) as saved:
            facts, *arrays = saved.values()
        code, recipes, counts, misses, axes, seconds = json.loads(str(facts))
        if any(_stamp(file) != stamp for file, stamp in code.items()):
            shutil.rmtree(self.work(key))
            return None
        fields, images = arrays[: len(Figures._fields)], arrays[len(Figures._fields) :]
        figures = map(Figures, *fields)
        rows = {name: Row(*own, figures=next(figures)) for name, own in counts.items()}  # type: ignore[misc]
        curves, examples = [*map(Curves, axes, images)], images[len(axes) :]
        return Outcome(recipes, rows, [*map(Miss._make, misses)], curves, examples, seconds)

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
        attic = fresh_name(self.path / EARLIER)
        for path in self.earlier_files():
            _move(path, attic / path.relative_to(self.path))
        files = [path for path in final.rglob("*") if path.is_file()]
        order = {CONFIG: -1, "results.csv": 1}  # the results appear only when all else is there
        for path in sorted(files, key=lambda path: order.get(path.name, 0)):
            _move(path, self.path / path.relative_to(final))
        with contextlib.suppress(OSError):
            (self.path / "scores").rmdir()  # if only an earlier run saved any
        shutil.rmtree(self.path / UNFINISHED)


def _move(file: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    file.rename(to)


def _holds_scores(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return "probe_subjects.npy" in archive.namelist()
