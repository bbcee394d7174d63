"""What puts a run's figures in doubt, once its walks have been read."""

import numpy as np
from jaxtyping import Bool

from gerfjax.core.notes import Note
from gerfjax.core.table import Table
from gerfjax.pipeline.extraction import HASHES, readable
from gerfjax.protocols.leaks import alike_names, shared_content
from gerfjax.protocols.plan import Plan


def roles_of(plan: Plan) -> dict[int, str]:
    """Whether each row of the plan is for training, in a gallery or a probe."""
    roles: dict[int, str] = {}
    for round_ in plan.rounds:
        roles |= dict.fromkeys(round_.train.tolist(), "training")
        roles |= dict.fromkeys(np.concatenate(round_.galleries).tolist(), "gallery")
        roles |= dict.fromkeys(round_.probes.tolist(), "probe")
    return roles


def check_walks(plan: Plan, templates: Table) -> list[Note]:
    """Names duplicates, subjects who may be one, and probes that are bound to miss."""
    known = roles_of(plan)
    roles = [known.get(row, "unused") for row in range(templates.walk_count)]
    doubts = shared_content(plan.walks.data, templates.labels[HASHES], roles)
    return alike_names(plan.walks.data) + doubts + _unmatched(plan, readable(templates))


def _unmatched(plan: Plan, is_readable: Bool[np.ndarray, " walks"]) -> list[Note]:
    subjects = plan.walks.subjects
    reasons: dict[int, str] = {}
    for round_ in plan.rounds:
        for name, (probes, index) in round_.trials.items():
            gallery = round_.galleries[index]
            enrolled = np.isin(subjects[probes], subjects[gallery[is_readable[gallery]]])
            enrolled |= bool(plan.protocol.probe_sets[name].submission)  # nobody here knows
            reasons |= dict.fromkeys(probes[~enrolled].tolist(), "its subject has no gallery walk")
            reasons |= dict.fromkeys(probes[~is_readable[probes]].tolist(), "it gives no template")
    missed = sorted(reasons.items())
    return [Note(plan.walks.data[row].where, f"counts as a miss: {why}") for row, why in missed]
