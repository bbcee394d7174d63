"""Enrolling everyone in a folder, manifest or dataset."""

from __future__ import annotations

import dataclasses
import itertools
from typing import Any

from gerfjax.config import resolve
from gerfjax.data.loading import open_data
from gerfjax.data.plan import with_view
from gerfjax.pipeline.extraction import read_all
from gerfjax.recognition.gallery import Gallery
from gerfjax.walk import Note, log_notes

PER_TRANSACTION = 256  # walks. An interrupted enrolment keeps those done, and can be run again.


def enroll_all(gallery: Gallery, data: Any = None, **settings: Any) -> int:
    """Adds every usable walk, or those with the role gallery. Returns how many were new."""
    resolved = resolve(data=data, **settings)
    recordings, notes, size = open_data(dataclasses.replace(resolved, size=gallery.size))
    recordings = [
        one for one in with_view(recordings, resolved.view) if one.label.role in ("", "gallery")
    ]
    readings, added = zip(recordings, read_all(recordings, [], size), strict=True), 0
    while batch := list(itertools.islice(readings, PER_TRANSACTION)):
        usable = []
        for recording, (walk, _, said) in batch:
            notes += said
            if walk and not walk.flaw:
                usable.append((recording.label.subject, walk))
            elif walk:
                notes.append(Note(recording.where, f"not enrolled: {walk.flaw}"))
        added += gallery.enroll_walks(usable)
    log_notes(notes, "`gerfjax inspect`")
    return added
