"""What a run keeps of each round: its models and scores, in memory and in its folder."""

import dataclasses
import logging
from typing import Any

from gerfjax.bench import scores
from gerfjax.bench.submissions import save_submission
from gerfjax.core.table import Table
from gerfjax.data.loading import describe_training, published_name
from gerfjax.evaluation.contenders import Fitted, Scorer
from gerfjax.evaluation.folder import RunFolder
from gerfjax.evaluation.harness import Matrix, name_of
from gerfjax.pipeline.model import Model
from gerfjax.protocols.plan import Plan, Round
from gerfjax.recognition.model_file import save_model
from gerfjax.recognition.provenance import Provenance
from gerfjax.recognition.recogniser import Recogniser
from gerfjax.settings import DEFAULT_SIZE, Settings

MAX_SAVED_SCORES = 25_000_000


@dataclasses.dataclass
class Keeper:
    """With a folder, scores are read back from there and are not held."""

    settings: Settings
    plan: Plan
    walks: Table  # their labels
    folder: RunFolder | None
    bias: str
    models: dict[str, list[Model]] = dataclasses.field(default_factory=dict)
    matrices: dict[str, list[Matrix]] = dataclasses.field(default_factory=dict)

    def keep(
        self, name: str, key: str, round_: Round, scorer: Scorer, matrices: list[Matrix]
    ) -> None:
        """One round of the method `name`, whose work lies under `key`."""
        if isinstance(scorer, Fitted):
            self.models.setdefault(name, []).append(scorer.model)
            if self.folder and self.settings.keep_models and name in self.settings.methods:
                path = self.folder.file_for(key, "models", name, name_of(self.plan, round_))
                save_model(self._recogniser(scorer.model, round_), path, overwrite=True)
        for matrix in matrices:
            for probe_set in matrix.probe_sets:
                if self.folder and (form := self.plan.protocol.probe_sets[probe_set].submission):
                    path = self.folder.file_for(key, "submissions", name, round_.part)
                    save_submission(path, form, probe_set, matrix, self.walks)
            count = len(matrix.probes) * len(matrix.gallery)
            if count > MAX_SAVED_SCORES and not self.settings.all_scores:
                message = "%s: its %s scores are not kept; --all_scores keeps them"
                logging.getLogger("gerfjax").info(message, name, f"{count:,}")
            elif self.folder:
                path = self.folder.file_for(key, "scores", name, matrix.name)
                scores.save_scores(
                    path, matrix, scores.arrays_of(name, matrix, self.walks, self.bias)
                )
            else:
                self.matrices.setdefault(name, []).append(matrix)

    def _recogniser(self, model: Model, round_: Round) -> Recogniser:
        """It has no thresholds, which would take six more fits."""
        training, size = self.walks.take(round_.train), self.settings.size or DEFAULT_SIZE
        source = describe_training(self.settings, training.subjects)
        provenance = Provenance.of(training, published_name(self.settings))
        return Recogniser(model, size, source=source, provenance=provenance)

    def read_scores(self, name: str) -> list[dict[str, Any]]:
        """The arrays of each of a method's score files."""
        if self.folder:
            return scores.saved_in(self.folder.path, name)
        return [
            {"scores": matrix.scores[:], **scores.arrays_of(name, matrix, self.walks, self.bias)}
            for matrix in self.matrices.get(name, ())
        ]
