"""Reading on several threads and processes gives what one thread does."""

import io
import threading
import time

import numpy as np
import pytest
from PIL import Image

import gerfjax
from gerfjax.core import parallel
from gerfjax.data.loading import open_data
from gerfjax.pipeline.extraction import load_walk
from gerfjax.preprocessing import helpers
from gerfjax.reading import images, tree
from gerfjax.settings import Settings
from tests import support

SIZE = (64, 44)


def test_helpers_align_folders_archives_and_manifests_as_the_run_itself_does(tmp_path, monkeypatch):
    monkeypatch.setattr(helpers, "FEWEST_WALKS", 1)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    root = support.write_tree(tmp_path / "tree", range(2), ["nm-01"])
    (root / "001" / "w1" / "007.png").write_bytes(b"")
    (tmp_path / "tree.zip").write_bytes(support.zipped(support.files_of(root)))
    support.write_frames(tmp_path / "blank", np.zeros((12, 64, 64), np.uint8))
    (tmp_path / "list.csv").write_text("path,subject,last\ntree/001/w1,a,30\nblank,b,\n")
    paths = root, tmp_path / "tree.zip", tmp_path / "list.csv"
    *sound, blank = [one for path in paths for one in open_data(Settings.of(data=path)).recordings]
    with helpers.helpers_for(sound, SIZE) as helped:
        for _ in range(6000):  # until they have started
            if helped(sound[0]):
                break
            time.sleep(0.01)
        for recording in sound:
            theirs, ours = helped(recording), load_walk(recording, SIZE)
            np.testing.assert_array_equal(theirs.frames, ours.frames)
            assert (theirs.period, theirs.notes) == (ours.period, ours.notes)
        with pytest.raises(gerfjax.UnusableWalkError, match="blank"):
            helped(blank)


def test_a_turn_is_given_up_only_aside_and_even_after_an_error():
    turn = threading.Lock()
    with pytest.raises(KeyError), parallel.in_turn(turn):
        with parallel.aside(False):
            assert turn.locked()
        with parallel.aside(), parallel.aside():
            assert not turn.locked()
            raise KeyError
    assert not turn.locked()
    with parallel.aside():  # as outside any turn
        assert not turn.locked()


@pytest.mark.parametrize("shape", [(1, 1), (37, 53), (400, 401)])  # the last in several chunks
def test_the_plain_decoder_agrees_with_pillow_and_leaves_damage_to_it(shape):
    picture = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    Image.fromarray(picture).save(buffer := io.BytesIO(), "png")
    for data in (buffer.getvalue(), support.png(picture)):
        np.testing.assert_array_equal(images._plain_png(data), picture)
        flipped = data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]
        assert images._plain_png(flipped) is None and images._plain_png(data[:-14]) is None


def test_aligning_twice_changes_nothing():
    once = gerfjax.align(support.clip(0), SIZE)
    np.testing.assert_array_equal(
        gerfjax.align(gerfjax.Clip(once.frames), SIZE).frames, once.frames
    )


def test_large_geis_in_a_zip_are_read_while_others_wait_their_turn(tmp_path, geis):
    files = {}
    for at, gei in enumerate(geis[0][:12]):
        np.save(buffer := io.BytesIO(), np.kron(gei, np.ones((2, 2))))
        files[f"{at // 2}/w{at % 2}.npy"] = buffer.getvalue()
    assert min(map(len, files.values())) > tree.LARGE_BYTES
    (tmp_path / "geis.zip").write_bytes(support.zipped(files))
    assert len(gerfjax.extract(tmp_path / "geis.zip")["templates"]) == 12


def test_helpers_end_with_a_run_that_is_killed():
    code = """
import os, signal
from gerfjax.core import parallel
from gerfjax.core.walk import Label, Recording
from gerfjax.preprocessing import helpers
parallel.cores = lambda: 2
walks = [Recording(Label("", ""), "", int, None, lambda: int)] * helpers.FEWEST_WALKS
with helpers.helpers_for(walks, (64, 44)):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert support.python("-c", code, timeout=120).returncode == -9  # no helper holds its pipes
