"""Folders and nested archives as one tree of files, read in place.

A member's name is only ever a key: nothing is written under it.
"""

import bz2
import collections
import contextlib
import functools
import gzip
import io
import lzma
import os
import re
import stat
import sys
import tarfile
import tempfile
import threading
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from gerfjax.core import parallel
from gerfjax.core.errors import GerfjaxError, require
from gerfjax.core.walk import natural_order
from gerfjax.reading import links

MAX_NESTING = 3  # archives within archives
MAX_DEPTH = 32  # folders within folders
MAX_FILE_BYTES = 1 << 30  # one member of an archive, other than an archive
MAX_UNPACKED_BYTES = 64 << 30  # one archive
MAX_RATIO = 2000  # unpacked over packed size, across all levels; deflate alone reaches 1,032
MEMORY_BYTES = 32 << 20  # an unpacked stream past this goes to an unnamed temporary file
LARGE_BYTES = 64 << 10  # a member that is worth inflating beside other work

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_CLUTTER = re.compile(r"\..*|__macosx|thumbs\.db|desktop\.ini", re.IGNORECASE)
_CODECS: dict[str, Callable[..., Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_DAMAGE_IN_HEADERS = (NotImplementedError, UnicodeError, OverflowError, ValueError)


class Folder(NamedTuple):
    """The files directly in one folder. An archive counts as a folder named by its stem."""

    parts: tuple[str, ...]  # below the path that the user gave
    names: tuple[str, ...]
    read: Callable[[str], bytes]
    where: str
    path: Path | None = None  # if it is on disk
    broken_links: tuple[str, ...] = ()


def folders(path: Path) -> Iterator[Folder]:
    """Every folder with files in it, in a folder or an archive; system clutter is passed over."""
    require(path.exists(), f"{path}: no such file or folder. Check the path.")
    if path.is_dir():
        return _on_disk(path, (), frozenset())
    kinds = "a folder, a zip or tar archive, or a .csv manifest"
    require(is_archive(path.name), f"{path}: not {kinds}. Unpack it first.")
    return _top_archive(path, ())


def is_archive(name: str) -> bool:
    """Whether a file's name ends as a zip's or a tar's does."""
    return bool(_ARCHIVE.search(name))


def disk_folder(path: Path, parts: tuple[str, ...], names: list[str]) -> Folder:
    """A folder on disk with these files in it."""
    read = functools.partial(_read_file, str(path))
    return Folder(parts, tuple(map(sys.intern, names)), read, str(path), path)


def _read_file(folder: str, name: str) -> bytes:
    with open(f"{folder}{os.sep}{name}", "rb", buffering=0) as file:  # noqa: PTH123 (thrice as quick)
        return file.read()


def _on_disk(path: Path, parts: tuple[str, ...], above: frozenset[Path]) -> Iterator[Folder]:
    require(len(parts) <= MAX_DEPTH, f"{path}: folders nest over {MAX_DEPTH} deep. Flatten them.")
    if (real := path.resolve()) in above:
        return  # a link back to a folder that is being read
    with os.scandir(path) as scan:
        entries = [entry for entry in scan if not _CLUTTER.fullmatch(entry.name)]
    inner = {entry.name for entry in entries if entry.is_dir() or is_archive(entry.name)}
    broken = [e.name for e in entries if e.is_symlink() and not (e.is_dir() or e.is_file())]
    inner -= {*broken}
    names = [
        entry.name for entry in entries if entry.name not in inner and entry.name not in broken
    ]
    if names or broken or not inner:
        yield disk_folder(path, parts, names)._replace(broken_links=tuple(broken))
    for name in sorted(inner, key=natural_order):
        if (path / name).is_dir():
            yield from _on_disk(path / name, (*parts, _tidy(name)), above | {real})
        elif (stem := _ARCHIVE.sub("", name)) not in inner:  # else it lies unpacked beside itself
            yield from _top_archive(path / name, (*parts, _tidy(stem)))


def _tidy(name: str) -> str:
    """One spelling for accents, which macOS stores decomposed, and no undecodable bytes."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _top_archive(path: Path, parts: tuple[str, ...]) -> Iterator[Folder]:
    budget = [MAX_RATIO * path.stat().st_size + (1 << 20)]
    return _Archive(str(path), lambda: path.open("rb"), budget).folders(parts, 1)


class _Archive:
    """Random access to a zip or tar. Its index is kept; its stream is reopened when needed."""

    def __init__(self, where: str, source: Callable[[], IO[bytes]], budget: list[int]) -> None:
        self.where, self._source, self._budget = where, source, budget
        self._is_zip = where.lower().endswith(".zip")
        self._lock = threading.RLock()
        self._limit = min(MAX_UNPACKED_BYTES, budget[0])

    def folders(self, parts: tuple[str, ...], nesting: int) -> Iterator[Folder]:
        too_deep = f"{self.where}: archives nest over {MAX_NESTING} deep. Unpack the outer ones."
        require(nesting <= MAX_NESTING, too_deep)
        tree: dict[tuple[str, ...], dict[str, Any]] = collections.defaultdict(dict)
        with self._reporting_damage():
            members, broken = links.followed(self._index())
            for name, key, size in members:
                self._budget[0] -= size or 0
                self._check_size(0 if self._budget[0] >= 0 else self._limit + 1)
                head, _, last = name.replace("\\", "/").rpartition("/")
                folder = _split(head if size is not None else f"{head}/{last}")
                if folder is not None:
                    require(len(folder) <= MAX_DEPTH, f"{self.where}: folders nest too deep.")
                    files = tree[folder]
                    if size is not None and not _CLUTTER.fullmatch(last):
                        files[sys.intern(last)] = key, size
        dangling = collections.defaultdict(list)
        for head, _, last in (name.rpartition("/") for name in broken):
            if (folder := _split(head)) is not None:
                tree.setdefault(folder, {})
                dangling[folder].append(last)
        parents = {folder[:depth] for folder in tree for depth in range(len(folder))}
        for folder, files in tree.items():
            where = "/".join((self.where, *folder))
            names = tuple(name for name in files if not is_archive(name))
            if names or folder in dangling or not (files or folder in parents):
                read = functools.partial(self._read, files)
                yield Folder(
                    (*parts, *folder), names, read, where, None, (*dangling.get(folder, ()),)
                )
            for name in sorted(files.keys() - names, key=natural_order):
                source = functools.partial(self._extract, *files[name])
                inner = _Archive(f"{where}/{name}", source, self._budget)
                yield from inner.folders(
                    (*parts, *folder, _tidy(_ARCHIVE.sub("", name))), nesting + 1
                )

    def _index(self) -> Iterator[links.Member | links.Link]:
        stream = _opened(self)
        if isinstance(stream, zipfile.ZipFile):
            for info in stream.infolist():
                require(
                    not info.flag_bits & 1,
                    f"{self.where} is encrypted. Unpack it with the password from its publisher "
                    f"(7z x {Path(self.where).name} asks for it), and give the unpacked folder.",
                )
                if stat.S_ISLNK(info.external_attr >> 16):
                    target = os.fsdecode(stream.open(info).read(4096))
                    yield links.Link.relative(info.filename, target)
                else:
                    yield links.Member(
                        info.filename, info, None if info.is_dir() else info.file_size
                    )
            return
        stream.seek(0)
        with tarfile.open(fileobj=stream, mode="r:") as tar:
            for member in tar:
                if member.isfile() or member.isdir():
                    size = member.size if member.isfile() else None
                    yield links.Member(member.name, member.offset_data, size)
                elif member.issym() or member.islnk():
                    link = links.Link.relative if member.issym() else links.Link
                    yield link(member.name, member.linkname)
            stream.seek(tar.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it stops before its end mark")  # tarfile takes that for the end

    def open(self) -> Any:
        stream = self._source()
        if self._is_zip:
            return zipfile.ZipFile(stream)
        codec = _CODECS.get(self.where.lower().rsplit(".", 1)[-1].replace("tgz", "gz"))
        return self._spool(codec(stream).read) if codec else stream

    def _read(self, files: dict[str, Any], name: str) -> bytes:
        key, size = files[name]
        too_large = f"{name} unpacks to over {MAX_FILE_BYTES >> 30} GB. Unpack it yourself."
        require(size <= MAX_FILE_BYTES, f"{self.where}: {too_large}")
        with self._reporting_damage():
            with self._lock:
                stream = _opened(self)
                if not self._is_zip:
                    stream.seek(key)
                    return stream.read(size)
                member = stream.open(key)
            with parallel.aside(size > LARGE_BYTES):
                return member.read(size + 1)  # inflates outside the lock

    def _extract(self, key: Any, size: int) -> IO[bytes]:
        with self._lock, self._reporting_damage():
            stream = _opened(self)
            if self._is_zip:
                return self._spool(stream.open(key).read)
            stream.seek(key)
            return self._spool(lambda most: stream.read(min(most, key + size - stream.tell())))

    def _spool(self, read: Callable[[int], bytes]) -> IO[bytes]:
        spool: IO[bytes] = io.BytesIO(read(MEMORY_BYTES))
        if chunk := read(1 << 20):
            head, spool = spool.read(), tempfile.TemporaryFile()  # noqa: SIM115 (the cache owns it)
            spool.write(head)
            while chunk:
                spool.write(chunk)
                self._check_size(spool.tell())
                chunk = read(1 << 20)
            spool.seek(0)
        return spool

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            limits = f"{MAX_RATIO} times its size or over {MAX_UNPACKED_BYTES >> 30} GB"
            remedy = "If you trust it, unpack it yourself."
            raise GerfjaxError(f"{self.where} unpacks to over {limits}. {remedy}")

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (GerfjaxError, PermissionError):
            raise
        except (*_DAMAGE, *_DAMAGE_IN_HEADERS) as error:
            cause = f"{self.where}: the archive cannot be read ({error})"
            remedy = "If it is damaged or cut off, download or copy it again."
            raise GerfjaxError(f"{cause}. {remedy}") from error


@functools.lru_cache(maxsize=6)
def _opened(archive: _Archive) -> Any:
    return archive.open()


@functools.lru_cache(maxsize=64)
def _split(folder: str) -> tuple[str, ...] | None:
    """The parts of a folder's name in an archive, or None if it is clutter."""
    parts = tuple(_tidy(part) for part in folder.split("/") if part not in ("", ".", ".."))
    return None if any(map(_CLUTTER.fullmatch, parts)) else parts
