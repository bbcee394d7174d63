from typing import Any

import gerfjax
from gerfjax.cli.command import Command
from gerfjax.config import resolve
from gerfjax.core.errors import require

USAGE = "gerfjax explain [--model=FILE] PATH PATH [--out=why.png]"


def run(*paths: str, model: str | None, out: str, overwrite: bool, **flags: Any) -> None:
    """Draws two walks side by side, with each height's share of the distance between them."""
    require(len(paths) == 2, f"Write {USAGE}.")
    settings = resolve(**flags)
    reading: dict[str, Any] = {"fps": settings.frame_rate, "segmenter": settings.segmenter}
    explanation = gerfjax.explain(
        model or gerfjax.default_recogniser(), paths[0], paths[1], **reading
    )
    explanation.save(out, overwrite)
    print(explanation, f"Wrote {out}", sep="\n")


FLAGS = {
    "model": (str, "A file from `gerfjax fit`; without it, the method `untrained`."),
    "out": ("why.png", "The picture to write: .png, .svg or .pdf."),
    "overwrite": (False, "Replace that file if it exists."),
}
COMMAND = Command(USAGE, run, ("fps", "segmenter", "plugins"), FLAGS)
