"""One path as one walk: a folder or archive of frames, a pickle, a video or a GEI."""

from pathlib import Path

from gerfjax.core.errors import first_few, require
from gerfjax.reading import tree
from gerfjax.reading.layout import Leaf, file_kind, is_empty, leaves


def single_leaf(path: Path) -> Leaf:
    """The files of the one walk at a path."""
    if path.is_file() and not tree.is_archive(path.name):
        kind = file_kind(path.name)
        require(kind, f"{path}: not a video, an image, an OpenGait pickle or a folder of frames.")
        return Leaf((), str(kind), tree.disk_folder(path.parent, (), [path.name]), path.name)
    found = list(leaves(tree.folders(path), averaged=False))
    full = [leaf for leaf in found if not is_empty(leaf)]
    several = f"{len(full)} walks ({first_few((leaf.where for leaf in full), 2)})"
    require(len(full) <= 1, f"{path} holds {several}. Give each walk's own path.")
    require(found, f"{path} holds no walk.")
    return (full or found)[0]
