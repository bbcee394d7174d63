"""Score matrices as files: written by a run, and read back from it or from anyone."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from gerfjax.bench.labelled import Labelled, label_arrays, unusable_array
from gerfjax.core.errors import require
from gerfjax.core.table import Table
from gerfjax.core.walk import Label, Rows, natural_order
from gerfjax.evaluation.contenders import Blocks
from gerfjax.evaluation.harness import Matrix
from gerfjax.files import atomic, file_name
from gerfjax.pipeline.fusion import z_normalise

ROWS_AT_A_TIME = 256


def arrays_of(method: str, matrix: Matrix, walks: Table, bias: str) -> dict[str, Any]:
    """All of a score file but the scores."""
    arrays = {f"rows_of_{name}": rows for name, rows in matrix.probe_sets.items()}
    arrays |= label_arrays(walks.take(matrix.probes), "probe_")
    arrays |= label_arrays(walks.take(matrix.gallery), "gallery_")
    arrays |= unusable_array(walks.take(matrix.unusable))
    return {**arrays, "warning": bias, "method": method, "part": matrix.name}


def save_scores(path: Path, matrix: Matrix, arrays: dict[str, Any]) -> None:
    """An .npz, written row by row since the matrix may not fit in memory."""
    with atomic(path) as draft:
        np.savez(draft, **arrays)
        with (
            zipfile.ZipFile(draft, "a") as archive,
            archive.open("scores.npy", "w", force_zip64=True) as file,
        ):
            shape = len(matrix.probes), len(matrix.gallery)
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for start in range(0, len(matrix.probes), ROWS_AT_A_TIME):
                file.write(matrix.scores[start : start + ROWS_AT_A_TIME].tobytes())


def files_of_method(folder: Path, method: str) -> list[Path]:
    """Those in a run's scores/ that say that they are this method's."""

    def owner(path: Path) -> str:
        with np.load(path) as file:
            return str(file.get("method", ""))

    paths = sorted(
        folder.glob(f"{file_name(method)}*.npz"), key=lambda path: natural_order(path.name)
    )
    return [path for path in paths if zipfile.is_zipfile(path) and owner(path) == method]


def saved_in(run: Path, method: str) -> list[dict[str, Any]]:
    """The arrays of each score file that a run wrote for a method."""
    return [
        {**Labelled.read(path, method).arrays} for path in files_of_method(run / "scores", method)
    ]


class ScoreFile(NamedTuple):
    """One matrix of distances, with its labels."""

    file: Labelled
    scores: Float[np.ndarray, "probes gallery"]
    probes: list[Label]
    gallery: list[Label]

    @classmethod
    def read(cls, source: Any, name: str) -> "ScoreFile":
        """A probe with no template has a row of infinities. All else must be finite."""
        file = Labelled.read(source, name)
        scores = file.numbers("scores")
        shape = f"'scores' has the shape {scores.shape}"
        require(
            scores.ndim == 2, f"{file.where}: {shape}. Give probes down and the gallery across."
        )
        probes, gallery = (
            file.labels(len(scores), "probe_"),
            file.labels(scores.shape[1], "gallery_"),
        )
        is_broken = ~np.isfinite(scores).all(1) & ~(scores == np.inf).all(1)
        file.require_finite(is_broken, probes)
        found = cls(file, scores, probes, gallery)
        backward = "true pairs score higher than others, so these are similarities"
        require(not found.is_backward, f"{file.where}: {backward}. Negate them to make distances.")
        return found

    @property
    def is_backward(self) -> bool:
        """Whether true pairs score higher than the rest, by over three standard errors."""
        rows = np.flatnonzero(np.isfinite(self.scores[:, 0]))[:: len(self.scores) // 500 + 1]
        probing = np.array([self.probes[row].subject for row in rows], str)
        same = probing[:, None] == np.array([label.subject for label in self.gallery])
        true = np.asarray(z_normalise(self.scores[rows]))[same]
        return bool(true.size and true.mean() > 3 / np.sqrt(same.any(1).sum()))


def read_score_files(source: Any, name: str) -> list[ScoreFile]:
    """A run may write several for one method. Any one of those stands for them all."""
    first = ScoreFile.read(source, name)
    if not (isinstance(source, str | Path) and str(first.file.arrays.get("part", ""))):
        return [first]
    siblings = files_of_method(Path(source).expanduser().parent, str(first.file.array("method")))
    return [ScoreFile.read(path, name) for path in siblings] or [first]


class _Placed(NamedTuple):
    source: ScoreFile
    rows: Int[np.ndarray, " walks"]  # of each of the run's walks in the matrix; -1 if it has none
    columns: Int[np.ndarray, " walks"]


class Given(NamedTuple):
    """Outside scores as a scorer."""

    parts: list[_Placed]
    walks: Table
    is_usable: Bool[np.ndarray, " walks"]
    recipe: str = "scores, as given"

    @classmethod
    def of(
        cls, files: list[ScoreFile], walks: Table, is_readable: Bool[np.ndarray, " walks"]
    ) -> "Given":
        """For a run's table of recordings."""
        parts, is_usable = [], np.ones(walks.walk_count, bool)
        is_listed = np.zeros_like(is_usable)
        for one in files:
            rows, columns = (one.file.places(side, walks) for side in (one.probes, one.gallery))
            is_usable &= ~one.file.unusable(walks) & ~((rows >= 0) & np.isinf(one.scores[rows, 0]))
            is_listed |= (rows >= 0) | (columns >= 0)
            parts.append(_Placed(one, rows, columns))
        return cls(parts, walks, is_usable & (is_readable | is_listed))

    def usable(self, templates: Table) -> Bool[np.ndarray, " walks"]:
        """All but those that cannot be read, or that the files call unusable."""
        return self.is_usable

    def blocks(self, templates: Table, probes: Rows, galleries: Sequence[Rows]) -> Blocks:
        """Each gallery from the smallest matrix that has all of it, and all the probes."""
        parts = [self._part_with(probes, gallery) for gallery in galleries]
        for start in range(0, len(probes), ROWS_AT_A_TIME):
            block = probes[start : start + ROWS_AT_A_TIME]
            pairs = zip(parts, galleries, strict=True)
            yield [
                one.source.scores[np.ix_(one.rows[block], one.columns[own])] for one, own in pairs
            ]

    def _part_with(self, probes: Rows, gallery: Rows) -> _Placed:
        def missing(part: _Placed) -> Rows:
            return np.r_[probes[part.rows[probes] < 0], gallery[part.columns[gallery] < 0]]

        best = min(self.parts, key=lambda part: (len(missing(part)), part.source.scores.size))
        best.source.file.require_all(self.walks, missing(best), best.source.probes)
        return best
