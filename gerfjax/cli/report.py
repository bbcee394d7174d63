from typing import Any

import gerfjax
from gerfjax.cli.command import Command
from gerfjax.core.errors import require

USAGE = "gerfjax report RUN [--methods=A,B] [--names=A=Text] [--columns=rank1,eer] [--out=DIR]"


def run(*paths: str, **flags: Any) -> None:
    """Makes the tables, plots and page of a finished run again, with no data and no fitting."""
    require(len(paths) == 1, f"Write {USAGE}.")
    results = gerfjax.report(paths[0], **flags)
    print(f"{results}\n\nWrote {flags['out'] or paths[0]}/report.html")


FLAGS = {
    "methods": (str, "Which to show, in order. The others are tested against the first."),
    "probe_sets": (str, "Which to show, in order."),
    "names": (str, "name=Text, to show a method or probe set as that; repeat it."),
    "columns": (str, "The LaTeX table's measures (rank1,z_eer)."),
    "intervals": (True, "Put 95 % intervals in the LaTeX table; --nointervals does not."),
    "pdf": (False, "Write the plots as PDF as well as SVG."),
    "out": (str, "Where to write, if not in the run's own folder."),
}
COMMAND = Command(USAGE, run, (), FLAGS)
