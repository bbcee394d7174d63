"""Turning those of a set's ready GEIs that face the other way from the rest."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gerfjax.core.errors import UnusableWalkError
from gerfjax.core.notes import Kind, Note
from gerfjax.core.walk import Clip, Picture, Recording
from gerfjax.reading.energies import lopsidedness, other_way

SAMPLES = 64  # GEIs of each view, which show how most face


def facing_one_way(recordings: list[Recording]) -> list[Recording]:
    """The same recordings. Nothing is read until one turns out to be a GEI."""

    @functools.cache
    def unusual(view: str) -> np.ndarray | None:
        own = [one for one in recordings if one.label.view == view]
        # By a seeded draw, since every so-manieth walk could be all of one kind.
        chosen = sorted(np.random.default_rng(0).permutation(len(own))[:SAMPLES])
        energies = [energy for at in chosen if (energy := _energy_of(own[at])) is not None]
        return other_way(energies) if energies else None

    def load(original: Callable[[], Any], view: str) -> Any:
        if not (isinstance(clip := original(), Clip) and clip.averaged):
            return clip
        facing = unusual(view)
        if facing is None or lopsidedness(clip.masks[0]) @ facing <= 1:
            return clip
        note = Note("", "mirrored, to face as most of the GEIs do", Kind.ROUTINE)
        return dataclasses.replace(clip, masks=[clip.masks[0][:, ::-1].copy()], notes=(note,))

    return [
        one._replace(load=functools.partial(load, one.load, one.label.view)) for one in recordings
    ]


def _energy_of(recording: Recording) -> Picture | None:
    try:
        clip = recording.load()
    except UnusableWalkError:
        return None
    return clip.masks[0] if isinstance(clip, Clip) and clip.averaged else None
