"""Telling masks by their names from the pictures, poses and depths that lie beside them."""

import functools
import re
from collections.abc import Sequence

_MASKS = r"sils?|silh|silhouettes?|masks?|segs?|segmentations?|alphas?|mattes?|binary"
_OTHERS = (
    r"rgbs?|colou?rs?|depths?|poses?|keypoints?|kps|skeletons?|joints|smpls?|flows?|lidar"
    r"|pointclouds?|heatmaps?|ratios|overlays?|previews?|bbox(?:es)?|boxes|parsings?|thermal"
)
_PLAIN = r"im(?:age|g)s?|frames?|raw|originals?|videos?|aligned"  # masks, unless others say so
_WORD = "(?<![a-z])(?:{})(?![a-z])"
_KINDS = [re.compile(_WORD.format(words), re.IGNORECASE) for words in (_MASKS, _OTHERS, _PLAIN)]


@functools.lru_cache(maxsize=4096)
def _kind(name: str) -> int | None:
    """0 for masks, 1 for another modality, 2 for pictures of any kind; the last word decides."""
    for part in reversed(name.split("/")):
        for kind, words in enumerate(_KINDS[:2]):
            if words.search(part):
                return kind
    return 2 if _KINDS[2].search(name) else None


def masks_among(names: Sequence[str]) -> list[str]:
    """Those paths that can be masks. If none can, all of them, so that reading says why not."""
    kinds = [*map(_kind, names)]
    unwanted = (1, 2) if 0 in kinds else (1,)
    return [n for n, kind in zip(names, kinds, strict=True) if kind not in unwanted] or [*names]


def is_only_a_kind(name: str) -> bool:
    """Whether a name says what its files hold, and nothing of whose they are."""
    return not _KINDS[2].sub("", _KINDS[0].sub("", name)).strip(" -_.")
