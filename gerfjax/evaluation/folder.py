"""The folder that a run writes. Work gathers in a hidden part until all is done."""

import contextlib
import dataclasses
import hashlib
import json
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gerfjax
from gerfjax.config import RECORD
from gerfjax.core.errors import GerfjaxError, first_few, require
from gerfjax.core.table import Table
from gerfjax.evaluation.contenders import Contender, Unfitted
from gerfjax.evaluation.outcome import Outcome
from gerfjax.files import atomic, file_name, fresh_name
from gerfjax.pipeline import resuming
from gerfjax.pipeline.extraction import HASHES, SHORT
from gerfjax.protocols.plan import Plan
from gerfjax.reading.text import read_json
from gerfjax.settings import Settings

UNFINISHED, EARLIER = ".unfinished", "earlier"
CONFIG = "config.json"
RESULTS = "run.npz"
PLOTS = ("rank1", "det", "roc", "cmc", "sweep", "responses", "loss")
TABLES = ("results", "cells", "probes", "comparisons", "sweep", "notes")
DRAWINGS = tuple(f"plots/{name}.{suffix}" for name in PLOTS for suffix in ("svg", "pdf", "csv"))
DERIVED = (*(f"{name}.csv" for name in TABLES), "results.tex", "report.html", *DRAWINGS)
FILES = (*DERIVED, RESULTS, CONFIG)  # the config leaves last: it shows that the rest are a run's
# Folders with files for each method.
KEPT = {"scores": ".npz", "models": ".safetensors", "submissions": ".csv"}


def fingerprint(
    name: str, contender: Contender, plan: Plan, templates: Table, settings: Settings
) -> str:
    """Changes with anything that could change a method's outcome, other than code."""
    if not isinstance(contender, Unfitted):  # which has no fitting to spare
        return uuid.uuid4().hex
    choices = (
        settings.seed,
        contender.grid,
        settings.pictures,
        settings.all_scores,
        settings.keep_models,
    )
    run = gerfjax.__version__, name, str(contender.method), choices, plan.protocol
    digest = hashlib.sha256(repr(run).encode())
    digest.update(repr([one.label for one in plan.walks.data]).encode())
    digest.update(templates.labels[SHORT].tobytes())
    for feature in contender.features:
        digest.update(templates.data[feature].checksum.digest())
    for round_ in plan.rounds:
        for rows in (round_.train, *round_.galleries, *(t.probes for t in round_.trials.values())):
            digest.update(rows.tobytes() + b"|")
    digest.update(b"".join(hashes.tobytes() for hashes in templates.labels[HASHES]))
    for step in contender.method.plugins:
        origin = resuming.file_of(step) or uuid.uuid4().hex
        digest.update(f"{origin} {getattr(step.entry.target, '__qualname__', '')}".encode())
    return digest.hexdigest()[:24]


@dataclasses.dataclass(frozen=True)
class RunFolder:
    """Where a run saves each finished method, and in the end its outputs."""

    path: Path
    code_at_start: resuming.Stamps = dataclasses.field(default_factory=resuming.loaded_code)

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
        files = [*filter(_is_ours, self.files_of(methods))]
        return files + [self.path / name for name in FILES if (self.path / name).is_file()]

    def files_of(self, methods: list[str]) -> list[Path]:
        """The scores, models and submissions that are named as those of these methods."""
        stems = tuple(file_name(method) + end for method in methods for end in ".-")
        files = (file for kind, end in KEPT.items() for file in self.path.glob(f"{kind}/*{end}"))
        return [file for file in files if file.name.startswith(stems)]

    def check_free(self, methods: list[str]) -> None:
        """Stops before any work if the run would write over a file that no run wrote."""
        wanted = [*(self.path / name for name in FILES), *self.files_of(methods)]
        blocking = [self.path / name for name in ("plots", *KEPT, EARLIER)]
        taken = {path for path in wanted if path.exists()} - set(self.earlier_files())
        taken |= {path for path in blocking if path.is_file()}
        remedy = "Give --out another folder."
        require(not taken, f"{first_few(sorted(taken))}: no run wrote this. {remedy}")

    def work(self, key: str) -> Path:
        """A hidden folder for work in progress."""
        (path := self.path / UNFINISHED / key).mkdir(parents=True, exist_ok=True)
        return path

    def checkpoints(self) -> Path:
        """Where networks keep their training until the run is done."""
        return resuming.open_checkpoints(self.work("checkpoints"), self.code_at_start)

    def file_for(self, key: str, kind: str, method: str, part: str) -> Path:
        """Where a method's scores, model or submission wait until the run is done."""
        stem = "-".join(file_name(text) for text in (method, part) if text)
        return self.work(key) / kind / f"{stem}{KEPT[kind]}"

    def save_outcome(self, key: str, outcome: Outcome) -> None:
        """Keeps a finished method, with the state of the code that made it."""
        code = json.dumps(resuming.loaded_code() | self.code_at_start)
        with atomic(self.work(key) / "outcome.npz") as draft:
            np.savez(draft, code=code, **outcome.as_arrays())  # type: ignore[arg-type]

    def finished_outcome(self, key: str) -> Outcome | None:
        """What an interrupted run kept, unless any code has changed since."""
        if not (path := self.work(key) / "outcome.npz").exists():
            return None
        with np.load(path) as saved:
            if resuming.is_unchanged(json.loads(str(saved["code"]))):
                return Outcome.of_arrays(saved)
        shutil.rmtree(self.work(key))
        return None

    @contextlib.contextmanager
    def publishing(self, keys: list[str], only_derived: bool = False) -> Iterator[Path]:
        """Gives a folder to fill. What an earlier run left moves to earlier/1, earlier/2, …"""
        shutil.rmtree(self.work("final"))
        yield (final := self.work("final"))
        for key in keys:
            for file in self.work(key).glob("*/[!.]*"):
                _move(file, final / file.relative_to(self.work(key)))
            shutil.rmtree(self.work(key))
        attic = fresh_name(self.path / EARLIER)
        derived = [path for name in DERIVED if (path := self.path / name).is_file()]
        for path in derived if only_derived else self.earlier_files():
            _move(path, attic / path.relative_to(self.path))
        files = [path for path in final.rglob("*") if path.is_file()]
        order = {CONFIG: -1, "results.csv": 1}  # the results appear only when all else is there
        for path in sorted(files, key=lambda path: order.get(path.name, 0)):
            _move(path, self.path / path.relative_to(final))
        shutil.rmtree(final if only_derived else self.path / UNFINISHED)
        for name in (*KEPT, UNFINISHED):
            with contextlib.suppress(OSError):
                (self.path / name).rmdir()  # if it is empty


def _move(file: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    file.rename(to)


def _is_ours(file: Path) -> bool:
    if file.suffix == KEPT["models"]:
        with file.open("rb") as opened:
            return b'"gerfjax"' in opened.read(1 << 22)
    if file.suffix == KEPT["submissions"]:
        with file.open("rb") as opened:
            return b",rank1," in opened.readline(1 << 10)
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return "probe_subjects.npy" in archive.namelist()
