"""GREW: 26,000 subjects in the wild. Its server alone knows who the probes are."""

import collections
import dataclasses
import re

from gerfjax.core.notes import Note
from gerfjax.core.walk import Label
from gerfjax.data.dataset import Dataset, find_files
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select, Submission, numbered
from gerfjax.reading.layout import Found, Layout, example
from gerfjax.settings import Settings
from gerfjax_datasets.caveats import UNTRIED

_WRAPPERS, _ID = "(?:/[^/]+)*", r"(?P<id>\d{5})"
# What a path has before its walk's name, with the subject and the kind of walk that it stands for.
# They are OpenGait's names. Training and test use the same numbers for different people.
_PATHS = (
    (f"{_ID}train/00", "{id}train", "00"),
    (f"{_ID}/(?P<kind>0[12])", "{id}", "{kind}"),
    (f"probe{_WRAPPERS}", "probe", "03"),
    (f"train{_WRAPPERS}/{_ID}", "{id}train", "00"),
    (f"gallery{_WRAPPERS}/{_ID}", "{id}", ""),
    (f"distractors?{_WRAPPERS}", "distractor-{name}", "distractor"),
)


def _parse(path: str) -> tuple[str, str, str] | None:
    """The subject, kind and name of a walk. Of several readings, the one that starts last."""
    readings = [
        (match.start(1), subject.format_map(match), kind.format_map(match), match["name"])
        for before, subject, kind in _PATHS
        if (match := re.fullmatch(f"(?:.*/)?({before})/(?P<name>[^/]+)", path, re.IGNORECASE))
    ]
    return max(readings)[1:] if readings else None


def find(settings: Settings) -> Found:
    """Raw trees get OpenGait's labels: a test subject's walks are 01 and 02, in order of name."""
    found = find_files(settings, DATASET, settings.frame_rate)
    if "path" not in found.recordings[0].label.columns:  # by a pattern, manifest or export
        return found
    recordings, notes, seen = [], [*found.notes], collections.Counter[str]()
    for one in sorted(found.recordings, key=lambda one: one.label.subject):
        if not (parsed := _parse(one.label.subject)):
            notes.append(Note(one.where, "left out: not named like the dataset's walks"))
            continue
        subject, kind, name = parsed
        seen[subject] += 1
        walk = f"{kind or f'{seen[subject]:02d}'}/{name}"
        recordings.append(one._replace(label=Label(subject, walk, further=(("name", name),))))
        if len(recordings) == 1:
            layout = example("folder", one.label.subject, recordings[0].label)
    return Found(recordings, notes, layout=layout if recordings else "")


_FIRST, _SECOND = Select(("01/*",)), Select(("02/*",))
_TESTED = numbered(1, 6000, digits=5)
_LOCAL = Protocol(
    "each test subject's second walk against the first; no paper's figure compares with this",
    {"local": ProbeSet(_SECOND, _FIRST)},
    tuple(f"{number}train" for number in numbered(1, 20000, digits=5)),
    _TESTED,
    excluded={"probe": "those walks are of many people, whose names are withheld"},
    ranks_walks=True,
    skips_absent=True,
    shows=("rank10", "rank20"),
    caveat=UNTRIED,
)
_WITHHELD = ProbeSet(
    Select(("03/*",)), Select(("0[12]/*",)), submission=Submission("name", "videoId", 20)
)

DATASET = Dataset(
    name="grew",
    summary="GREW: 26,000 subjects in the wild, with a submission file for its server",
    protocols={
        "official": dataclasses.replace(
            _LOCAL,
            summary=f"a submission for the withheld probes; and as a stand-in, {_LOCAL.summary}",
            probe_sets={**_LOCAL.probe_sets, "withheld": _WITHHELD},
            test_subjects=(*_TESTED, "probe"),
        ),
        "local": _LOCAL,
        "distractors": dataclasses.replace(
            _LOCAL,
            summary=f"with the distractors in the gallery, {_LOCAL.summary}",
            probe_sets={"local": ProbeSet(_SECOND, _FIRST, distractors=Select(("distractor/*",)))},
        ),
    },
    layouts=(Layout("(?P<path>(?P<subject>.+))"),),
    ignores=r"gei\.png$",
    find=find,
    example="train/00001/4XPn5Z28/00001.png or 00001train/00/4XPn5Z28/4XPn5Z28.pkl",
    homepage="https://www.grew-benchmark.org",
    instructions="Ask the authors of GREW for it, unpack its archives with their password, and "
    "give the folder that holds train and test.",
)
