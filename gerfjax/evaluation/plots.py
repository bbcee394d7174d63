"""DET, ROC and CMC curves and learned responses, as SVG files."""

import io
import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from gerfjax.core.plugins import Curves
from gerfjax.evaluation.measures import CMC_RANKS, FMR_GRID, Figures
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
MISSES = "False non-match rate (%)"
_DET_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50])


def write_plots(results: Results, folder: Path) -> dict[str, bytes]:
    """Writes each plot, and returns its SVG for the report."""
    folder.mkdir(exist_ok=True)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {
            "det": _curves(results, _det, "False match rate (%), z-normalised", MISSES),
            "roc": _curves(results, _roc, "False match rate (%)", "True match rate (%)"),
            "cmc": _curves(results, _cmc, "Rank", "Identification rate (%)"),
            "responses": _responses(results),
        }
        drawn: dict[str, bytes] = {}
        for name, figure in figures.items():
            if figure:
                figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
                (folder / f"{name}.svg").write_bytes(drawn.setdefault(name, buffer.getvalue()))
                if results.settings.pdf:
                    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    return drawn


def _panels(count: int, legend_rows: int) -> tuple[Figure, list[Any]]:
    """Fixed margins: letting matplotlib work them out triples the time."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    width = max(columns, 2) * PANEL_INCHES + 0.3
    height = rows * PANEL_INCHES + 0.22 * legend_rows + 0.1
    figure = Figure(figsize=(width, height))
    side = 0.65 / width + (0.22 if columns == 1 else 0)
    margins = {"left": side, "right": 1 - (side if columns == 1 else 0.15 / width)}
    margins |= {"top": 1 - 0.3 / height, "bottom": (0.6 + 0.22 * legend_rows) / height}
    grid = figure.add_gridspec(rows, columns, wspace=0.25, hspace=0.36, **margins)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def _curves(
    results: Results, draw: Callable[[Any, list[Figures]], list[Any]], x_label: str, y_label: str
) -> Figure | None:
    names, methods = results.probe_sets[:MOST_PANELS], list(results.outcomes)
    if not names:
        return None
    per_row = max(1, min(4, 110 // (10 + max(map(len, methods)))))
    warning = textwrap.wrap(results.bias, 100)
    figure, panels = _panels(len(names), -(-len(methods) // per_row) + len(warning))
    line = 0.22 / figure.get_figheight()
    figure.text(0.5, line / 4, "\n".join(warning), color="firebrick", ha="center", va="bottom")
    colours = matplotlib.colormaps["tab10"](np.arange(10))
    for axes, name in zip(panels, names, strict=True):
        axes.set_prop_cycle(color=[*colours] * 3, linestyle=["-"] * 10 + ["--"] * 10 + [":"] * 10)
        lines = draw(axes, [outcome.rows[name].figures for outcome in results.outcomes.values()])
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.set_title(name, y=1)
    above_warning = 0.5, line * len(warning)
    figure.legend(lines, methods, loc="lower center", ncols=per_row, bbox_to_anchor=above_warning)
    return figure


def _det(axes: Any, curves: list[Figures]) -> list[Any]:
    """After z-normalisation, as the GERF paper draws them, on normal-deviate axes."""
    ticks, labels = ndtri(_DET_TICKS / 100), [f"{tick:g}" for tick in _DET_TICKS]
    misses = np.clip([curve.fnmr[1] / 100 for curve in curves], 1e-6, 1 - 1e-6)
    lines = axes.plot(ndtri(FMR_GRID), ndtri(misses).T)
    axes.plot([-4, 1], [-4, 1], color="0.7", linewidth=0.6, linestyle="-")
    axes.set(xlim=(ticks[0], 0.6), ylim=(ticks[1], 0.9))
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks[1:], labels[1:])
    return lines


def _roc(axes: Any, curves: list[Figures]) -> list[Any]:
    axes.set(xlim=(-1, 100), ylim=(0, 101), xticks=range(0, 101, 25), yticks=range(0, 101, 25))
    return axes.plot(100 * FMR_GRID, 100 - np.array([curve.fnmr[0] for curve in curves]).T)


def _cmc(axes: Any, curves: list[Figures]) -> list[Any]:
    lowest = min(curve.cmc[0] for curve in curves)
    axes.set(xlim=(1, 20), ylim=(min(lowest, 95) // 5 * 5 - 0.2, 100.3), xticks=[1, 5, 10, 15, 20])
    axes.locator_params("y", nbins=5, integer=True)
    return axes.plot(np.arange(1, CMC_RANKS + 1), np.array([curve.cmc for curve in curves]).T)


def _responses(results: Results) -> Figure | None:
    distinct: dict[bytes, tuple[str, Curves]] = {}
    for method, outcome in results.outcomes.items():
        for index, curves in enumerate(outcome.curves, 1):
            title = method if len(outcome.curves) == 1 else f"{method}, response {index}"
            distinct.setdefault(curves.lines.tobytes(), (title, curves))
    if not distinct:
        return None
    shown = list(distinct.values())[:MOST_PANELS]
    figure, panels = _panels(len(shown), 0)
    for axes, (title, (axis, lines)) in zip(panels, shown, strict=True):
        rows = lines[:: max(len(lines) // 16, 1)]
        colours = matplotlib.colormaps["coolwarm_r"](np.linspace(0, 1, len(rows)))
        axes.set_prop_cycle(color=list(colours))
        axes.plot(rows.T, linewidth=1)
        axes.set(xlabel=axis, xlim=(0, rows.shape[1] - 1))
        axes.locator_params(nbins=5)
        axes.set_title(title[-40:], y=1)
    return figure
