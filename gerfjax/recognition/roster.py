"""A gallery's people in memory, and the false-accept rates measured among them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gerfjax.progress import track
from gerfjax.recognition.calibration import Calibration, calibrate, calibrate_pairs
from gerfjax.recognition.recogniser import Recogniser
from gerfjax.recognition.training import spread_over_subjects

if TYPE_CHECKING:
    from jaxtyping import Float, Int

MOST_STRANGERS, MOST_REFERENCES, AT_A_TIME = 1024, 512, 256  # walks


class Roster(NamedTuple):
    revision: str
    recogniser: Recogniser
    names: list[str]
    subjects: Int[np.ndarray, " walks"]  # into `names`
    embeddings: list[Float[np.ndarray, "walks ..."]]


class OwnRates(NamedTuple):
    pair: Calibration  # one walk against one walk
    search: Calibration  # one walk against all the others' walks


def measure_own_rates(roster: Roster) -> OwnRates:
    """Enrolled walks play strangers, each with its own person left out of the gallery."""
    _, recogniser, _, subjects, embeddings = roster
    strangers = spread_over_subjects(subjects, MOST_STRANGERS)
    references = spread_over_subjects(subjects, MOST_REFERENCES)
    nearest, parts = [], []
    blocks = np.split(strangers, range(AT_A_TIME, len(strangers), AT_A_TIME))
    for rows in track(blocks, "Calibrating on the gallery", len(blocks)):
        distances = recogniser.compare(
            [channel[rows] for channel in embeddings], embeddings, subjects
        ).distances
        nearest.append(distances.min(1, where=subjects[rows, None] != subjects, initial=np.inf))
        distances[np.arange(len(rows)), rows] = np.nan
        parts.append((distances[:, references], subjects[rows], subjects[references]))
    search = calibrate(np.concatenate(nearest), subjects[strangers, None], np.empty(0))
    return OwnRates(calibrate_pairs(parts), search)
