"""The report's figures: a panel for each probe set on shared axes, as SVG and PDF files."""

import contextlib
import io
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gerfjax.core.plugins import Curves, History
from gerfjax.evaluation import plots
from gerfjax.evaluation.points import CURVES
from gerfjax.evaluation.results import Results

STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # names are text, even with dollar signs
    "svg.hashsalt": "gerfjax",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.9",
    "legend.frameon": False,
}
PANEL_INCHES, MOST_PANELS = 3.1, 12


@contextlib.contextmanager
def own_style() -> Iterator[None]:
    """For figures of our own, as they are made and saved."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def write_figures(results: Results, folder: Path, pdf: bool) -> dict[str, bytes]:
    """Writes each figure, and returns its SVG for the report."""
    folder.mkdir(exist_ok=True)
    with own_style():
        figures = {kind: figure_of(results, kind) for kind in ("rank1", *CURVES)}
        figures |= {"sweep": _sweeps(results), "responses": _responses(results)}
        figures["loss"] = _losses(results)
        drawn = {name: as_svg(figure) for name, figure in figures.items() if figure}
        for name, figure in figures.items():
            if figure:
                (folder / f"{name}.svg").write_bytes(drawn[name])
            if figure and pdf:
                figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    return drawn


def as_svg(figure: Any) -> bytes:
    """The same bytes on every run."""
    figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return buffer.getvalue()


def _panels(count: int, legend_rows: int, is_wide: bool = False) -> tuple[Figure, Any]:
    """Fixed margins: letting matplotlib work them out triples the time."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    width = max(columns, 2) * PANEL_INCHES + 0.3
    height = rows * PANEL_INCHES + 0.22 * legend_rows + 0.1
    figure, is_alone = Figure(figsize=(width, height)), columns == 1 and not is_wide
    side = 0.65 / width + 0.22 * is_alone
    margins = {"left": side, "right": 1 - (side if is_alone else 0.15 / width)}
    margins |= {"top": 1 - 0.3 / height, "bottom": (0.6 + 0.22 * legend_rows) / height}
    return figure, figure.add_gridspec(rows, columns, wspace=0.18, hspace=0.3, **margins)


def figure_of(results: Results, kind: str) -> Figure | None:
    """Rank-1 in one panel, or a kind of curve in one for each probe set."""
    sets = results.probe_sets[:MOST_PANELS]
    groups = [sets] if kind == "rank1" else [[name] for name in sets]
    methods = [*map(results.shown, results.outcomes)]
    per_row = max(1, min(4, 90 // (10 + max(map(len, methods)))))
    warning = textwrap.wrap(results.bias, 100)
    figure, grid = _panels(len(groups), -(-len(methods) // per_row) + len(warning), kind == "rank1")
    line = 0.22 / figure.get_figheight()
    figure.text(0.5, line / 4, "\n".join(warning), color="firebrick", ha="center", va="bottom")
    first = figure.add_subplot(grid[0])
    for at, group in enumerate(groups):
        axes = figure.add_subplot(grid[at], sharex=first, sharey=first) if at else first
        handles = plots.draw(axes, results.select(probe_sets=group), kind)
        axes.set_title(results.shown(group[0]) * (kind != "rank1"), y=1)
        if at % grid.ncols:
            axes.tick_params(labelleft=False)
            axes.set_ylabel("")
        if at + grid.ncols < len(groups):
            axes.set_xlabel("")
    above_warning = 0.5, line * len(warning)
    figure.legend(handles, methods, loc="lower center", ncols=per_row, bbox_to_anchor=above_warning)
    return figure


def _sweeps(results: Results) -> Figure | None:
    methods = list(dict.fromkeys(one["method"] for one in results.sweeps))[:MOST_PANELS]
    if not methods:
        return None
    figure = Figure(figsize=(2 * PANEL_INCHES, 0.9 * PANEL_INCHES * len(methods)), layout="tight")
    for axes, method in zip(
        figure.subplots(len(methods), squeeze=False)[:, 0], methods, strict=True
    ):
        plots.draw(axes, results.select([method]), "sweep")
        axes.set_title(results.shown(method)[-60:])
    return figure


def _losses(results: Results) -> Figure | None:
    """The loss, and beside it the error on held-out subjects, for each network that differs."""
    distinct: dict[bytes, tuple[str, History]] = {}
    for method, outcome in results.outcomes.items():
        for history in outcome.histories:
            distinct.setdefault(history.losses.tobytes(), (results.shown(method), history))
    if not distinct:
        return None
    names = list(dict.fromkeys(name for name, _ in distinct.values()))
    is_checked = any(len(history.errors) for _, history in distinct.values())
    figure, grid = _panels(1 + is_checked, len(names))
    titles = ["Training loss", "Error on held-out subjects, %"][: 1 + is_checked]
    lines = {}
    for at, title in enumerate(titles):
        axes = figure.add_subplot(grid[at])
        for name, history in distinct.values():
            style: Any = {"color": f"C{names.index(name) % 10}", "marker": "." * at}
            (lines[name[-80:]],) = axes.plot(*history[at].T, **style)
        axes.set(xlabel="Step", xlim=0, ylim=0)
        axes.set_title(title, y=1)
    figure.legend(list(lines.values()), list(lines), loc="lower center")
    return figure


def _responses(results: Results) -> Figure | None:
    distinct: dict[bytes, tuple[str, Curves]] = {}
    for method, outcome in results.outcomes.items():
        for index, curves in enumerate(outcome.curves, 1):
            title = results.shown(method) + f", response {index}" * (len(outcome.curves) > 1)
            distinct.setdefault(curves.lines.tobytes(), (title, curves))
    if not distinct:
        return None
    shown = list(distinct.values())[:MOST_PANELS]
    figure, grid = _panels(len(shown), 0)
    for at, (title, (axis, lines)) in enumerate(shown):
        axes = figure.add_subplot(grid[at])
        rows = lines[:: max(len(lines) // 16, 1)]
        colours = matplotlib.colormaps["coolwarm_r"](np.linspace(0, 1, len(rows)))
        axes.set_prop_cycle(color=list(colours))
        axes.plot(rows.T, linewidth=1)
        axes.set(xlabel=axis, xlim=(0, rows.shape[1] - 1))
        axes.locator_params(nbins=5)
        axes.set_title(title[-40:], y=1)
    return figure
