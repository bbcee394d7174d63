"""What a model remembers of its training walks: enough to notice them in a test, and no more."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from gerfjax.core.table import Table
from gerfjax.pipeline.extraction import HASHES

FRAMES_KEPT = 6  # of each walk


class Provenance(NamedTuple):
    """One-way hashes, from which no picture can be made."""

    frames: Int[np.ndarray, " _frames"]
    subjects: Int[np.ndarray, " _subjects"]  # of a published dataset only

    @classmethod
    def of(cls, training: Table, dataset: str | None) -> "Provenance":
        """From rows of a table of templates."""
        few = (hashes[:FRAMES_KEPT] for hashes in training.labels[HASHES])
        frames = np.concatenate([np.zeros(0, np.int64), *few])
        return cls(
            np.unique(frames), np.unique(_names(training.subjects if dataset else (), dataset))
        )

    def has_walks(self, walks: Table) -> Bool[np.ndarray, " walks"]:
        """Which share frames with a training walk. One frame in common could be chance."""
        hashes = walks.labels[HASHES]
        counts = np.array([*map(len, hashes)])
        rows = np.repeat(np.arange(len(counts)), counts)
        shared = np.bincount(rows, np.isin(np.concatenate(hashes), self.frames), len(counts))
        return shared >= np.clip(counts, 1, 2)

    def has_subjects(self, walks: Table, dataset: str | None) -> Bool[np.ndarray, " walks"]:
        """Which are of a training subject, in any copy of the same published dataset."""
        return np.isin(_names(walks.subjects, dataset), self.subjects)


def _names(subjects: Iterable[str], dataset: str | None) -> Int[np.ndarray, " subjects"]:
    digests = (hashlib.sha256(f"{dataset} {name}".encode()).digest()[:8] for name in subjects)
    return np.frombuffer(b"".join(digests), "<i8")
