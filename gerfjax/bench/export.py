"""Aligned silhouettes as files that other tools read, so that video is segmented only once."""

import itertools
import json
import pickle
import re
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gerfjax.config import resolve
from gerfjax.core.errors import require, unknown
from gerfjax.core.notes import log_notes
from gerfjax.core.walk import Label, Pictures, Walk, runs_of
from gerfjax.data.loading import open_data
from gerfjax.files import file_name
from gerfjax.pipeline.extraction import read_all
from gerfjax.protocols.selection import with_view
from gerfjax.reading import exports

FORMATS = ("png", "opengait")
OPENGAIT_SIZE = (64, 44)  # which it keeps padded to a square
BETWEEN_PASSES = 0.4  # seconds; and the shortest that a pass can be


def export(data: Any = None, *, format: str = "png", **settings: Any) -> Path:
    """Writes every walk's aligned silhouettes, a sequence for each pass, and returns the folder.

    Args:
        data: As for `evaluate`.
        format: `png` for subject/walk/frames, or `opengait` for subject/walk/view/view.pkl.
        **settings: The flags of `gerfjax export`. `out` is a new or empty folder.

    Examples:
        >>> folder = gerfjax.export(dataset="synthetic", subjects=2, format="opengait", out="tree")
        >>> len(list(folder.glob("*/*/*/*.pkl")))
        18
    """
    resolved, format = resolve(data=data, **settings), format.strip().lower()
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    require(resolved.out, "Give --out, the folder to write.")
    out = Path(str(resolved.out)).expanduser().resolve()
    is_free = not out.exists() or (out.is_dir() and not any(out.iterdir()))
    require(is_free, f"{out} exists and is not an empty folder. Give --out another.")
    recordings, notes, size, _ = open_data(resolved).logged()
    recordings = with_view(recordings, resolved.view)
    aligned_to = OPENGAIT_SIZE if format == "opengait" and not resolved.size else size
    out.parent.mkdir(parents=True, exist_ok=True)
    entries: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
        (draft := Path(scratch) / "tree").mkdir()
        for one, reading in zip(recordings, read_all(recordings, [], aligned_to), strict=True):
            notes += reading.notes
            entry: dict[str, Any] = {"label": one.label, "passes": [], "problem": reading.problem}
            if walk := reading.walk:
                require(not walk.averaged, f"{one.where} is a GEI, which has no frames to export.")
                entry |= {"numbers": walk.numbers.tolist(), "fps": walk.fps, "period": walk.period}
                entry["passes"] = _write_passes(draft, one.label, walk, format)
            entries.append(entry)
        require(
            any(entry["passes"] for entry in entries), "No walk can be read. Try `gerfjax inspect`."
        )
        index = {"version": exports.VERSION, "size": size, "walks": entries}
        (draft / exports.INDEX).write_text(json.dumps(index), encoding="utf-8")
        if out.exists():
            out.rmdir()
        draft.rename(out)
    log_notes(notes, "`gerfjax inspect`")
    return out


def _write_passes(root: Path, label: Label, walk: Walk, format: str) -> list[str]:
    """Their folders, from the root."""
    gap = BETWEEN_PASSES * walk.fps
    runs = runs_of(walk.numbers, gap) if walk.grey is not None else []
    starts = [run.start for run in runs if run.stop - run.start >= gap][1:]
    subject, name, view = map(_folder_name, (label.subject, label.walk, label.view or "000"))
    folders = []
    for number, frames in enumerate(np.split(walk.frames, starts), 1):
        stem = f"{name}-pass{number}" if starts else name
        names = itertools.chain([stem], (f"{stem}-{again}" for again in itertools.count(2)))
        views = [view] if label.view or format == "opengait" else []
        folder = next(p for n in names if not (p := root.joinpath(subject, n, *views)).exists())
        folder.mkdir(parents=True)
        _write_frames(folder, frames, format)
        folders.append(folder.relative_to(root).as_posix())
    return folders


def _folder_name(text: str) -> str:
    return text if re.fullmatch(r"\w([\w .-]{0,60}\w)?", text) else file_name(text)


def _write_frames(folder: Path, frames: Pictures, format: str) -> None:
    if format == "opengait":
        margin = max(frames.shape[1] - frames.shape[2], 0) // 2
        square = np.pad(frames, ((0, 0), (0, 0), (margin, margin)))
        (folder / f"{folder.name}.pkl").write_bytes(pickle.dumps(square, 4))
        return
    for number, frame in enumerate(frames, 1):
        (folder / f"{number:05d}.png").write_bytes(cv2.imencode(".png", frame)[1].tobytes())
