"""Templates and their labels, for use elsewhere."""

from __future__ import annotations

from typing import Any

import numpy as np

from gerfjax.config import resolve
from gerfjax.data.loading import open_data
from gerfjax.data.plan import with_view
from gerfjax.files import atomic, new_file
from gerfjax.pipeline.extraction import extract_all
from gerfjax.pipeline.recipe import parse_feature
from gerfjax.walk import log_notes


def extract(
    data: Any = None, *, feature: str = "gei", overwrite: bool = False, **settings: Any
) -> dict[str, np.ndarray]:
    """`templates`, `subjects`, `walks`, `views` and `notes`; with `out`, saved as an .npz too."""
    resolved = resolve(data=data, **settings)
    step = parse_feature(feature, resolved.set)
    out = new_file(resolved.out, overwrite) if resolved.out else None
    recordings, notes, size = open_data(resolved)
    templates = extract_all(with_view(recordings, resolved.view), [step], size)
    log_notes(notes := notes + templates.notes, "the array 'notes'")
    rows = np.flatnonzero(templates.usable[step])
    arrays = {"templates": templates.stores[step][rows]}
    for field in ("subject", "walk", "view"):
        arrays[f"{field}s"] = np.array([getattr(templates.labels[row], field) for row in rows])
    arrays["notes"] = np.array([f"{note.where}: {note.what}" for note in notes], str)
    if out:
        with atomic(out) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
    return arrays
