import json as json_text
from typing import Any

import gerfjax
from gerfjax.cli.command import DECISION, Command
from gerfjax.config import resolve
from gerfjax.core.errors import require

USAGE = (
    "gerfjax verify [--model=FILE] PATH PATH, or gerfjax verify --gallery=FILE --subject=NAME PATH"
)


def run(
    *paths: str,
    model: str | None,
    gallery: str | None,
    subject: str | None,
    fmr: float | None,
    cohort: str | None,
    json: bool,
    **flags: Any,
) -> None:
    """Compares two walks, or one walk with someone in a gallery. Any answer exits with 0."""
    fps = resolve(**flags).frame_rate
    if gallery or subject:
        require(gallery and subject and len(paths) == 1 and not model, f"Write {USAGE}.")
        answer = gerfjax.Gallery(str(gallery)).verify(
            str(subject), paths[0], fmr, fps, cohort=cohort
        )
    else:
        require(len(paths) == 2, f"Write {USAGE}.")
        recogniser = gerfjax.load_model(model) if model else gerfjax.default_recogniser()
        answer = gerfjax.verify(recogniser, paths[0], paths[1], fmr, fps, cohort=cohort)
    print(json_text.dumps(answer.as_json()) if json else answer)


COMMAND = Command(
    USAGE,
    run,
    ("fps", "plugins"),
    {
        "model": (str, "A file from `gerfjax fit`; without it, the method `untrained`."),
        "gallery": (str, "A gallery, whose model and measured rates are then used."),
        "subject": (str, "Who in it the walker claims to be."),
        **DECISION,
    },
    takes_paths=True,
)
