"""The probes that a protocol does not count, which are known only once the walks are read."""

import numpy as np
from jaxtyping import Bool

from gerfjax.core.errors import require
from gerfjax.core.notes import Kind, Note
from gerfjax.core.table import Table, numbered_labels
from gerfjax.core.walk import Rows
from gerfjax.protocols.plan import Plan, Round, Trial
from gerfjax.protocols.protocol import ProbeSet


def without_skipped(
    plan: Plan, is_absent: Bool[np.ndarray, " walks"], is_readable: Bool[np.ndarray, " walks"]
) -> Plan:
    """Without the probes that its protocol does not count: with no frames, or no true match."""
    protocol, unmatched = plan.protocol, set()

    def counted(name: str, probes: Rows, gallery: Rows) -> Rows:
        probe_set = protocol.probe_sets[name]
        if probe_set.submission:  # which needs a row for every probe
            return probes
        probes = probes[~is_absent[probes]] if protocol.skips_absent else probes
        if not protocol.skips_unmatched:
            return probes
        is_matched = _has_match(plan.walks, probe_set, probes, gallery[is_readable[gallery]])
        unmatched.update(probes[~is_matched].tolist())
        return probes[is_matched]

    def of_round(one: Round) -> Round:
        trials = {
            name: Trial(counted(name, rows, one.galleries[at]), at)
            for name, (rows, at) in one.trials.items()
        }
        return one._replace(trials={name: t for name, t in trials.items() if len(t.probes)})

    rounds = [one for one in map(of_round, plan.rounds) if one.trials]
    require(rounds, "No probe has any frames and a true match. `gerfjax inspect` shows why.")
    what = f"{len(unmatched)} probes have no true match in a gallery, and are not counted there"
    notes = [Note("protocol", what, Kind.PROTOCOL)] if unmatched else []
    return plan._replace(rounds=rounds, notes=plan.notes + notes)


def _has_match(
    walks: Table, probe_set: ProbeSet, probes: Rows, gallery: Rows
) -> Bool[np.ndarray, " probes"]:
    def enrolled_like(column: np.ndarray) -> np.ndarray:
        return np.bincount(column[gallery], minlength=column.max() + 1)[column[probes]]

    subjects = numbered_labels(walks.subjects)
    if not probe_set.apart_by:
        return enrolled_like(subjects) > 0
    cameras = numbered_labels(walks.labels[probe_set.apart_by])
    return enrolled_like(subjects) > enrolled_like(subjects * (cameras.max() + 1) + cameras)
