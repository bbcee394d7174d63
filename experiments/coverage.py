"""How often the 95 % intervals hold the true figure, and the paired test errs, by simulation."""

import itertools
from typing import NamedTuple

import numpy as np

from gerfjax.cli.command import Command
from gerfjax.core.progress import track
from gerfjax.evaluation.measures import Scores, measure
from gerfjax.evaluation.results import Row

COMPARED = ("rank1", "z_eer")
SHOWN = ("rank1", "map", "eer", "z_eer")
BETTER = 0.6  # what a second method adds to the gap


class Study(NamedTuple):
    subjects: int
    probes: int  # of each
    gap: float  # between true and false distances, in standard deviations of the false
    spread: float  # of that gap from subject to subject, which ties a subject's probes together


def simulate(study: Study, gains: list[float], rng: np.random.Generator) -> list[Row]:
    """A row for each method. They share half of each subject's luck, as real methods do."""
    subjects = np.repeat(np.arange(study.subjects), study.probes)
    shared, rows = rng.standard_normal(study.subjects), []
    for gain in gains:
        luck = (shared + rng.standard_normal(study.subjects)) * study.spread / np.sqrt(2)
        distances = rng.standard_normal((len(subjects), study.subjects), np.float32)
        distances[np.arange(len(subjects)), subjects] -= (study.gap + gain + luck)[subjects]
        scores = Scores(distances, np.arange(len(subjects)), subjects, np.arange(study.subjects))
        figures, _ = measure([scores], study.subjects)
        rows.append(Row(len(subjects), study.subjects, len(subjects), figures))
    return rows


def coverage(study: Study, runs: int) -> dict[str, float]:
    """The share of runs whose interval holds the mean over all runs, and of false findings."""
    rng = np.random.default_rng(0)
    trios = [simulate(study, [0, 0, BETTER], rng) for _ in range(runs)]
    found = {}
    for name in SHOWN:
        truth = np.mean([row.value(name) for trio in trios for row in trio[:2]])
        low, high = np.transpose([trio[0].interval(name) for trio in trios])
        found[name] = np.mean((low <= truth) & (truth <= high))
    for name in COMPARED:
        change, low, high, _ = np.transpose([best.against(one, name) for one, _, best in trios])
        found[f"{name} change"] = np.mean((low <= change.mean()) & (change.mean() <= high))
        found[f"{name} p < 0.05"] = np.mean([a.against(b, name).p < 0.05 for a, b, _ in trios])
    return found


def run(runs: int) -> None:
    """Prints the worst over easy and hard studies with weak and strong ties between probes."""
    for subjects, probes in ((3, 2), (10, 2), (10, 10), (30, 4), (100, 2)):
        studies = [Study(subjects, probes, *rest) for rest in itertools.product((2, 4), (0.3, 1.5))]
        found = [coverage(study, runs) for study in track(studies, "Simulating", len(studies))]
        worst = {key: (max if "p <" in key else min)(f[key] for f in found) for key in found[0]}
        cells = "; ".join(f"{key} {100 * value:.1f}" for key, value in worst.items())
        print(f"{subjects} subjects, {probes} probes each: {cells}", flush=True)


COMMAND = Command(
    "python -m experiments.coverage", run, (), {"runs": (1000, "Simulated runs of each study.")}
)

if __name__ == "__main__":
    COMMAND.main()
