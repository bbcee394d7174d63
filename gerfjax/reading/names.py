"""Who is who, from the paths of walks that no pattern or dataset describes."""

import itertools
import re
import shlex
from collections.abc import Sequence

from gerfjax.core.errors import GerfjaxError
from gerfjax.core.walk import Label
from gerfjax.reading import modalities

Column = tuple[str, ...]  # one level of every path

_WALK = (
    r"(?:nm|bg|cl|f[nsqb]|w|walk|seq|sequence|take|trial|run|pass|session|day|clip|cam|camera)"
    r"[-_ ]?\d+|nm|bg|cl|walk|walking|normal|bag|coat|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
)
_WALK_NAME = re.compile(f"(?:{_WALK})(?:[-_ ].*)?", re.IGNORECASE)
_PERSON = r"s|p|id|sub|subj|subject|person|participant|patient|user"
_SUBJECT_NAME = re.compile(rf"(?:{_PERSON})[-_ ]?\d+", re.IGNORECASE)
_WRAPPER = re.compile(r".*(?:data|dataset|gait|casia|geis?|subjects|people|walks).*", re.IGNORECASE)
_ROLE = re.compile(
    r"(gallery|enrol|probe|query|train|test|val)(?:ing|l?ment|l?ed|l|s)?(?:[-_ ]?\d*|[-_ ]\w+)",
    re.IGNORECASE,
)
_ROLES = {
    "gallery": "gallery",
    "enrol": "gallery",
    "probe": "probe",
    "query": "probe",
    "train": "train",
}
_SEPARATOR = re.compile(r"[-_ ]+")
_LEVEL = "[^/]+"


def labels_of(paths: Sequence[tuple[str, ...]], are_files: bool) -> tuple[list[Label], str]:
    """Each path's label, and any doubt. Where it could be two things, the error has a pattern."""
    columns: list[Column] = [*zip(*paths, strict=True)]
    varying = next((at for at, one in enumerate(columns) if len(set(one)) > 1), len(columns))
    if varying < len(columns) - 1 and all(map(_ROLE.fullmatch, columns[varying])):
        return _with_roles(columns[varying:], are_files), ""
    if are_files and varying >= len(columns) - 1 and (flat := _flat(columns[-1], columns[:-1])):
        return flat, ""
    start, doubt = _subject_level(columns, varying)
    return _nested(columns[start:]), doubt


def _all(pattern: re.Pattern[str], column: Column) -> bool:
    return all(map(pattern.fullmatch, column))


def _are_angles(column: Column) -> bool:
    return all(re.fullmatch(r"[0-3]\d\d", name) for name in column)


def _subject_level(columns: list[Column], varying: int) -> tuple[int, str]:
    """Levels that all paths share wrap the data, unless one of them names a lone subject."""
    last = len(columns) - 1
    walk = next((at for at in range(last + 1) if _all(_WALK_NAME, columns[at])), None)
    if walk is not None and 0 < walk <= varying and not _is_wrapper(columns[walk - 1][0]):
        has_people_below = walk < last and _names_people(columns[walk + 1], walk + 1 == last)
        if not has_people_below:
            return walk - 1, ""
    if varying < last:
        return varying, ""
    if last == 0 or (
        varying == last and (_is_wrapper(columns[-2][0]) or _all(_SUBJECT_NAME, columns[-1]))
    ):
        return last, ""
    doubt = f"all walks are taken to be of one subject, {columns[-2][0]!r}; if not, give --pattern"
    return last - 1, doubt


def _names_people(column: Column, is_last: bool) -> bool:
    return len(set(column)) > 1 and not (is_last and _are_angles(column) and _are_round(column))


def _are_round(column: Column) -> bool:
    return all(int(name) % 5 == 0 or int(name) % 18 == 0 for name in column)


def _is_wrapper(name: str) -> bool:
    return bool(_WRAPPER.fullmatch(name)) or modalities.is_only_a_kind(name)


def _nested(all_levels: list[Column]) -> list[Label]:
    """From the subject's level down."""
    columns, below = _without_padding(all_levels), "/".join([_LEVEL] * (len(all_levels) - 1))
    if _all(_WALK_NAME, columns[0]):
        rest = (
            f"(?P<view>{_LEVEL})"
            if len(all_levels) == 3
            else "/".join([_LEVEL] * (len(all_levels) - 2))
        )
        swapped = "/".join(filter(None, (f"(?P<walk>{_LEVEL})/(?P<subject>{_LEVEL})", rest)))
        cause = f"{columns[0][0]!r} is named like a walk, where a subject is expected"
        if len(all_levels) == 1:
            raise GerfjaxError(f"{cause}. Give the folder above, which has one for each subject.")
        raise _ambiguous(cause, swapped)
    has_view = len(columns) == 3 and _are_angles(columns[2])
    if len(columns) > 2 and not has_view:
        cause = f"cannot tell which part of {'/'.join(one[0] for one in columns)} is the subject"
        raise _ambiguous(cause, f"(?P<subject>{_LEVEL})/(?P<walk>{below})")
    paths = zip(*columns, strict=True)
    return [Label(path[0], (*path, "1")[1], path[2] if has_view else "") for path in paths]


def _without_padding(columns: list[Column]) -> list[Column]:
    """Drops levels that tell no walks apart: a doubled folder, or `masks` inside every walk."""
    distinct = [names for names, _ in itertools.groupby(columns)]
    if len(distinct) < 2:  # subject 1's walk may well be named 1
        return columns[:2]
    least = 3 if _are_angles(distinct[-1]) else 2
    for level in range(len(distinct) - 1, 0, -1):
        is_shared = len(distinct) > least and len(set(distinct[level])) == 1
        if is_shared and not distinct[level][0].isdigit():
            del distinct[level]
    return distinct


def _with_roles(columns: list[Column], are_files: bool) -> list[Label]:
    """From a level of folders such as gallery and probe down."""
    folders, below = columns[0], columns[1:]
    words = [match[1].lower() for name in folders if (match := _ROLE.fullmatch(name))]
    roles = [_ROLES.get(word, "") for word in words]
    if "" in roles or not {"gallery", "probe"} <= {*roles}:
        levels = "".join(f"/{_LEVEL}" for _ in below[2:])
        walk = f"/(?P<walk>{_LEVEL}{levels})" * (len(below) > 1)
        side = "part" if walk else "walk"
        cause = f"{folders[0]!r} is no subject. A --split file or a manifest can say who trains"
        raise _ambiguous(cause, f"(?P<{side}>{_LEVEL})/(?P<subject>{_LEVEL}){walk}")
    flat = are_files and len(below) == 1 and _flat(below[0], [])
    return [
        label._replace(
            walk=f"{folder}/{label.walk}", role=role, probe_set=folder * (role == "probe")
        )
        for label, folder, role in zip(flat or _nested(below), folders, roles, strict=True)
    ]


def _flat(names: Column, above: list[Column]) -> list[Label] | None:
    """Files named subject_walk in one folder. None if they are not so named."""
    is_lone = above and not _is_wrapper(above[-1][0]) and _all(_WALK_NAME, names)
    if is_lone or _all(_SUBJECT_NAME, names) or not all(map(_SEPARATOR.search, names)):
        return None
    pairs = [*map(_subject_and_walk, names)]
    words = [_SEPARATOR.split(subject) for subject, _ in pairs if subject]
    differing = sum(len(set(column)) > 1 for column in itertools.zip_longest(*words))
    if len(words) < len(pairs) or differing > 1:
        first, last = (
            "(?P<subject>[^-_ /]+)[-_ ](?P<walk>[^/]+)",
            "(?P<subject>[^/]+)[-_ ](?P<walk>[^-_ /]+)",
        )
        swapped = "(?P<walk>[^-_ /]+)[-_ ](?P<subject>[^/]+)"
        choices = (swapped,) if _all(_WALK_NAME, names) else (first, last)
        raise _ambiguous(f"cannot tell which part of {names[0]!r} is the subject", *choices)
    views = tuple(_SEPARATOR.split(walk)[-1] for _, walk in pairs)
    if _are_angles(views) and _are_round(views) and all(len(walk) > 4 for _, walk in pairs):
        return [Label(subject, walk[:-4], walk[-3:]) for subject, walk in pairs]
    return [Label(*pair) for pair in pairs]


def _subject_and_walk(name: str) -> tuple[str, str]:
    """Split where a walk's name starts, or at the only place there is. Else both are empty."""
    cuts = [(name[: gap.start()], name[gap.end() :]) for gap in _SEPARATOR.finditer(name)]
    cuts = [cut for cut in cuts if not re.fullmatch(_PERSON, cut[0], re.IGNORECASE)] or cuts
    at_walks = [cut for cut in cuts if _WALK_NAME.fullmatch(cut[1])]
    is_plain = len(cuts) == 1 or _SUBJECT_NAME.fullmatch(cuts[0][0])
    if _WALK_NAME.fullmatch(name) or not (at_walks or is_plain):
        return "", ""
    return cuts[0] if is_plain else at_walks[0]


def _ambiguous(cause: str, *patterns: str) -> GerfjaxError:
    choices = " or ".join(f"--pattern={shlex.quote(pattern)}" for pattern in patterns)
    return GerfjaxError(f"{cause}. Name a --dataset, give a manifest, or a pattern like {choices}")
