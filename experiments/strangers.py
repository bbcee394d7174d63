"""How often strangers are named, beside the rate that the answers state."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gerfjax
from gerfjax import scoring
from gerfjax.cli.command import Command
from gerfjax.core.progress import track
from gerfjax.data.loading import open_data
from gerfjax.pipeline.extraction import read_all
from gerfjax.recognition import decisions
from gerfjax.recognition.answers import Verdict
from gerfjax.recognition.crowd import Crowd, measure
from gerfjax.recognition.training import successor
from gerfjax.settings import Settings

SIZES = (1, 2, 4, 5, 10, 20, 50, 100)
COHORT = 8
STRANGERS = 12  # walks, for each gallery


class Source(NamedTuple):
    """People from one camera. `enrolled` and `probes` are the beginnings of walks' names."""

    settings: dict[str, Any]
    enrolled: tuple[str, ...]
    probes: tuple[str, ...]


class People(NamedTuple):
    subjects: np.ndarray
    is_enrolled: np.ndarray
    is_probe: np.ndarray
    embedded: gerfjax.Table
    across: bool = False  # the probes are from another camera than the gallery


class Tally(NamedTuple):
    strangers: list[Verdict]
    right: list[bool]  # for each true walk

    def __str__(self) -> str:
        named = np.mean([answer.decision == "match" for answer in self.strangers])
        rates = [rate for answer in self.strangers if (rate := answer.threshold.false_accept)]
        stated = f"{100 * np.mean(rates):.1f}" if rates else "–"
        return f"{100 * named:.1f} ({stated}) / {100 * np.mean(self.right):.0f}"


def sources(folder: Path, views: str | None) -> dict[str, Source]:
    gallery, probes = tuple(f"nm-0{n}" for n in range(1, 5)), ("nm-05", "nm-06")
    kth = r"(?P<subject>person\d+)_walking_(?P<walk>d\d)_uncomp"
    casia = {"data": folder / "casia-b-64-side.zip", "dataset": "casia_b"}
    night = {"data": folder / "casia-c-30-subjects.zip", "dataset": "casia_c"}
    found = {
        "KTH": Source({"data": folder / "kth", "pattern": kth}, ("d1",), ("d3", "d4")),
        "CASIA-C": Source(night, ("fn00", "fn01"), ("fn02", "fn03")),
        "CASIA-B": Source(casia, gallery, probes),
    }
    for view in ("072", "108") if views else ():
        found[f"CASIA-B {view}"] = Source(casia | {"data": views, "view": view}, gallery, probes)
    return found


def read(source: Source) -> list[tuple[str, str, gerfjax.Walk]]:
    found = open_data(settings := Settings.of(**source.settings))
    wanted = [
        one
        for one in found.recordings
        if one.label.walk.startswith(source.enrolled + source.probes)
        and settings.view in (None, one.label.view)
    ]
    walks = (reading.walk for reading in read_all(wanted, [], found.size))
    pairs = zip(wanted, walks, strict=True)
    return [(*one.label[:2], walk) for one, walk in pairs if walk and not walk.flaw]


def embed(
    model: gerfjax.Recogniser, source: Source, walks: list[tuple[str, str, gerfjax.Walk]]
) -> People:
    subjects, names, frames = zip(*walks, strict=True)
    is_enrolled = np.array([name.startswith(source.enrolled) for name in names])
    return People(np.array(subjects), is_enrolled, ~is_enrolled, model.embed(frames))


def crowd_of(people: People, rows: np.ndarray) -> Crowd:
    names, numbers = np.unique(people.subjects[rows], return_inverse=True)
    walks = people.embedded.take(rows)
    return Crowd(names.tolist(), gerfjax.Table({**walks.labels, "subject": numbers}, walks.read()))


def draws(people: People, size: int, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The subjects to enrol, and the others. At least one person is left to be a stranger."""
    names, rng = np.unique(people.subjects[people.is_enrolled]), np.random.default_rng(size)
    size = min(size, len(names) - 1)
    for at in range(count):  # in turn, so that everyone is a stranger equally often
        others = rng.permutation(np.delete(names, at % len(names)))
        yield others[:size], np.append(names[at % len(names)], others[size:])


def tally(
    model: gerfjax.Recogniser, people: People, size: int, count: int, how: str = "identify"
) -> Tally:
    """`how` is identify, or verify of one walk: alone, or with a cohort."""
    found, rng = Tally([], []), np.random.default_rng(0)
    for enrolled, others in draws(people, size, count):
        rows = np.flatnonzero(people.is_enrolled & np.isin(people.subjects, enrolled))
        crowd = crowd_of(people, rows if how == "identify" else rows[:1])
        if how == "cohort":
            is_cohort = people.is_enrolled & np.isin(people.subjects, others[-COHORT:])
            cohort, others = crowd_of(people, np.flatnonzero(is_cohort)), others[:-COHORT]
            crowd = crowd.join(cohort.walks)
        rates, eligible = measure(model, crowd), np.arange(len(crowd.names))
        taught = dataclasses.replace(model, model=scoring.adapted_to(model.model, crowd.walks))
        for subjects in (others, enrolled):
            rows = np.flatnonzero(np.isin(people.subjects, subjects))
            # A stranger's easiest walks are those filmed as the gallery's were.
            rows = rows if subjects is others and not people.across else rows[people.is_probe[rows]]
            for row in rng.permutation(rows)[:STRANGERS]:
                query = decisions.Query.of(
                    taught, crowd, rates, people.embedded.take([row]), eligible
                )
                answer = decisions.identification(query, None, 1, closed_set=False)
                if subjects is others:
                    found.strangers.append(answer)
                else:
                    found.right.append(answer.subject == people.subjects[row])
    return found


def across_angles(archive: str, galleries: int, dev: bool) -> None:
    """People enrolled at 090, and tried from one other angle at a time."""
    casia = {"data": archive, "dataset": "casia_b"}
    model = gerfjax.fit(**casia, protocol="dev_views" if dev else "lt")  # type: ignore[arg-type]
    first, last = ("045", "074") if dev else ("074", "124")

    def unseen(view: str, *names: str) -> list[tuple[str, str, gerfjax.Walk]]:
        walks = read(Source(casia | {"view": view}, names, ()))
        return [walk for walk in walks if first < walk[0] <= last]

    source = Source({}, tuple(f"nm-0{n}" for n in range(1, 5)), ("nm-05", "nm-06"))
    enrolled, sizes = unseen("090", *source.enrolled), (1, 4, 10, 20, 50)
    print("\n| Probes from |", " | ".join(map(str, sizes)), "|\n" + "|---" * (len(sizes) + 1) + "|")
    for view in track(("000", "036", "054", "072", "144"), "Angles", 5):
        people = embed(model, source, enrolled + unseen(view, *source.probes))._replace(across=True)
        cells = (str(tally(model, people, size, galleries)) for size in sizes)
        print("|", " | ".join([view, *cells]), "|", flush=True)


def run(data: str, views: str | None, method: str, galleries: int, dev: bool) -> None:
    """Each cell is: strangers named (the mean of the rates stated) / true walks named, in percent.

    Needs kth/, casia-c-30-subjects.zip and casia-b-64-side.zip in --data.
    """
    cameras = sources(Path(data), views)
    walks = {name: read(source) for name, source in cameras.items()}
    casia = cameras["CASIA-B"].settings
    models = {  # with the last CASIA-B subject that each has seen
        "synthetic": (
            gerfjax.fit(dataset="synthetic", subjects=24, protocol="all", method=method),
            "",
        ),
        "None": (gerfjax.default_recogniser(), ""),
        "CASIA-B 001–024": (gerfjax.fit(**casia, protocol="side", method=method), "024"),
    }
    if not dev:
        models["CASIA-B 001–074"] = gerfjax.fit(**casia, protocol="lt", method=method), "074"
    columns = ["Model", "People", "`verify`", f"With a cohort of {COHORT}", *map(str, SIZES)]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    rows = list(itertools.product(models, cameras))
    for title, name in track(rows, "Cameras and models", len(rows)):
        model, seen = models[title]
        first, last = (seen, "074" if dev else "999") if "CASIA-B" in name else ("", "~")
        own = [walk for walk in walks[name] if first < walk[0] <= last]
        people = embed(model, cameras[name], own)
        known = len(set(people.subjects[people.is_enrolled]))
        cells = [tally(model, people, 1, galleries, how) for how in ("alone", "cohort")]
        sizes = [size for size in SIZES if size <= known]
        counts = np.unique(people.subjects[people.is_enrolled], return_counts=True)[1]
        taught = successor(model, counts)  # as a gallery would
        cells += [tally(model, people, size, galleries) for size in sizes[: 3 if taught else None]]
        if taught:  # which is fitted anew for each gallery, so fewer are drawn
            people = embed(taught, cameras[name], own)
            cells += [tally(taught, people, size, -(-galleries // 6)) for size in sizes[3:]]
        texts = [*map(str, cells)] + [""] * (len(columns) - 2 - len(cells))
        print("|", " | ".join([title, name, *texts]), "|", flush=True)
    if views:
        across_angles(views, galleries, dev)


COMMAND = Command(
    "python -m experiments.strangers --data=DIR",
    run,
    (),
    {
        "data": (".", "The folder of the data."),
        "views": (str, "CASIA-B with all its views, to add cameras away from the side."),
        "method": ("best", "The method to fit."),
        "galleries": (60, "How many to draw of each size."),
        "dev": (False, "Use CASIA-B 001–074 only."),
    },
)

if __name__ == "__main__":
    COMMAND.main()
