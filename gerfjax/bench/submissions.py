"""Each probe's nearest gallery walks, as a file for a server that keeps who the probes are."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gerfjax.core.errors import unknown
from gerfjax.core.table import Table
from gerfjax.evaluation.harness import Matrix
from gerfjax.files import write_csv
from gerfjax.protocols.protocol import Submission


def save_submission(path: Path, form: Submission, name: str, matrix: Matrix, walks: Table) -> None:
    """The subjects of the nearest walks, so one may repeat. Numbers lose their leading zeros."""
    if form.label not in walks.labels:
        raise unknown("label", form.label, walks.labels)
    names = walks.subjects[matrix.gallery].tolist()
    subjects = [int(one) if one.isdecimal() else one for one in names]
    count = min(form.ranks, len(subjects))

    def lines() -> Iterator[list[object]]:
        for row in matrix.probe_sets[name]:
            (distances,) = matrix.scores[[row]]
            nearest = np.argpartition(distances, count - 1)[:count]
            nearest = nearest[np.argsort(distances[nearest], kind="stable")]
            yield [walks.labels[form.label][matrix.probes[row]], *(subjects[at] for at in nearest)]

    write_csv(path, [form.heading, *(f"rank{rank + 1}" for rank in range(count))], lines())
