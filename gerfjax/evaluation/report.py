"""A self-contained page to send to a colleague."""

import base64
import collections
from typing import Any

import cv2
import jinja2
import numpy as np
from jaxtyping import Float

from gerfjax.evaluation.results import TITLES, Results, rank1_grid, rate
from gerfjax.pipeline.extraction import load_walk
from gerfjax.settings import DEFAULT_SIZE


def render_report(results: Results, plots: dict[str, bytes], record: dict[str, Any]) -> str:
    """The report's HTML, with the plots and pictures inside it."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("gerfjax.evaluation", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"rate": rate, "picture": _picture, "grid": rank1_grid}
    records = results.records
    totals = {m: sum(r["rank1"] for r in records if r["method"] == m) for m in results.outcomes}
    recordings = results.plan.walks.data
    serious = [note.what for note in results.notes if not note.routine]
    return pages.get_template("report.html").render(
        results=results,
        records=records,
        titles=TITLES,
        papers=results.published_measures,
        plots={name: _data_uri("image/svg+xml", svg) for name, svg in plots.items()},
        examples=_distinct_examples(results),
        leader=max(totals, key=totals.__getitem__),
        label=lambda row: str(recordings[row].label),
        portrait=lambda row: load_walk(
            recordings[row], results.settings.size or DEFAULT_SIZE
        ).portrait(),
        notes=collections.Counter(serious).most_common(12),  # without paths, which are private
        record=record,
    )


def _distinct_examples(results: Results) -> list[tuple[str, np.ndarray]]:
    """Each set of images once, under the first method that makes it."""
    seen: dict[bytes, tuple[str, np.ndarray]] = {}
    for method, outcome in results.outcomes.items():
        for index, images in enumerate(outcome.examples):
            seen.setdefault(images.tobytes(), (method if index else "GEI", images))
    return sorted(seen.values(), key=lambda pair: -len(pair[1]))


def _picture(image: Float[np.ndarray, "rows columns"]) -> str:
    grey = cv2.normalize(np.asarray(image), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return _data_uri("image/png", cv2.imencode(".png", grey)[1].tobytes())


def _data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
