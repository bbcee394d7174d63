import os
import pickle

import numpy as np
import pytest

import gerfjax
from gerfjax.reading import pickles, tree
from tests import support


def casia_files(subject):
    masks = support.clip(int(subject)).masks
    return {
        f"{subject}/nm-01/090/{subject}-nm-01-090-{n:03d}.png": support.png(m)
        for n, m in enumerate(masks, 1)
    }


def test_casia_b_reads_alike_packed_unpacked_and_as_an_opengait_tree(tmp_path):
    subjects = ("001", "002")
    inner = {f"GaitDatasetB-silh/{s}.tar.gz": support.tarred(casia_files(s)) for s in subjects}
    (tmp_path / "packed.zip").write_bytes(support.zipped(inner))
    for subject in subjects:
        masks = support.clip(int(subject)).masks
        support.write_frames(tmp_path / "unpacked" / subject / subject / "nm-01" / "090", masks)
        (folder := tmp_path / "opengait" / subject / "nm-01" / "090").mkdir(parents=True)
        (folder / "090.pkl").write_bytes(pickle.dumps(masks))
    packed, *others = (
        gerfjax.extract(tmp_path / name, dataset="casia_b")
        for name in ("packed.zip", "unpacked", "opengait")
    )
    assert packed["subjects"].tolist() == list(subjects)
    for other in [
        *others,
        gerfjax.extract(tmp_path / "packed.zip"),
        gerfjax.extract(tmp_path / "opengait"),
    ]:
        for name in ("templates", "subjects", "walks", "views"):
            np.testing.assert_array_equal(other[name], packed[name])


def read_everything(path):
    return {
        (*folder.parts, name): folder.read(name)
        for folder in tree.folders(path)
        for name in folder.names
    }


@pytest.mark.parametrize("pack", [support.zipped, support.tarred])
def test_a_members_name_never_decides_where_a_file_is_written(tmp_path, pack):
    path = tmp_path / "inner" / ("a.zip" if pack is support.zipped else "a.tgz")
    path.parent.mkdir()
    path.write_bytes(pack({"../escaped.png": b"1", f"{tmp_path}/absolute.png": b"2"}))
    assert sorted(read_everything(path).values()) == [b"1", b"2"]
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.tar"])
def test_a_cut_off_archive_is_named(tmp_path, name):
    files = casia_files("001")
    data = (
        support.zipped(files)
        if name == "a.zip"
        else support.tarred(files, "w:gz" if "gz" in name else "w")
    )
    (tmp_path / name).write_bytes(data[: len(data) // 2048 * 1024])
    with pytest.raises(gerfjax.GerfjaxError, match=f"{name}: the archive cannot be read"):
        read_everything(tmp_path)


def test_limits_on_nesting_and_size(tmp_path):
    data = support.zipped({"a.png": b"1"})
    for _ in range(tree.MAX_NESTING):
        data = support.zipped({"inner.zip": data})
    (tmp_path / "deep.zip").write_bytes(data)
    with pytest.raises(gerfjax.GerfjaxError, match="nest over 3"):
        read_everything(tmp_path / "deep.zip")
    (tmp_path / "bomb.zip").write_bytes(
        support.zipped({"inner.zip": support.zipped({"a.png": bytes(30 << 20)})})
    )
    with pytest.raises(gerfjax.GerfjaxError, match="unpacks to over"):
        read_everything(tmp_path / "bomb.zip")


def test_an_encrypted_archive_says_how_to_unpack_it(tmp_path):
    data = bytearray(support.zipped({"a.png": b"1"}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(gerfjax.GerfjaxError, match=r"encrypted.*7z x a\.zip"):
        read_everything(tmp_path / "a.zip")


def test_a_loop_of_links_is_read_once(tmp_path):
    (tmp_path / "a.png").write_bytes(b"1")
    (tmp_path / "again").symlink_to(tmp_path)
    assert read_everything(tmp_path) == {("a.png",): b"1"}


@pytest.mark.parametrize("protocol", range(2, 6))
@pytest.mark.parametrize("dtype", ["u1", "?", ">f4"])
def test_pickles_of_every_protocol(protocol, dtype):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype)
    for each in (array, np.asfortranarray(array), list(array)):
        np.testing.assert_array_equal(pickles.load_arrays(pickle.dumps(each, protocol))[""], array)


def test_a_hostile_pickle_is_refused_and_not_run(tmp_path):
    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (folder := tmp_path / "001" / "nm-01" / "090").mkdir(parents=True)
    for payload in (Hostile(), np.array([Hostile()], object)):
        (folder / "090.pkl").write_bytes(pickle.dumps(payload))
        with pytest.raises(gerfjax.GerfjaxError, match=r"090\.pkl: refused"):
            gerfjax.extract(tmp_path, dataset="casia_b")
    assert not (tmp_path / "ran").exists()
