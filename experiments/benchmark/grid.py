"""The timings of every method, as one CSV file and its picture."""

import csv
from pathlib import Path

from experiments.benchmark.timing import as_text, show
from gerfjax.files import write_csv

COLUMNS = ("interface", "method", "size", "cold", "warm", "mb", "peer", "peer_mb", "floor")
TITLES = {"python": "Python: templates to scores", "cli": "Command line: frames to report"}
COLOURS = {"small": "#56b4e9", "usual": "#0072b2", "large": "#d55e00"}


def read(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


def record(scratch: Path, *cells: object) -> None:
    """Prints a row, and keeps it in timings.csv in place of any earlier one."""
    show(*cells)
    rows = {tuple(row.values())[:3]: [*row.values()] for row in read(scratch / "timings.csv")}
    rows[tuple(map(str, cells[:3]))] = ["" if cell is None else as_text(cell) for cell in cells]
    write_csv(scratch / "timings.csv", COLUMNS, rows.values())


def draw(timings: Path, out: Path) -> None:
    """Warm seconds at each size, joined to the peer's."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    rows = read(timings)
    by_time = sorted(
        rows,
        key=lambda row: (row["size"] != "usual", row["interface"] != "cli", float(row["warm"])),
    )
    methods = list(dict.fromkeys(row["method"] for row in by_time))
    figure = Figure(figsize=(9, 1.3 + 0.27 * len(methods)), layout="constrained")
    panels = dict(zip(TITLES, figure.subplots(1, 2, sharey=True), strict=True))
    for row in rows:
        axes, colour = panels[row["interface"]], COLOURS[row["size"]]
        height = methods.index(row["method"]) + 0.22 * (list(COLOURS).index(row["size"]) - 1)
        if row["peer"]:
            ends = float(row["warm"]), float(row["peer"])
            axes.plot(ends, [height] * 2, "-x", color=colour, markevery=[1], markersize=4, lw=0.7)
        axes.plot(float(row["warm"]), height, "o", color=colour, markersize=4.5)
    for interface, axes in panels.items():
        axes.set(title=TITLES[interface], xscale="log", xlabel="Seconds, warm")
        axes.set(yticks=range(len(methods)), yticklabels=methods, ylim=(len(methods) - 0.4, -0.6))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(color="0.92")
    keys = {f"gerfjax, {size}": ("o", colour) for size, colour in COLOURS.items()}
    keys["NumPy peer"] = "x", "0.3"
    handles = [Line2D([], [], marker=mark, color=colour, ls="") for mark, colour in keys.values()]
    figure.legend(handles, list(keys), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(out, dpi=100)
