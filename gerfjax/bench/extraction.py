"""Templates or embeddings with their labels, for use elsewhere."""

import dataclasses
import logging
from typing import Any

import numpy as np

from gerfjax import scoring
from gerfjax.bench.embeddings import CHANNELS
from gerfjax.bench.entrants import as_recogniser
from gerfjax.bench.labelled import label_arrays, unusable_array
from gerfjax.config import resolve
from gerfjax.core.errors import require
from gerfjax.core.notes import log_notes
from gerfjax.core.plugins import Compares
from gerfjax.core.recipe import parse_feature, parse_methods
from gerfjax.core.table import Table
from gerfjax.data.loading import open_data, plan_for
from gerfjax.files import atomic, new_file
from gerfjax.pipeline.extraction import extract_all, trainable, usable
from gerfjax.pipeline.fitting import fit_method
from gerfjax.pipeline.model import Model
from gerfjax.protocols.selection import with_view
from gerfjax.reading.layout import Found
from gerfjax.settings import Settings


def extract(
    data: Any = None,
    *,
    feature: Any = None,
    method: Any = None,
    model: Any = None,
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """A feature's templates, or a method's embeddings, with their labels.

    Args:
        data: As for `evaluate`.
        feature: A name with any options, or a function of a `Walk`. By default, `gei`.
        method: In its place, a method to fit as `evaluate` would, for its embeddings.
        model: Or a saved model, for its.
        overwrite: Whether `out` may replace a file.
        **settings: The flags of `gerfjax extract`. With `out`, the arrays are saved as an .npz too.

    Returns:
        The arrays `templates` or `embeddings`, with `subjects`, `walks`, `views`, `notes`
        and `unusable`.

    Examples:
        >>> gerfjax.extract(dataset="synthetic", subjects=2)["templates"].shape
        (18, 128, 88)
    """
    resolved = resolve(data=data, **settings)
    given = [one for one in (feature, method, model) if one is not None]
    require(len(given) < 2, "Give one of --feature, --method and --model.")
    if model is not None:
        recogniser = as_recogniser(model)
        resolved = dataclasses.replace(resolved, size=recogniser.size)
        method, model = recogniser.model.method, recogniser.model
    elif method is not None:
        (method,) = parse_methods({"": method}, resolved.set).values()
    require(
        not method or len(method.chains) == 1, "A fusion has no one embedding. Extract each part."
    )
    step = method.features[0] if method else parse_feature(feature or "gei", resolved.set)
    out = new_file(resolved.out, overwrite) if resolved.out else None
    found = open_data(resolved).logged()
    walks = Table.of_recordings(with_view(found.recordings, resolved.view))
    training = (
        _training_rows(resolved, found, walks) if method and not model and method.learns else []
    )
    templates, notes = extract_all(walks, [step], found.size)
    log_notes(notes := found.notes + notes, "the array 'notes'")
    is_usable = usable(templates, [step])
    if method:
        rows = np.array(training, int)
        model = model or fit_method(method, trainable(templates, [step], rows), resolved.seed)
        arrays = _embeddings(model, templates.take(is_usable))
    else:
        arrays = {"templates": templates.take(is_usable).read()[step]}
    arrays |= label_arrays(templates.take(is_usable))
    arrays["notes"] = np.array([f"{note.where}: {note.what}" for note in notes], str)
    arrays |= unusable_array(templates.take(~is_usable))
    if out:
        is_array = hasattr(next(iter(arrays.values())), "shape")
        require(is_array, f"{step.name} gives no one array to save.")
        with atomic(out) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
    return arrays


def _training_rows(settings: Settings, found: Found, walks: Table) -> list[int]:
    plan = plan_for(settings, found)
    require(len(plan.rounds) == 1, "This protocol fits several models. Give another --protocol.")
    trained = {one.label[:3] for one in plan.walks.data[plan.rounds[0].train]}
    return [row for row, one in enumerate(walks.data) if one.label[:3] in trained]


def _embeddings(model: Model, templates: Table) -> dict[str, Any]:
    """Several channels go along the second axis."""
    (chain,), channels = (
        model.method.chains,
        scoring.in_memory(scoring.embedded(model, templates)).data,
    )
    require(hasattr(channels[0], "shape"), f"{chain.metric.name} gives no one array for a walk.")
    if chain.metric.is_function or chain.metric.meets(Compares):
        remedy = "so their Euclidean distances give other figures; its scores give the same"
        logging.getLogger("gerfjax").warning(
            "%s compares these in its own way, %s", chain.metric.name, remedy
        )
    if len(channels) == 1:
        return {"embeddings": channels[0]}
    return {"embeddings": np.stack(channels, 1), CHANNELS: np.array(chain.rule)}
