import json as json_text
from typing import Any

import gerfjax
from gerfjax.cli.command import DECISION, Command
from gerfjax.config import resolve
from gerfjax.core.errors import require

USAGE = "gerfjax verify [--model=FILE] PATH PATH, or --gallery=FILE --subject=NAME PATH"


def run(*paths: str, model: str, gallery: str, subject: str, json: bool, **flags: Any) -> None:
    """Compares two walks, or one walk with someone in a gallery. Any answer exits with 0."""
    choices = {name: flags.pop(name) for name in ("fmr", "cohort")}
    settings = resolve(**flags)
    choices["fps"], segmenter = settings.frame_rate, settings.segmenter
    if gallery or subject:
        require(gallery and subject and len(paths) == 1 and not model, f"Write {USAGE}.")
        answer = gerfjax.Gallery(gallery, segmenter=segmenter).verify(subject, paths[0], **choices)
    else:
        require(len(paths) == 2, f"Write {USAGE}.")
        recogniser = gerfjax.load_model(model) if model else gerfjax.default_recogniser()
        answer = gerfjax.verify(recogniser, paths[0], paths[1], segmenter=segmenter, **choices)
    print(json_text.dumps(answer.as_json()) if json else answer)


FLAGS = {
    "model": (str, "A file from `gerfjax fit`; without it, the method `untrained`."),
    "gallery": (str, "A gallery, whose model and measured rates are then used."),
    "subject": (str, "Who in it the walker claims to be."),
}
COMMAND = Command(USAGE, run, ("fps", "segmenter", "plugins"), FLAGS | DECISION)
