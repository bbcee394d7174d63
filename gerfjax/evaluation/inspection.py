"""A look at data before any run: counts, periods, pictures, and all that would be left out."""

import dataclasses
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jaxtyping import UInt8

from gerfjax.config import resolve
from gerfjax.core.errors import GerfjaxError, require
from gerfjax.core.notes import Note
from gerfjax.core.walk import Label, Walk
from gerfjax.data.loading import open_data, plan_for
from gerfjax.evaluation.harness import roles_of
from gerfjax.files import atomic, fresh_name, write_csv
from gerfjax.pipeline.extraction import read_all
from gerfjax.protocols.leaks import LeakError, alike_names, shared_content
from gerfjax.protocols.plan import with_view

SHEET_WALKS, SHEET_FRAMES, SHEET_HEIGHT = 48, 8, 96


@dataclasses.dataclass(frozen=True)
class Inspection:
    """What `inspect` found. It prints as a summary."""

    walks: list[tuple[Label, int, float | None]]  # usable frames, and the period in seconds
    notes: list[Note]
    sheet: UInt8[np.ndarray, "rows columns 3"]
    folder: Path | None = None

    def __str__(self) -> str:
        labels = [label for label, _, _ in self.walks]
        frames = [count for _, count, _ in self.walks if count]
        periods = [period for _, _, period in self.walks if period]
        views = sorted({label.view for label in labels} - {""})
        counts = f"{len(labels)} walks of {len({label.subject for label in labels})} subjects"
        lines = [f"{counts}; {len(labels) - len(frames)} cannot be used."]
        if views:
            lines[0] += f" Views: {', '.join(views)}."
        spreads = ("Usable frames", frames, ".0f"), ("Period in seconds", periods, ".2f")
        for title, values, form in (spread for spread in spreads if spread[1]):
            low, middle, high = (format(one, form) for one in np.percentile(values, [0, 50, 100]))
            lines.append(f"{title}: {low} to {high}, median {middle}, over {len(values)} walks.")
        serious = [note for note in self.notes if not note.routine]
        lines += [f"{note.where}: {note.what}" for note in serious]
        if routine := len(self.notes) - len(serious):
            lines.append(f"{routine} more notes list the blank and partial frames left out.")
        if self.folder:
            lines.append(f"Wrote walks.csv, notes.csv and sheet.png to {self.folder}")
        return "\n".join(lines)


def inspect(data: Any = None, **settings: Any) -> Inspection:
    """Reads every walk, and says what a run would count, doubt or leave out.

    Args:
        data: As for `evaluate`.
        **settings: The flags of `gerfjax inspect`. `out` gets tables and a contact sheet.

    Examples:
        >>> str(gerfjax.inspect(dataset="synthetic", subjects=2)).splitlines()[0]
        '18 walks of 2 subjects; 0 cannot be used.'
    """
    resolved = resolve(data=data, **settings)
    found = open_data(resolved)
    recordings, notes = with_view(found.recordings, resolved.view), list(found.notes)
    try:
        plan = plan_for(resolved, found._replace(notes=[]))
        roles = {plan.walks.data[row].label[:3]: role for row, role in roles_of(plan).items()}
        notes += plan.notes
    except LeakError:
        raise
    except GerfjaxError as error:
        roles = {}
        notes.append(Note("evaluate would stop", str(error)))
    shown = set(np.linspace(0, len(recordings) - 1, SHEET_WALKS).round().astype(int))
    walks, hashes, strips = [], [], []
    for row, reading in enumerate(read_all(recordings, [], found.size)):
        walk = reading.walk
        label = recordings[row].label
        notes += reading.notes
        hashes.append(reading.hashes)
        period = walk.period / walk.fps if walk and walk.period else None
        walks.append((label, len(walk.frames) if walk else 0, period))
        if walk and row in shown:
            strips.append(_strip(label, walk))
    own_roles = [roles.get(one.label[:3], "unused") for one in recordings]
    notes += alike_names(recordings) + shared_content(recordings, hashes, own_roles)
    inspection = Inspection(walks, notes, _sheet(strips))
    return _save(inspection, Path(resolved.out).expanduser()) if resolved.out else inspection


def _strip(label: Label, walk: Walk) -> UInt8[np.ndarray, "rows columns 3"]:
    """The mean frame, then frames from across the walk, each tinted over its video frame."""
    size = (round(SHEET_HEIGHT * walk.size[1] / walk.size[0]), SHEET_HEIGHT)
    tiles = [np.dstack([walk.portrait()] * 3)]
    for frame in np.linspace(0, len(walk.frames) - 1, SHEET_FRAMES).round().astype(int):
        mask = walk.frames[frame][..., None] * float(not walk.averaged)
        behind = 0 if walk.grey is None else 0.75 * walk.grey[frame][..., None]
        tiles.append(behind + mask * ([1, 1, 1] if walk.grey is None else [0, 0.1, 0.5]))
    pictures = np.clip(tiles, 0, 255).astype(np.uint8)
    strip = np.hstack([cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in pictures])
    strip = np.pad(strip, ((18, 4), (0, 8), (0, 0)), constant_values=255)
    font = cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(strip, str(label), (2, 13), font, 0.45, (0, 0, 0), 1, cv2.LINE_AA)


def _sheet(strips: list[np.ndarray]) -> UInt8[np.ndarray, "rows columns 3"]:
    if len(strips) < 9:
        return np.vstack(strips or [np.full((1, 1, 3), 255, np.uint8)])
    strips = strips + [np.full_like(strips[0], 255)] * (-len(strips) % 3)
    return np.vstack([np.hstack(strips[start : start + 3]) for start in range(0, len(strips), 3)])


def _save(inspection: Inspection, folder: Path) -> Inspection:
    require(not folder.is_file(), f"{folder} is a file. Give --out a folder.")
    if any((folder / name).exists() for name in ("walks.csv", "notes.csv", "sheet.png")):
        folder = fresh_name(folder)
    walks = inspection.walks
    rows = ([*label[:3], frames, period and round(period, 3)] for label, frames, period in walks)
    write_csv(folder / "walks.csv", ["subject", "walk", "view", "frames", "period_seconds"], rows)
    write_csv(folder / "notes.csv", ["where", "what"], (note[:2] for note in inspection.notes))
    with atomic(folder / "sheet.png") as draft:
        draft.write_bytes(cv2.imencode(".png", inspection.sheet)[1].tobytes())
    return dataclasses.replace(inspection, folder=folder)
