"""Templates and their labels, for use elsewhere."""

from typing import Any

import numpy as np

from gerfjax.config import resolve
from gerfjax.core.errors import require
from gerfjax.core.notes import log_notes
from gerfjax.core.recipe import parse_feature
from gerfjax.core.table import Table
from gerfjax.data.loading import open_data
from gerfjax.files import atomic, new_file
from gerfjax.pipeline.extraction import extract_all
from gerfjax.protocols.plan import with_view


def extract(
    data: Any = None, *, feature: Any = "gei", overwrite: bool = False, **settings: Any
) -> dict[str, Any]:
    """A feature's templates with their labels, for use elsewhere.

    Args:
        data: As for `evaluate`.
        feature: A name with any options, or a function of a `Walk`.
        overwrite: Whether `out` may replace a file.
        **settings: The flags of `gerfjax extract`. With `out`, the arrays are saved as an .npz too.

    Returns:
        The arrays `templates`, `subjects`, `walks`, `views` and `notes`.

    Examples:
        >>> gerfjax.extract(dataset="synthetic", subjects=2)["templates"].shape
        (18, 128, 88)
    """
    resolved = resolve(data=data, **settings)
    step = parse_feature(feature, resolved.set)
    out = new_file(resolved.out, overwrite) if resolved.out else None
    recordings, notes, size, _ = open_data(resolved).logged()
    walks = Table.of_recordings(with_view(recordings, resolved.view))
    templates, more_notes = extract_all(walks, [step], size)
    log_notes(notes := notes + more_notes, "the array 'notes'")
    kept = templates.take(templates.data[step].filled)
    arrays = {"templates": kept.read()[step]}
    arrays |= {f"{name}s": kept.labels[name] for name in ("subject", "walk", "view")}
    arrays["notes"] = np.array([f"{note.where}: {note.what}" for note in notes], str)
    if out:
        require(hasattr(arrays["templates"], "shape"), f"{step.name} gives no one array to save.")
        with atomic(out) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
    return arrays
