"""OU-ISIR Large Population with Bag: GEIs of people with and without what they carried."""

import re

from gerfjax.core.errors import require
from gerfjax.core.notes import Note
from gerfjax.core.walk import Label, Recording
from gerfjax.data.dataset import Dataset, data_path, find_files
from gerfjax.protocols.protocol import ProbeSet, Protocol, Select, published
from gerfjax.reading import text, tree
from gerfjax.reading.layout import Found, Layout
from gerfjax.reading.leaves import Leaf, leaves, recording
from gerfjax.settings import DEFAULT_FPS, Settings
from gerfjax_datasets import ou_isir
from gerfjax_datasets.caveats import UNTRIED

_LIST = re.compile(r"(gallery|probe)_(train|test)_list\.txt", re.IGNORECASE)
_WALKS = {"gallery": "2", "probe": "1"}  # as in the full set, where A1 is the walk with objects


def find(settings: Settings) -> Found:
    """β comes with four lists of `id path`; the full set has a folder for each subject."""
    folders = list(tree.folders(data_path(settings, DATASET)))
    lists = [
        (f, name, match) for f in folders for name in f.names if (match := _LIST.fullmatch(name))
    ]
    config = str(settings.dataset).partition("/")[2] or ("beta" if lists else "full")
    if config == "full" or settings.pattern:
        found = find_files(settings, DATASET, DEFAULT_FPS)
        return found._replace(notes=found.notes + _unlisted(folders, found.recordings))
    require(
        len(lists) == 4,
        f"{settings.data} needs the four lists {{gallery,probe}}_{{train,test}}_list.txt, and has "
        f"{len(lists)}. For the full set, use --dataset=ou_isir_lp_bag/full.",
    )
    images: dict[str, list[Leaf]] = {}
    for leaf in leaves(folders, averaged=True):
        images.setdefault(leaf.names[0], []).append(leaf)
    recordings = []
    for folder, name, match in lists:
        side, part, where = match[1].lower(), match[2].lower(), f"{folder.where}/{name}"
        for line in filter(str.strip, text.decode(folder.read(name), where).splitlines()):
            subject, _, path = " ".join(line.split()).partition(" ")
            leaf = _named(images, path.replace("\\", "/").split("/"), f"{where}: '{line}'")
            label = Label(subject, _WALKS[side], role="train" if part == "train" else side)
            recordings.append(recording(leaf, label, DEFAULT_FPS))
    return Found(recordings, [])


def _named(images: dict[str, list[Leaf]], parts: list[str], where: str) -> Leaf:
    """The one image that shares the longest ending with a listed path, which may be another's."""
    found = images.get(parts[-1], [])
    for depth in range(1, len(parts)):
        if len(found) > 1:
            found = [
                leaf for leaf in found if list(leaf.folder.parts[-depth:]) == parts[-depth - 1 : -1]
            ]
    require(len(found) == 1, f"{where} fits {len(found)} images. Each row is an id and one path.")
    return found[0]


def _unlisted(folders: list[tree.Folder], recordings: list[Recording]) -> list[Note]:
    """Checks the walks against id_list.csv, which marks those that each subject has."""
    found = {(one.label.subject.lstrip("0"), one.label.walk) for one in recordings}
    notes = []
    for folder in (folder for folder in folders if "id_list.csv" in folder.names):
        for line in text.decode(folder.read("id_list.csv"), folder.where).splitlines():
            subject, *marks = line.split(",")[:4]
            for walk, mark in enumerate(marks if subject.isdigit() else (), 1):
                if mark.strip() == "1" and (subject.lstrip("0"), str(walk)) not in found:
                    notes.append(
                        Note(f"subject {subject}", f"id_list.csv lists A{walk}, which is missing")
                    )
    return notes


_BETA = Protocol(
    "β: 1,034 subjects train and 1,036 test, gallery without carried objects",
    {"bag": ProbeSet(Select(("1",)), Select(("2",)))},
    counts={"training walks": 2068, "gallery subjects": 1036, "probes": 1036},
    published=published(
        ("bag", "z_eer"),
        ("bag", "rank1"),
        gei=(19.59, 24.6),
        geni=(18.82, 29.5),
        masked_gei=(61.95, 0.1),
        global_gerf=(16.22, 33.5),
        sd_gerf=(12.99, 36.1),
        gabor_gei=(10.48, 46.4),
        gei_lda=(8.10, 54.6),
        gei_2dlda=(11.47, 43.3),
        gei_rank_svm=(10.81, 28.3),
        jis_ml=(5.45, 57.4),
        geinet=(9.75, 40.7),
        gabor_global_gerf=(6.67, 58.3),
        gabor_sd_gerf=(5.60, 64.3),
    ),
    source="Li et al. 2018, Tables 1 and 2.",
    caveat=UNTRIED,
)

DATASET = Dataset(
    name="ou_isir_lp_bag",
    summary="OU-ISIR Large Population with Bag: GEIs of 2,070 (β) or 62,528 subjects",
    protocols={
        "beta": _BETA,
        "full": Protocol(
            "probe A1 against gallery A2, or A3 where a subject has no A2; needs --split",
            {"bag": ProbeSet(Select(("1",)), Select(("2", "3"), first_only=True))},
            caveat=UNTRIED,
        ),
    },
    layouts=(Layout(r"(?P<subject>\d+)/[^/]*(?P<walk>[123])", averaged=True),),
    example="000001/0000011.png, the last digit being the walk",
    find=find,
    configs=("beta", "full"),
    homepage=ou_isir.HOMEPAGE,
    citation="""@article{uddin2018bag,
  author = {Uddin, Md. Zasim and Ngo, Thanh Trung and Makihara, Yasushi and Takemura, Noriko and
    Li, Xiang and Muramatsu, Daigo and Yagi, Yasushi},
  title = {The {OU-ISIR} Large Population Gait Database with Real-Life Carried Object and Its
    Performance Evaluation},
  journal = {IPSJ Transactions on Computer Vision and Applications},
  year = {2018}
}""",
    instructions=ou_isir.INSTRUCTIONS,
)
