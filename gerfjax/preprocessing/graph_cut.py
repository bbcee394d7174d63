"""The two-label graph cut that refines a mask (after Boykov and Jolly 2001)."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import sparse
from scipy.sparse import csgraph

UNITS = 16  # SciPy's capacities are whole numbers


def graph_cut(
    evidence: Float[np.ndarray, "rows columns"],
    down: Float[np.ndarray, "rows-1 columns"],
    across: Float[np.ndarray, "rows columns-1"],
) -> Bool[np.ndarray, "rows columns"]:
    """The mask with the most evidence inside it, less the bonds that its outline cuts.

    Pixels of infinite evidence, either way, are settled beforehand and stay out of the graph.
    """
    mask, is_open = evidence > 0, np.isfinite(evidence)
    count = np.count_nonzero(is_open)
    source, sink = count, count + 1
    node = np.where(mask, source, sink).astype(np.int32)
    node[is_open] = pixels = np.arange(count, dtype=np.int32)
    pull = evidence[is_open]
    tails, heads = [np.where(pull > 0, source, pixels)], [np.where(pull > 0, pixels, sink)]
    bonds = [np.abs(pull)]
    for first, second, bond in ((node[:-1], node[1:], down), (node[:, :-1], node[:, 1:], across)):
        used = np.minimum(first, second) < count
        tails += [first[used], second[used]]
        heads += [second[used], first[used]]
        bonds += [bond[used]] * 2
    capacities = np.rint(UNITS * np.concatenate(bonds)).astype(np.int32)
    ends = np.concatenate(tails).astype(np.int32), np.concatenate(heads).astype(np.int32)
    graph = sparse.csr_array((capacities, ends), (count + 2, count + 2))
    spare = graph - csgraph.maximum_flow(graph, source, sink).flow
    spare.eliminate_zeros()
    reached = np.zeros(count + 2, bool)
    reached[csgraph.breadth_first_order(spare, source, return_predecessors=False)] = True
    return reached[node]
