"""Score-level fusion (Li et al. 2018, section 3.4), on NumPy or JAX arrays alike."""

from collections.abc import Iterable

from gerfjax.core.arrays import Distances

EVERYONE = slice(None)


def z_normalise(distances: Distances, crowd: slice = EVERYONE) -> Distances:
    """Each probe's distances, scaled so that those to the `crowd` have mean 0 and variance 1."""
    numpy = distances.__array_namespace__()
    centred = distances - distances[:, crowd].mean(1, keepdims=True)
    among = centred[:, crowd]
    variance = numpy.einsum("pg,pg->p", among, among) / among.shape[1]
    centred /= numpy.sqrt(numpy.where(variance > 0, variance, 1))[:, None]
    return centred


def fuse(scores: Iterable[Distances], rule: str = "sum") -> Distances:
    """The sum or the minimum of normalised scores. A sum overwrites the first NumPy array."""
    scores = iter(scores)
    total = next(scores)
    for channel in scores:
        if rule == "sum":
            total += channel
        else:
            total = total.__array_namespace__().minimum(total, channel)
    return total
