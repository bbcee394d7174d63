"""A self-contained page to send to a colleague."""

import collections
import functools

import cv2
import jinja2
import numpy as np
from jaxtyping import Real

from gerfjax.config import RECORD
from gerfjax.evaluation import figures
from gerfjax.evaluation.outcome import leader_of
from gerfjax.evaluation.results import Results
from gerfjax.evaluation.text import TITLES, rank1_grid, rate
from gerfjax.files import data_uri


def render_report(results: Results, plots: dict[str, bytes]) -> str:
    """The report's HTML, with the plots and pictures inside it."""
    leader = leader_of(results.outcomes)
    walks, ranks = results.outcomes[leader].probes.worst_misses()
    first, tests = next(iter(results.outcomes)), collections.defaultdict(list)
    for test in results.comparisons:
        if test["against"] == first:
            tests[test["method"], test["probe_set"]].append(test)
    serious = [note.what for note in results.notes if not note.routine]
    return _page("report.html").render(
        results=results,
        plots={name: data_uri("image/svg+xml", svg) for name, svg in plots.items()},
        tests=[
            tests[method, name]
            for method in list(results.outcomes)[1:]
            for name in results.probe_sets
        ],
        examples=_distinct_examples(results),
        leader=leader,
        misses=zip(walks.tolist(), ranks, strict=True),
        notes=collections.Counter(serious).most_common(12),  # without paths, which are private
        record=results.config[RECORD],
    )


def render_summary(results: Results) -> str:
    """The top of the report, for a notebook."""
    with figures.own_style():
        chart = figures.as_svg(figures.figure_of(results, "rank1"))
    plots = {"rank1": data_uri("image/svg+xml", chart)}
    return _page("summary.html").render(results=results, plots=plots)


@functools.cache
def _page(name: str) -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("gerfjax.evaluation", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"rate": rate, "picture": _picture, "grid": rank1_grid}
    return pages.get_template(name, globals={"titles": TITLES})


def _distinct_examples(results: Results) -> list[tuple[str, np.ndarray]]:
    """Each set of images once, under the first method that makes it."""
    seen: dict[bytes, tuple[str, np.ndarray]] = {}
    for method, outcome in results.outcomes.items():
        for index, images in enumerate(outcome.examples):
            seen.setdefault(images.tobytes(), (results.shown(method) if index else "GEI", images))
    return sorted(seen.values(), key=lambda pair: -len(pair[1]))


def _picture(image: Real[np.ndarray, "rows columns"]) -> str:
    grey = cv2.normalize(np.asarray(image), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return data_uri("image/png", cv2.imencode(".png", grey)[1].tobytes())
