import json
import sqlite3
import subprocess
import sys

import pytest

import gerfjax
from gerfjax.recognition import database
from tests import support
from tests.support import NORMAL, seen_from


def walk(subject, name="nm-01"):
    return gerfjax.align(gerfjax.synthetic_walk(100 + subject, name))


@pytest.fixture
def gallery(tmp_path, model):
    gallery = gerfjax.Gallery(tmp_path / "people.db", model)
    gallery.enroll("Person Zero", walk(0))
    return gallery


def test_a_gallery_of_one_names_or_says_unknown(gallery):
    assert gallery.identify(walk(0, "nm-02")).subject == "Person Zero"
    stranger = gallery.identify(walk(1))
    assert stranger.subject is None and [name for name, _ in stranger.candidates] == ["Person Zero"]
    assert stranger.decision == "no match"
    assert gallery.verify("Person Zero", walk(0, "nm-02")).match


@pytest.mark.slow
def test_the_stated_chance_accounts_for_the_gallerys_size(gallery):
    alone = gallery.identify(walk(0, "nm-02"), fmr=0.1).threshold.score
    gallery.enroll_walks((str(n), walk(n)) for n in range(1, 4))
    assert gallery.identify(walk(0, "nm-02"), fmr=0.1).threshold.score > alone
    gallery.enroll_walks((str(n), walk(n)) for n in range(4, 120))
    answers = [gallery.identify(walk(n), fmr=0.1) for n in range(200, 400)]
    assert answers[0].threshold.false_accept == pytest.approx(0.1, rel=0.15)
    assert 0.03 < sum(bool(answer.subject) for answer in answers) / 200 < 0.125
    assert gerfjax.Gallery(gallery.path).identify(walk(200), fmr=0.1) == answers[0]
    with pytest.raises(gerfjax.GerfjaxError, match="too small to measure on these 120 people"):
        gallery.identify(walk(0), fmr=0.001)


def test_it_is_one_private_file_and_enrolling_twice_changes_nothing(gallery):
    before = gallery.path.read_bytes()
    assert gallery.enroll("Person Zero", walk(0)) == 0
    assert gallery.path.read_bytes() == before
    assert (
        list(gallery.path.parent.iterdir()) == [gallery.path]
        and gallery.path.stat().st_mode & 0o077 == 0
    )
    with pytest.raises(gerfjax.GerfjaxError, match="is enrolled as Person Zero"):
        gallery.enroll("Another", walk(1), walk(0))
    assert gallery.people() == {"Person Zero": 1}


def test_remove_leaves_no_trace(gallery):
    gallery.enroll_walks((f"'; DROP TABLE walks; --{n}", walk(n)) for n in range(1, 7))
    gallery.identify(walk(0))
    with sqlite3.connect(gallery.path) as connection:
        (row,) = connection.execute(
            "SELECT digest, arrays, data FROM walks JOIN embeddings USING (id) WHERE id = 1"
        )
    traces = [b"Person Zero", row[0], row[1][500:540], row[2][9000:9040]]
    assert all(trace in gallery.path.read_bytes() for trace in traces)
    assert gallery.remove("Person Zero") == 1
    assert not any(trace in gallery.path.read_bytes() for trace in traces)
    assert len(gallery.identify(walk(0), top=9).candidates) == 6


def test_a_new_model_or_release_needs_no_new_recording(gallery, tree, monkeypatch):
    gallery.enroll("One", walk(1))
    gerfjax.Gallery(gallery.path, gerfjax.fit(tree, method="gei_lda", size="32x22")).enroll_walks(
        []
    )
    assert gallery.identify(walk(1), closed_set=True).subject == "One"
    assert "walks (36 walks" in gallery.identify(walk(1)).threshold.basis
    monkeypatch.setattr(gerfjax, "__version__", "99")
    assert gerfjax.Gallery(gallery.path).identify(walk(1), closed_set=True).subject == "One"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_text("name,height\n" * 99), "no gallery"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (
            lambda path: (
                sqlite3.connect(path).execute("PRAGMA user_version = 9").connection.close()
            ),
            "newer gerfjax",
        ),
    ],
)
def test_a_damaged_or_newer_gallery_is_left_alone(gallery, damage, message):
    damage(gallery.path)
    before = gallery.path.read_bytes()
    with pytest.raises(gerfjax.GerfjaxError, match=message):
        gallery.enroll("One", walk(1))
    assert gallery.path.read_bytes() == before


def enrolling(gallery, tree, subject, prelude=""):
    arguments = [
        "enroll",
        f"--gallery={gallery}",
        f"--subject={subject}",
        *(str(tree / subject / w) for w in ("w1", "w2")),
    ]
    return subprocess.Popen(
        [sys.executable, "-c", f"{prelude}\nfrom gerfjax.cli import main; main({arguments})"],
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_kill_in_mid_write_loses_nothing(gallery, tree):
    prelude = """
import os
from gerfjax.recognition import database
def die(connection):
    connection.execute("PRAGMA cache_size = 1")
    connection.execute("UPDATE model SET data = zeroblob(length(data))")  # spills into the file
    os.kill(os.getpid(), 9)
database.new_revision = die
"""
    before = gallery.path.read_bytes()
    assert enrolling(gallery.path, tree, "001", prelude).wait() == -9
    assert gallery.path.read_bytes() != before
    assert database.people(gallery.path) == {"Person Zero": 1}
    assert gallery.path.read_bytes() == before


def test_a_full_disk_loses_nothing(gallery, tree):
    before = gallery.path.read_bytes()
    prelude = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({len(before)},) * 2)"
    errors = enrolling(gallery.path, tree, "001", prelude).communicate()[1]
    assert "Free some disk space" in errors and "Traceback" not in errors
    assert gallery.people() == {"Person Zero": 1} and gallery.path.read_bytes() == before


@pytest.mark.slow
def test_two_at_once_on_a_new_gallery_with_the_default_model(tree, tmp_path, run):
    path = tmp_path / "new.db"
    both = [enrolling(path, tree, subject) for subject in ("001", "002")]
    assert [process.wait() for process in both] == [0, 0]
    assert run("gallery", f"--gallery={path}", "list")[1] == "001\t2 walks\n002\t2 walks\n"
    code, out, errors = run(
        "identify", f"--gallery={path}", "--json", "--closed_set", tree / "002" / "w1", "missing"
    )
    named, failed = map(json.loads, out.splitlines())
    assert named["subject"] == "002" and [c["subject"] for c in named["candidates"]] == [
        "002",
        "001",
    ]
    assert code == 1 and failed["subject"] is None and "missing: no such file" in errors


def test_ctrl_c_ends_the_wait_for_a_lock(gallery):
    code = f"""
import os, signal, threading, gerfjax.recognition.removal
signal.signal(2, signal.default_int_handler)  # a shell's background jobs start out deaf to it
from gerfjax.cli import main
threading.Timer(1, os.kill, (os.getpid(), 2)).start()
main(["gallery", "--gallery={gallery.path}", "remove", "Person Zero"])
"""
    with database.transaction(gallery.path, write=True):
        assert support.python("-c", code, timeout=120).returncode == 130


def test_names_that_differ_in_case_or_spacing_are_refused(gallery):
    for names in (["person zero"], ["PersonZero"], ["Ann", "ANN"]):
        with pytest.raises(gerfjax.GerfjaxError, match="differ only in case or spacing"):
            gallery.enroll_walks((name, walk(n)) for n, name in enumerate(names, 1))
    assert gallery.people() == {"Person Zero": 1}


def test_remove_says_what_the_model_may_still_owe(gallery, run):
    code, out, errors = run("gallery", f"--gallery={gallery.path}", "remove", "Person Zero")
    assert code == 0 and "Removed" in out and "fitted on synthetic (216 walks" in errors


def test_a_model_of_another_shape_does_not_stretch_the_stored_walks(gallery, tree):
    square = gerfjax.fit(tree, method="gei", size="64x64")
    gerfjax.Gallery(gallery.path, square).enroll_walks([])
    scores = [gallery.identify(gerfjax.synthetic_walk(n)).candidates[0].score for n in (100, 101)]
    assert scores[0] > 0.3 * scores[1]


def test_video_frames_are_not_kept(gallery, tmp_path):
    gerfjax.write_video(tmp_path / "one.mp4", 101)
    gallery.enroll("One", tmp_path / "one.mp4")
    assert gallery.identify(walk(1)).candidates[0].subject == "One"
    with database.transaction(gallery.path) as connection:
        assert all(stored.grey is None for _, _, stored in database.stored_walks(connection))


def test_a_still_or_short_walk_is_refused(gallery):
    masks = support.clip(0).masks
    for frames, message in ((masks[[9] * 40], "still"), (masks[:12], "less than a gait cycle")):
        with pytest.raises(gerfjax.GerfjaxError, match=message):
            gallery.identify(frames)


@pytest.mark.slow
def test_a_gallery_with_no_model_learns_from_its_own_people(tmp_path):
    def method():
        return gallery._current().recogniser.model.method

    gallery = gerfjax.Gallery(tmp_path / "g.db")
    for subject in range(12):
        gallery.enroll(str(subject), *(seen_from(subject, walk, 90) for walk in NORMAL[:2]))
        assert method() == gerfjax.parse_method("self_taught" if subject >= 4 else "untrained")
    answers = [gallery.identify(seen_from(subject, "nm-03", 90)) for subject in range(22)]
    assert [answer.candidates[0].subject for answer in answers[:12]] == [*map(str, range(12))]
    assert {answer.subject for answer in answers[12:]} == {None}
    for subject in range(11):
        gallery.remove(str(subject))
    assert gallery.identify(seen_from(11, "nm-03", 90)).decision == "undecided"
