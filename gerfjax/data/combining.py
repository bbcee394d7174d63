"""Several sources of walks as one."""

import collections
from collections.abc import Sequence
from pathlib import Path

from gerfjax.core.errors import first_few, require
from gerfjax.core.notes import Note
from gerfjax.core.walk import Recording
from gerfjax.reading.layout import Found, in_order


def combined(paths: Sequence[str | Path], each: list[Found]) -> Found:
    """A name is one person in all of them. Each walk gets the label `source`."""
    places = [Path(path).expanduser().resolve() for path in paths]
    require(len({*places}) == len(places), "--data names one path twice. Give each once.")
    names = [place.stem for place in places]
    names = names if len({*names}) == len(names) else [*map(str, range(1, len(names) + 1))]
    sizes = {found.size for found in each}
    require(len(sizes) == 1, "These were prepared at different sizes. Prepare them at one.")
    labels = collections.Counter(one.label[:3] for found in each for one in found.recordings)
    any_clash = max(labels.values()) > 1

    def from_source(one: Recording, source: str) -> Recording:
        walk = f"{source}/{one.label.walk}" if any_clash else one.label.walk
        further = (*one.label.further, ("source", source))
        return one._replace(label=one.label._replace(walk=walk, further=further))

    pairs = zip(each, names, strict=True)
    recordings = [from_source(one, name) for found, name in pairs for one in found.recordings]
    notes = [note for found in each for note in found.notes]
    people = ({one.label.subject for one in found.recordings} for found in each)
    counts = collections.Counter(subject for own in people for subject in own)
    if shared := sorted(subject for subject, count in counts.items() if count > 1):
        what = f"{len(shared)} subjects are in several, and each is taken to be one person"
        notes.append(Note("--data", f"{what}: {first_few(shared)}. If not, rename them"))
    layout = "\n".join(filter(None, (found.layout for found in each)))
    return Found(in_order(recordings), notes, sizes.pop(), layout)
