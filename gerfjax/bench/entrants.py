"""Everything that a run judges, by its name: methods, saved models, embeddings and scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gerfjax.bench.embeddings import Embeddings
from gerfjax.bench.scores import Given, ScoreFile, read_score_files
from gerfjax.core.errors import first_few, require
from gerfjax.core.grid import Grid
from gerfjax.core.method import Method
from gerfjax.core.notes import Kind, Note
from gerfjax.core.recipe import parse_methods
from gerfjax.core.step import Step
from gerfjax.core.table import Table
from gerfjax.core.walk import Rows, Size
from gerfjax.data.loading import published_name
from gerfjax.evaluation.contenders import Contender, Fitted, Unfitted
from gerfjax.pipeline.extraction import readable
from gerfjax.protocols.leaks import BIASED, LeakError
from gerfjax.protocols.plan import Plan
from gerfjax.recognition.model_file import load_model
from gerfjax.recognition.recogniser import Recogniser
from gerfjax.settings import Settings


class Entrants(NamedTuple):
    """Read and checked before any walk is."""

    methods: dict[str, Method]
    models: dict[str, Recogniser]
    embeddings: dict[str, Embeddings]
    scores: dict[str, list[ScoreFile]]
    grid: Grid

    @classmethod
    def of(cls, settings: Settings) -> "Entrants":
        """A file that has a method's name gets its kind after it."""
        methods = parse_methods(settings.methods, settings.set)
        taken = set(methods)

        def named(kind: str) -> Iterator[tuple[str, Any]]:
            for name, source in getattr(settings, kind).items():
                name = f"{name} ({kind})" if name in taken else name
                taken.add(name)
                yield name, source

        models = {name: as_recogniser(source) for name, source in named("model")}
        embeddings = {
            n: Embeddings.read(one, n, settings.distance) for n, one in named("embeddings")
        }
        scores = {name: read_score_files(source, name) for name, source in named("scores")}
        require(taken, "Name at least one method. `gerfjax list` shows them.")
        require(embeddings or not settings.distance, "--distance is for --embeddings. Drop it.")
        swept = [*methods.values(), *(one.method for one in embeddings.values())]
        return cls(
            methods, models, embeddings, scores, Grid.of(settings.sweep, settings.tune, swept)
        )

    @property
    def names(self) -> list[str]:
        """In the order of the results."""
        return [*self.methods, *self.models, *self.embeddings, *self.scores]

    @property
    def learns(self) -> bool:
        """Whether any needs training subjects."""
        methods = *self.methods.values(), *(one.method for one in self.embeddings.values())
        return any(method.learns for method in methods)

    @property
    def features(self) -> list[Step]:
        """Those to compute, each once."""
        own = [step for method in self.methods.values() for step in self.grid.features(method)]
        saved = [step for one in self.models.values() for step in one.model.method.features]
        return list(dict.fromkeys(own + saved))

    def size(self, wanted: Size | None) -> Size | None:
        """Of the templates, which any saved models decide."""
        sizes = {one.size for one in self.models.values()} | {wanted} - {None}
        listed = " and ".join(f"{size[0]}x{size[1]}" for size in sizes if size)
        require(len(sizes) < 2, f"The models and --size ask for {listed}. Judge them in two runs.")
        return next(iter(sizes), None)

    def ready(
        self, plan: Plan, templates: Table, seed: int, checkpoints: Path | None
    ) -> tuple[dict[str, Contender], Table]:
        """The contenders, and the templates with any embeddings among them."""
        is_readable, data = readable(templates), dict(templates.data)
        contenders: dict[str, Contender] = {}
        for name, method in self.methods.items():
            contenders[name] = Unfitted(method, self.grid, seed, checkpoints)
        contenders |= {name: Fitted(one.model) for name, one in self.models.items()}
        for name, one in self.embeddings.items():
            trained = [round_.train for round_ in plan.rounds if one.method.learns]
            needed = np.unique(np.concatenate([_tested(plan), *trained]))
            data[one.method.features[0]] = one.column(plan.walks, needed[is_readable[needed]])
            model = one.in_channels
            contenders[name] = Fitted(model) if model else Unfitted(one.method, self.grid, seed)
        for name, files in self.scores.items():
            contenders[name] = Given.of(files, plan.walks, is_readable)
        return contenders, templates.with_data(data)

    def doubts(self, plan: Plan, templates: Table, settings: Settings) -> list[Note]:
        """Stops if a saved model was fitted on walks that it is to be tested on."""
        rows, notes = _tested(plan), []
        tested = templates.take(rows)
        for name, one in self.models.items():
            if not one.model.method.learns:
                continue
            notes.append(Note(name, f"{name} was fitted earlier, on {one.source}", Kind.PROTOCOL))
            if one.provenance is None:
                what = f"{name} is from a release that did not record its training walks"
                notes.append(Note(name, f"{what}, so none is known to be unseen", Kind.PROTOCOL))
            elif len(seen := rows[one.provenance.has_walks(tested)]):
                walks = first_few((plan.walks.data[row].label for row in seen), 3)
                cause = f"{name} was trained on {len(seen)} of the walks to test it on: {walks}"
                raise LeakError(f"{cause}. Test other people, by --protocol or --split.")
            elif one.provenance.has_subjects(tested, published_name(settings)).any():
                notes.append(
                    Note(name, f"{name} was trained on some test subjects: {BIASED}", Kind.BIAS)
                )
        if self.learns and plan.rounds[0].has_rivals:
            what = "each subject's rivals in the gallery were training subjects"
            notes.append(
                Note("folds", f"{what}, which may flatter a method that learns", Kind.BIAS)
            )
        return notes


def as_recogniser(source: Any) -> Recogniser:
    """From its file, or as it is."""
    source = load_model(source) if isinstance(source, str | Path) else source
    require(isinstance(source, Recogniser), "A model is a file's path, or what `fit` returns.")
    return source


def _tested(plan: Plan) -> Rows:
    return np.unique(
        np.concatenate([rows for one in plan.rounds for rows in (one.probes, *one.galleries)])
    )
