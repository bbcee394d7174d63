"""Damaged files give a result or a GerfjaxError, under a cap on memory and time."""

import os
import pickle
import resource
import signal
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import gerfjax
from gerfjax.protocols.splits import read_split
from gerfjax.reading import images, manifest, stacks, tree
from gerfjax.recognition import model_file
from gerfjax.synthetic.bvh import parse_bvh
from tests import support

ROUNDS = int(os.environ.get("GERFJAX_FUZZ_ROUNDS", "400"))
TOKENS = (
    b"\xff\xff\xff\x7f",
    b"\0",
    b'"',
    b"-1",
    b"9" * 30,
    b"nan",
    b"1e999",
    b"{",
    b"}",
    b"\n",
    b"../",
    b"[" * 2000,
)

MASKS = np.pad(np.ones((2, 6, 2), np.uint8), ((0, 0), (1, 1), (3, 3)))


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = (
            int(rng.integers(min(len(data), 600) if rng.random() < 0.5 else len(data)))
            if data
            else 0
        )
        token = TOKENS[rng.integers(len(TOKENS))]
        span, new = [
            (1, rng.bytes(1)),
            (len(token), token),
            (0, token),
            (int(rng.integers(30)), b""),
            (len(data), b""),
        ][rng.integers(5)]
        data[at : at + span] = new
    return bytes(data)


def read_tree(path):
    return [folder.read(name) for folder in tree.folders(path) for name in folder.names]


def case(kind):
    """A file's name, good content for it, and its reader."""
    files = {"a/1/1.png": b"x" * 50, "a/2.zip": support.zipped({"1.png": b"y"})}
    if kind == "model":
        data = model_file.to_bytes(
            gerfjax.fit(dataset="synthetic", subjects=6, protocol="all", method="gei")
        )
        return "m", data, model_file.load_model
    return {
        "zip": ("a.zip", support.zipped(files), read_tree),
        "tar": ("a.tar", support.tarred(files, "w"), read_tree),
        "tgz": ("a.tgz", support.tarred(files), read_tree),
        "pickle": (
            "p",
            pickle.dumps(MASKS, 5),
            lambda p: stacks.read_stack("p.pkl", p.read_bytes(), 25, None),
        ),
        "old_pickle": (
            "p",
            pickle.dumps(MASKS, 2),
            lambda p: stacks.read_stack("p.pkl", p.read_bytes(), 25, None),
        ),
        "image": (
            "i",
            support.png(np.eye(20, dtype=np.uint8)),
            lambda p: images.decode(p.read_bytes()),
        ),
        "manifest": (
            "m.csv",
            b"path,subject,first,last,fps\n.,007,1,20,25\nm.csv,b,,,\n",
            lambda p: manifest.read_manifest(p, 25),
        ),
        "split": (
            "s.json",
            b'{"TRAIN_SET": ["001", 2], "TEST_SET": ["003"]}',
            lambda p: read_split(p, {"002"}),
        ),
        "bvh": (
            "w.bvh",
            support.bvh(frames=8, step=0.1).encode(),
            lambda p: parse_bvh(p.read_bytes(), "w.bvh"),
        ),
    }[kind]


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize(
    "kind",
    ["zip", "tar", "tgz", "pickle", "old_pickle", "image", "manifest", "split", "bvh", "model"],
)
def test_fuzz(kind, tmp_path):
    name, good, read = case(kind)
    path, rng, refused = Path(tmp_path / name), np.random.default_rng(0), 0
    path.write_bytes(good)
    read(path)
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(
        resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (2 << 30), limits[1])
    )
    handler = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("a reader hangs"))
    try:
        for _ in range(ROUNDS):
            signal.alarm(60)
            path.write_bytes(mutate(good, rng))
            try:
                read(path)
            except gerfjax.GerfjaxError as error:
                assert not isinstance(error.__cause__, MemoryError)
                refused += 1
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert refused > ROUNDS / 10
