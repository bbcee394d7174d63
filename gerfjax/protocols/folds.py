"""Folds and repeated splits, which test everyone in a study too small to spare a training set."""

from typing import NamedTuple

import numpy as np

from gerfjax.core.errors import require
from gerfjax.protocols.protocol import Names


class Resampling(NamedTuple):
    """How the subjects are divided, again and again."""

    folds: int | str | None  # "all" for one subject at a time; None for random splits
    repeats: int
    seed: int

    def tested(self, subjects: Names, trained: int) -> dict[str, Names]:
        """Who is held out in each named part. A random split trains on so many, as the protocol."""
        count = len(subjects) if self.folds == "all" else int(self.folds or 1)
        require(
            count <= len(subjects), f"{count} folds need more than these {len(subjects)} subjects."
        )
        is_singly = count == len(subjects)
        require(not is_singly or self.repeats == 1, "Folds of one never differ. Drop --repeats.")
        rng, parts = np.random.default_rng(self.seed), {}
        for repeat in range(1, self.repeats + 1):
            order = subjects if is_singly else rng.permutation(subjects)
            groups = np.array_split(order, count) if self.folds else [order[trained:]]
            for fold, group in enumerate(groups, 1):
                name = [f"split{repeat}"] * (self.repeats > 1) + [f"fold{fold}"] * (count > 1)
                parts["-".join(name)] = tuple(np.sort(group).tolist())
        return parts

    def __str__(self) -> str:
        if not self.folds:
            return f"pooled over {self.repeats} random splits of the subjects"
        folds = (
            "each subject left out in turn"
            if self.folds == "all"
            else f"{self.folds} folds of the subjects"
        )
        return f"pooled over {folds}" + f", drawn {self.repeats} times" * (self.repeats > 1)
