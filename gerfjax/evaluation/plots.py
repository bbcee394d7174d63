"""One plot of a run on any matplotlib axes. Methods differ in marker and dash as well as colour."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.ticker import NullLocator
from scipy.special import ndtr, ndtri

from gerfjax.core.errors import require
from gerfjax.evaluation.points import checked_kind, columns_of
from gerfjax.evaluation.results import Results

# Okabe and Ito's, which most colour-blind people tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS, DASHES = "osD^vPX*<>p", ("-", "--", "-.", ":")
LABELS = {
    "rank1": ("", "Rank-1 (%)"),
    "det": ("False match rate (%), z-normalised", "False non-match rate (%)"),
    "roc": ("False match rate (%)", "True match rate (%)"),
    "cmc": ("Rank", "Identification rate (%)"),
    "sweep": ("Separation d′, held-out subjects", ""),
}
MOST_SETTINGS = 15  # of a sweep, the best of which are drawn
_DET_TICKS = [0.01, 0.1, 1, 5, 20, 50]
_DEVIATES = (lambda rate: ndtri(np.clip(rate / 100, 1e-7, 1 - 1e-7)), lambda z: 100 * ndtr(z))


def on_own_axes(results: Results, kind: str, probe_set: str | None, axes: Any) -> Any:
    """With a legend and any warning. No setting of matplotlib's is changed."""
    kind, results = checked_kind(kind), results.select(probe_sets=probe_set and [probe_set])
    if axes is None:
        from matplotlib import pyplot  # which picks a backend, and so is not for reports

        axes = pyplot.subplots(layout="constrained")[1]
    handles = draw(axes, results, kind)
    if kind != "sweep":
        as_text(axes.legend(handles, [*map(results.shown, results.outcomes)], frameon=False).texts)
    if results.bias:
        warning = textwrap.fill(results.bias, 50)
        axes.set_title(warning, loc="left", color="firebrick", size="x-small", parse_math=False)
    return axes


def as_text(labels: Any) -> None:
    """Users' names stay text, even with dollar signs."""
    for label in labels:
        label.set_parse_math(False)


def draw(axes: Any, results: Results, kind: str) -> list[Any]:
    """Returns a handle for each method. A curve is of the first probe set."""
    axes.set(xlabel=LABELS[kind][0], ylabel=LABELS[kind][1])
    if kind in ("rank1", "sweep"):
        return _rank1(axes, results) if kind == "rank1" else _sweep(axes, results)
    rows = [outcome.rows[results.probe_sets[0]] for outcome in results.outcomes.values()]
    curves = [[*columns_of(row, kind).values()] for row in rows]
    lines = []
    for at, ((x, y), method) in enumerate(zip(curves, results.outcomes, strict=True)):
        every = (at % 3, 3) if kind == "cmc" else (7 * at % 30, 30)
        lines += axes.plot(x, y, markevery=every, label=results.shown(method), **_style(at))
    if kind == "det":
        axes.set_xscale("function", functions=_DEVIATES)
        axes.set_yscale("function", functions=_DEVIATES)
        axes.plot([0.01, 90], [0.01, 90], color="0.7", linewidth=0.6, zorder=1)
        axes.set(xlim=(0.01, 70), ylim=(0.1, 80))
        _ticks(axes.xaxis, _DET_TICKS)
        _ticks(axes.yaxis, _DET_TICKS[1:])
    elif kind == "roc":
        axes.set(xscale="log", xlim=(0.01, 100), ylim=(0, 101))
        _ticks(axes.xaxis, [0.01, 0.1, 1, 10, 100])
    else:
        axes.set(xlim=(0.7, 20), xticks=[1, 5, 10, 15, 20])
    return lines


def _style(at: int) -> dict[str, Any]:
    colour, marker, dash = (kinds[at % len(kinds)] for kinds in (COLOURS, MARKERS, DASHES))
    return {"color": colour, "marker": marker, "linestyle": dash, "markersize": 4, "linewidth": 1.2}


def _ticks(axis: Any, values: list[float]) -> None:
    axis.set_ticks(values, [f"{value:g}" for value in values])
    axis.set_minor_locator(NullLocator())


def _rank1(axes: Any, results: Results) -> list[Any]:
    """Each method's rate on each probe set, with its interval."""
    sets, count, handles = results.probe_sets, len(results.outcomes), []
    for at, (method, outcome) in enumerate(results.outcomes.items()):
        each = [[*columns_of(outcome.rows[name], "rank1").values()] for name in sets]
        value, low, high = np.array(each)[..., 0].T
        places = np.arange(len(sets)) + 0.7 * (at - (count - 1) / 2) / count
        style = _style(at) | {"linestyle": "none", "markersize": 5, "label": results.shown(method)}
        handles.append(axes.errorbar(places, value, np.abs([value - low, high - value]), **style))
    names = [textwrap.fill(results.shown(name).replace("_", " "), 12) for name in sets]
    axes.set_xticks(range(len(sets)), names, parse_math=False)
    axes.set_xlim(-0.5, len(sets) - 0.5)
    axes.grid(False, axis="x")
    return handles


def _sweep(axes: Any, results: Results) -> list[Any]:
    """The first grid: a row for each setting, with the chosen one as a filled star."""
    require(results.sweeps, "This run swept nothing. Give it --sweep or --tune.")
    keys = ("method", "part", "chain")
    first = [results.sweeps[0][key] for key in keys]
    points = [one for one in results.sweeps if [one[key] for key in keys] == first]
    if len(points) > MOST_SETTINGS:
        points = sorted(points, key=lambda one: -one["separation"])[:MOST_SETTINGS]
    values = [one["separation"] for one in points]
    chosen = [one["chosen"] for one in points].index(True)
    lines = axes.plot(values, range(len(points)), "o", color=COLOURS[0], fillstyle="none")
    axes.plot(values[chosen], chosen, "*", color=COLOURS[1], markersize=12)
    settings = [[pair.partition("=") for pair in one["setting"].split(" ")] for one in points]
    labels = [", ".join(value or key for key, _, value in own) for own in settings]
    options = "\n".join(key for key, sign, _ in settings[0] if sign)
    axes.set_yticks(range(len(points)), labels, parse_math=False)
    axes.set_ylabel(options, parse_math=False)
    axes.set_ylim(len(points) - 0.5, -0.5)
    return lines
