"""Who is who, in trees that nothing describes."""

import re
import shlex
import tarfile

import numpy as np
import pytest

import gerfjax
from gerfjax.data.dataset import find_recordings
from gerfjax.settings import Settings
from tests import support


def laid_out(root, form, subjects=("01", "02", "03"), walks=("1", "2")):
    for subject in subjects:
        for walk in walks:
            (path := root / form.format(s=subject, w=walk)).parent.mkdir(
                parents=True, exist_ok=True
            )
            path.touch()
    return root


def people(root, **settings):
    found = find_recordings(Settings.of(data=root, **settings))
    assert "subject '" in found.layout
    return sorted(re.sub(r"\D", "", one.label.subject) for one in found.recordings)


@pytest.mark.parametrize(
    "form",
    [
        "{s}/w{w}.npy",
        "data/set/{s}/nm-0{w}/090/090.pkl",
        "{s}/{s}/take{w}/masks.npy",
        "{s}_{w}.mp4",
        "subject_{s}_w{w}.ts",
        "S{s}-nm-0{w}.m2ts",
        "p{s} walk {w}.MOV",
        "{s}-nm-0{w}-090.avi",
    ],
)
def test_plain_layouts(tmp_path, form):
    assert people(laid_out(tmp_path, form)) == ["01", "01", "02", "02", "03", "03"]


@pytest.mark.parametrize(
    "form",
    [
        "nm-0{w}/{s}.npy",
        "walk{w}/{s}/090/a.npy",
        "walk{w}_{s}.mp4",
        "test{w}/{s}/a{w}.npy",
        "{s}_x{w}_y{w}.mp4",
    ],
)
def test_a_suggested_pattern_works(tmp_path, form):
    laid_out(tmp_path, form)
    try:
        found = people(tmp_path)
    except gerfjax.GerfjaxError as error:
        suggestion = shlex.split(str(error).partition("--pattern=")[2])[0]
        found = people(tmp_path, pattern=suggestion)
    assert found == ["01", "01", "02", "02", "03", "03"]


@pytest.mark.parametrize(
    "form", ["{s}/nm-0{w}/090/090.pkl", "data/{s}/walk{w}.mp4", "{s}_w{w}.mp4"]
)
def test_a_lone_subject_keeps_its_name(tmp_path, form):
    assert people(laid_out(tmp_path, form, ["06"])) == ["06", "06"]


def test_gallery_and_probe_folders_are_roles(tmp_path):
    for role in ("Gallery", "probe_coat"):
        laid_out(tmp_path / role, "{s}/w{w}.npy")
    labels = [one.label for one in find_recordings(Settings.of(data=tmp_path)).recordings]
    assert {one[3:5] for one in labels} == {("gallery", ""), ("probe", "probe_coat")}
    assert {one.subject for one in labels} == {"01", "02", "03"}


def test_what_is_passed_over_is_named(tmp_path):
    for form in ("{s}/w{w}/sils.pkl", "{s}/w{w}/smpls.pkl", "{s}/w{w}.h5"):
        laid_out(tmp_path, form)
    found = find_recordings(Settings.of(data=tmp_path))
    said = " ".join(map(str, found.notes))
    assert len(found.recordings) == 6 and "type .h5 are not read: 6" in said and "modality" in said


def test_links_in_a_tar_are_followed_inside_it(tmp_path):
    root = support.write_tree(tmp_path / "tree", range(2), support.WALKS[:1])
    (root / "001" / "w2").symlink_to("w1")
    (root / "002" / "w2").symlink_to(root / "002" / "w1")  # on disk, and so outside the archive
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(root, "tree")
    found = gerfjax.inspect(tmp_path / "a.tar")
    assert len(found.walks) == 3 and "002/w2: left out: a link" in str(found)


def test_enrolling_nobody_fails_and_names_stay_text(tmp_path, run):
    for name in ("a", "b\x1b[2J"):
        support.write_frames(tmp_path / "data" / name / "w", np.zeros((20, 40, 40), np.uint8))
    code, out, err = run("enroll", "--data=data")
    assert code == 1 and "\x1b" not in out + err and "b\\x1b[2J" in err
