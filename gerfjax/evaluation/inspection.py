"""A look at data before any run: counts, periods, pictures, and all that would be left out."""

import dataclasses
import html
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jaxtyping import UInt8

from gerfjax.config import resolve
from gerfjax.core.errors import GerfjaxError, require
from gerfjax.core.notes import Note
from gerfjax.core.walk import Label
from gerfjax.data.loading import open_data, plan_for
from gerfjax.evaluation import sheets
from gerfjax.evaluation.doubts import roles_of
from gerfjax.files import atomic, data_uri, fresh_name, write_csv
from gerfjax.pipeline.extraction import read_all
from gerfjax.protocols.leaks import LeakError, alike_names, shared_content
from gerfjax.protocols.selection import with_view

SHEET_WALKS = 48
_FILES = ("walks.csv", "notes.csv", "sheet.png", "masks")


@dataclasses.dataclass(frozen=True)
class Inspection:
    """What `inspect` found. It prints as a summary."""

    walks: list[tuple[Label, int, float | None]]  # usable frames, and the period in seconds
    notes: list[Note]
    sheet: UInt8[np.ndarray, "rows columns 3"]
    folder: Path | None = None
    qualities: Sequence[float | None] = ()  # of each walk
    flaws: Sequence[str] = ()  # why each cannot be used, if it cannot
    layout: str = ""

    def __str__(self) -> str:
        labels = [label for label, _, _ in self.walks]
        frames = [count for _, count, _ in self.walks if count]
        periods = [period for _, _, period in self.walks if period]
        views = sorted({label.view for label in labels} - {""})
        counts = f"{len(labels)} walks of {len({label.subject for label in labels})} subjects"
        lines = [f"{counts}; {len(labels) - len(frames)} cannot be used."]
        if refused := sum(map(bool, self.flaws)) - (len(labels) - len(frames)):
            lines[0] += f" {refused} more can be scored, but are too flawed to enrol or identify."
        if views:
            lines[0] += f" Views: {', '.join(views)}."
        lines += [self.layout] * bool(self.layout)
        spreads: list[Any] = [
            ("Usable frames", frames, ".0f"),
            ("Period in seconds", periods, ".2f"),
        ]
        spreads += [("Quality, from 0 to 1", [q for q in self.qualities if q is not None], ".2f")]
        for title, values, form in (spread for spread in spreads if spread[1]):
            low, middle, high = (format(one, form) for one in np.percentile(values, [0, 50, 100]))
            lines.append(f"{title}: {low} to {high}, median {middle}, over {len(values)} walks.")
        serious = [note for note in self.notes if not note.routine]
        lines += map(str, serious)
        if routine := len(self.notes) - len(serious):
            lines.append(f"{routine} more notes list routine things, such as frames left out.")
        if self.folder:
            lines.append(f"Wrote walks.csv, notes.csv and sheet.png to {self.folder}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        sheet = data_uri("image/png", cv2.imencode(".png", self.sheet)[1].tobytes())
        return f'<pre>{html.escape(str(self))}</pre><img alt="Contact sheet" src="{sheet}">'


def inspect(data: Any = None, *, video: bool = False, **settings: Any) -> Inspection:
    """Reads every walk, and says what a run would count, doubt or leave out.

    Args:
        data: As for `evaluate`.
        video: Whether `out` gets a video of each walk's masks too.
        **settings: The flags of `gerfjax inspect`. `out` gets tables and a contact sheet.

    Examples:
        >>> str(gerfjax.inspect(dataset="synthetic", subjects=2)).splitlines()[0]
        '18 walks of 2 subjects; 0 cannot be used.'
    """
    resolved = resolve(data=data, **settings)
    require(resolved.out or not video, "Give --out a folder for the videos.")
    folder = _free_folder(Path(resolved.out).expanduser()) if resolved.out else None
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
    walks, qualities, flaws, hashes, strips = [], [], [], [], []
    for row, reading in enumerate(read_all(recordings, [], found.size)):
        walk = reading.walk
        label = recordings[row].label
        notes += reading.notes
        hashes.append(reading.hashes)
        period = walk.period / walk.fps if walk and walk.period else None
        walks.append((label, len(walk.frames) if walk else 0, period))
        qualities.append(walk.quality.score if walk and walk.quality else None)
        flaws.append((walk.flaw or "") if walk else reading.problem)
        if walk and row in shown:
            strips.append(sheets.strip(str(label), walk))
        if walk and video and folder and not walk.averaged:
            name = re.sub(r"\W+", "-", str(label))[-80:]
            sheets.write_masks(folder / "masks" / f"{row + 1}-{name}.mp4", walk)
    own_roles = [roles.get(one.label[:3], "unused") for one in recordings]
    notes += alike_names(recordings) + shared_content(recordings, hashes, own_roles)
    inspection = Inspection(
        walks, notes, sheets.sheet(strips), folder, qualities, flaws, found.layout
    )
    if folder:
        _save(inspection, folder)
    return inspection


def _free_folder(folder: Path) -> Path:
    require(not folder.is_file(), f"{folder} is a file. Give --out a folder.")
    return fresh_name(folder) if any((folder / name).exists() for name in _FILES) else folder


def _save(inspection: Inspection, folder: Path) -> None:
    each = zip(inspection.walks, inspection.qualities, inspection.flaws, strict=True)
    rows = (
        [*label[:3], frames, period and round(period, 3), quality and round(quality, 3), flaw]
        for (label, frames, period), quality, flaw in each
    )
    header = ["subject", "walk", "view", "frames", "period_seconds", "quality", "flaw"]
    write_csv(folder / "walks.csv", header, rows)
    write_csv(folder / "notes.csv", ["where", "what"], (note[:2] for note in inspection.notes))
    with atomic(folder / "sheet.png") as draft:
        draft.write_bytes(cv2.imencode(".png", inspection.sheet)[1].tobytes())
