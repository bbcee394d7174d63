"""Score-level fusion (Li et al. 2018, section 3.4).

Score matrices live on the host, where they are fused in place, one channel at a time.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Float

EVERYONE = slice(None)


def z_normalise(
    distances: Float[np.ndarray, "probes gallery"], crowd: slice = EVERYONE
) -> Float[np.ndarray, "probes gallery"]:
    """Each probe's distances, scaled so that those to the `crowd` have mean 0 and variance 1."""
    centred = distances - distances[:, crowd].mean(1, keepdims=True)
    among = centred[:, crowd]
    spread = np.sqrt(np.einsum("pg,pg->p", among, among) / among.shape[1])[:, None]
    centred /= np.where(spread > 0, spread, 1)
    return centred


def fuse(
    scores: Iterable[Float[np.ndarray, "probes gallery"]], rule: str = "sum"
) -> Float[np.ndarray, "probes gallery"]:
    """The sum or the minimum of normalised scores. The first array is overwritten."""
    scores = iter(scores)
    total = next(scores)
    for channel in scores:
        (np.add if rule == "sum" else np.minimum)(total, channel, out=total)
    return total
