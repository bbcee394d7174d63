"""Enrolling everyone in a folder, manifest or dataset."""

import dataclasses
import itertools
from typing import Any

from gerfjax.config import resolve
from gerfjax.core.errors import require
from gerfjax.core.notes import Note, log_notes
from gerfjax.data.loading import open_data
from gerfjax.pipeline.extraction import read_all
from gerfjax.protocols.selection import with_view
from gerfjax.recognition.gallery import Gallery

PER_TRANSACTION = 256  # walks. An interrupted enrolment keeps those done, and can be run again.


def enroll_all(gallery: Gallery, data: Any = None, **settings: Any) -> int:
    """Enrols every usable walk of some data, or those with the role gallery.

    Args:
        gallery: Where to.
        data: As for `evaluate`.
        **settings: The flags of `gerfjax enroll`.

    Returns:
        How many walks were new.

    Examples:
        >>> gallery = gerfjax.Gallery("everyone.db", recogniser)
        >>> gerfjax.enroll_all(gallery, gerfjax.from_arrays(geis, subjects))
        12
    """
    resolved = resolve(data=data, **settings)
    segmenter = resolved.segmenter or gallery.segmenter
    resolved = dataclasses.replace(resolved, size=gallery.size, segmenter=segmenter)
    recordings, notes, size, _ = open_data(resolved).logged()
    recordings = with_view(recordings, resolved.view)
    recordings = [one for one in recordings if one.label.role in ("", "gallery")]
    readings = zip(recordings, read_all(recordings, [], size), strict=True)
    added, any_usable = 0, False
    while batch := list(itertools.islice(readings, PER_TRANSACTION)):
        usable = []
        for recording, (walk, _, its_notes, _) in batch:
            notes += its_notes
            if walk and not walk.flaw:
                usable.append((recording.label.subject, walk))
            elif walk:
                notes.append(Note(recording.where, f"not enrolled: {walk.flaw}"))
        if usable:
            added, any_usable = added + gallery.enroll_walks(usable), True
    log_notes(notes, "`gerfjax inspect`")
    require(any_usable, "Nobody is enrolled: no walk can be used. `gerfjax inspect` shows why.")
    return added
