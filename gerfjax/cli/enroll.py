from typing import Any

import gerfjax
from gerfjax.cli.command import DATA, GALLERY, Command
from gerfjax.config import resolve
from gerfjax.core.errors import require


def run(*paths: str, gallery: str, model: str | None, subject: str | None, **flags: Any) -> None:
    """Each PATH is one person's video, folder of masks, pickle or GEI. --data enrols many people.

    A new gallery with no --model uses the method `untrained`, until five people have two walks
    each and it can learn from them. Another --model is applied to everyone, and needs no PATH.
    """
    settings = resolve(**flags)
    is_many = bool(settings.data or settings.dataset or settings.data_dir)
    is_paired = bool(paths) == (subject is not None)
    require(is_paired, "Give --subject=NAME and that person's walks together.")
    require(not (paths and is_many), "Give either --subject and its walks, or --data.")
    require(paths or is_many or model, "Give --subject=NAME and the paths of that person's walks.")
    people = gerfjax.Gallery(gallery, model, segmenter=settings.segmenter)
    if is_many:
        added = gerfjax.enroll_all(people, **flags)
    else:
        added = people.enroll(str(subject), *paths, fps=settings.frame_rate)
    counts = people.people()
    held = f"{sum(counts.values())} walks of {len(counts)} people"
    print(f"Added {added} walks. {gallery} holds {held}.")


USAGE = "gerfjax enroll --gallery=FILE [--model=FILE] --subject=NAME PATH..."
FLAGS = {"model": (str, "A file from `gerfjax fit`."), "subject": (str, "Whose walks these are.")}
COMMAND = Command(USAGE, run, [*(name for name in DATA if name != "size"), "view"], GALLERY | FLAGS)
