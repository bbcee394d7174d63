"""One path as one walk: a folder or archive of frames, a file of arrays, a video or a GEI."""

from pathlib import Path

from gerfjax.core.errors import first_few, require
from gerfjax.reading import tree
from gerfjax.reading.leaves import Leaf, file_kind, masks_of


def single_leaf(path: Path) -> Leaf:
    """The files of the one walk at a path."""
    if path.is_file() and not tree.is_archive(path.name):
        kind = file_kind(path.name)
        kinds = "a video, an image, a file of arrays or a folder of frames"
        require(
            kind, f"{path}: files of type {path.suffix or 'unknown'} are not read. Give {kinds}."
        )
        return Leaf((), str(kind), tree.disk_folder(path.parent, (), [path.name]), [path.name])
    found, _ = masks_of(list(tree.folders(path)), averaged=False)
    full = [leaf for leaf in found if leaf.names]
    several = f"{len(full)} walks ({first_few((leaf.where for leaf in full), 2)})"
    require(len(full) <= 1, f"{path} holds {several}. Give each walk's own path.")
    require(found, f"{path} holds no walk.")
    return (full or found)[0]
