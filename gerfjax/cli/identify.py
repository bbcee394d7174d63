import json as json_text
from typing import Any

import gerfjax
from gerfjax.cli.command import DECISION, GALLERY, Command
from gerfjax.config import resolve
from gerfjax.core.errors import GerfjaxError, require
from gerfjax.core.progress import track


def run(*paths: str, gallery: str, cohort: str | None, json: bool, **flags: Any) -> None:
    """Ranks the gallery's people for each PATH, and answers with a name, unknown or undecided."""
    choices = {name: flags.pop(name) for name in ("fmr", "top", "closed_set")}
    settings = resolve(**flags)
    fps, segmenter = settings.frame_rate, settings.segmenter
    require(paths, "Give the path of a video, a folder of masks, a pickle or a GEI.")
    people, failures = gerfjax.Gallery(gallery, segmenter=segmenter), []
    people.people()  # a missing gallery is one error, not one for each path
    others = gerfjax.Cohort(cohort, fps, segmenter) if cohort else None
    for path in track(paths, "Identifying", len(paths)):
        try:
            answer = people.identify(path, fps=fps, cohort=others, **choices)
            fields, text = answer.as_json(), str(answer)
        except GerfjaxError as error:
            failures.append(str(error))
            fields, text = {"subject": None, "candidates": [], "error": str(error)}, "no answer"
            fields["decision"] = "undecided"
        print(json_text.dumps({"path": path} | fields) if json else f"{path}: {text}", flush=True)
    require(not failures, "\nerror: ".join(dict.fromkeys(failures)))


USAGE = "gerfjax identify --gallery=FILE [--closed_set] [--cohort=PATH] [--json] PATH..."
FLAGS = {
    "top": (5, "How many candidates to list."),
    "closed_set": (False, "Always name the first: everyone who passes is enrolled."),
}
COMMAND = Command(USAGE, run, ("fps", "segmenter", "plugins"), GALLERY | DECISION | FLAGS)
