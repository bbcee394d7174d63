import os
import pathlib
import signal

import numpy as np
import pytest

import gerfjax
from gerfjax.cli import COMMANDS
from tests import support

PLUGIN = """
import jax.numpy as jnp
import gerfjax

@gerfjax.register_transform("root")
def root(template, *, power=0.5):
    return jnp.power(template, power)
"""


@pytest.mark.parametrize("words", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_imports_no_jax(words):
    done = support.python("-X", "importtime", "-m", "gerfjax", *words, "--help")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "Usage: gerfjax" in done.stdout
    assert not imported & {"jax", "tensorflow", "tensorflow_datasets", "cv2"}


def test_list(run):
    code, out, _ = run("list")
    assert code == 0 and all(
        word in out for word in ("casia_b gerf", "tpg_whitened", "responses=10")
    )


@pytest.mark.slow
def test_demo(run, tmp_path):
    code, out, _ = run("demo", "--subjects=9", "--methods=gei,best")
    assert (
        code == 0 and "synthetic" in out and (tmp_path / "runs" / "demo" / "report.html").is_file()
    )
    assert "cross_view" in out and (tmp_path / "runs" / "demo" / "views" / "cells.csv").is_file()


def test_libraries_do_not_chatter(tree, tmp_path):
    done = support.python("-m", "gerfjax", "extract", f"--data={tree}", cwd=tmp_path)
    layout = "Each folder of frames is a walk: '001/w1' is subject '001', walk 'w1'.\n"
    assert (done.returncode, done.stderr) == (0, layout)


def test_a_plugin_file_with_its_options(run, tree, tmp_path, scratch_registry):
    (tmp_path / "mine.py").write_text(PLUGIN)
    flags = ("evaluate", f"--data={tree}", "--plugins=mine.py", "--methods=gei,gei/root/euclidean")
    _, out, _ = run(*flags, "--set=root.power=1")
    plain, rooted = (line.split()[1:] for line in out.splitlines() if line.startswith("gei"))
    assert plain == rooted
    assert "Did you mean 'power'" in run(*flags, "--set=root.pwoer=1")[2]


def test_a_config_registers_and_names_plugins(run, tree, tmp_path, scratch_registry):
    settings = {"data": str(tree), "methods": ["rooted"], "set": {"root.power": 0.3}, "out": "here"}
    naming = 'gerfjax.register_method("rooted", "gei/root/euclidean")'
    (tmp_path / "config.py").write_text(
        f"{PLUGIN}\n{naming}\ndef get_config():\n    return {settings}\n"
    )
    assert run("evaluate", "--config=config.py")[0] == 0
    assert "root:power=0.3" in (tmp_path / "here" / "config.json").read_text()


def test_an_installed_package_registers_through_its_entry_point(tmp_path):
    (tmp_path / "theirs.py").write_text(PLUGIN)
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[gerfjax.plugins]\ntheirs = theirs\n")
    assert (
        "power=0.5"
        in support.python(
            "-m", "gerfjax", "list", env=os.environ | {"PYTHONPATH": str(tmp_path)}
        ).stdout
    )


def test_a_plugins_own_error_is_placed(run, tree, tmp_path, scratch_registry):
    (tmp_path / "bad.py").write_text(PLUGIN.replace("jnp.power", "jnp.pwer"))
    code, _, errors = run(
        "evaluate", f"--data={tree}", "--plugins=bad.py", "--methods=gei/root/euclidean"
    )
    assert code == 1 and "bad.py, line 7: AttributeError" in errors


def test_extract_saves_and_does_not_overwrite(run, tree, tmp_path):
    assert run("extract", f"--data={tree}", "--feature=gei:cycles=one", "--size=64x44")[0] == 0
    saved = np.load(tmp_path / "templates.npz")
    assert saved["templates"].shape == (36, 64, 44) and saved["subjects"][-1] == "009"
    assert "--overwrite" in run("extract", f"--data={tree}")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evalute", "Did you mean 'evaluate'"),
        ("evaluate", "Give --data"),
        ("evaluate --data=nowhere", "nowhere: no such file"),
        ("evaluate --data=.", "holds no walks"),
        ("evaluate --data=TREE --dataset=casia_b", "lie like 001/nm-01/090"),
        ("evaluate --data=TREE --dataset=casia", "Did you mean 'casia_"),
        ("evaluate --dataset=casia_b --data_dir=.", "not prepared"),
        ("evaluate --data=TREE --dataset=casia_b --protocol=sied", "Did you mean 'side'"),
        ("evaluate --data=TREE --protocol=side", "belongs to a dataset"),
        ("evaluate --data=TREE --metods=gei", "Did you mean '--methods'"),
        ("evaluate --data=TREE --seed=x", "--seed"),
        ("evaluate --data=TREE --size=big", "size cannot be"),
        ("evaluate --data=TREE --set=nonsense", "plugin.option=value"),
        ("evaluate --data=TREE --view=3", "Unknown view"),
        ("evaluate --data=TREE --plugins=gone.py", "gone.py: no such file"),
        ("evaluate --data=TREE --out=TREE/001/w1/001.png", "is a file"),
        ("evaluate --data=TREE --out=TREE/001/w1/001.png/below", "Not a directory"),
        ("evaluate --dataset=synthetic --subjects=4", "Too few training walks"),
        ("evaluate --data=TREE --tune --methods=sd_gerf", "six training subjects"),
        ("evaluate --data=TREE --seed=1 --seed=2", "--seed is given 2 times"),
        ("evaluate --data=TREE --methods=nonsense --methods=gei", "Unknown method 'nonsense'"),
        ("evaluate TREE", "Write flags as"),
        ("fit --data=TREE/001", "named like a walk, where a subject is expected"),
        ("identify TREE", "no such gallery"),
        ("enroll --subject=a TREE", "holds 36 walks"),
        ("verify --model=gone a b", "gone: no such file"),
        ("gallery remove", "remove NAME"),
    ],
)
def test_bad_input_gets_one_clear_message(run, tree, words, message):
    code, out, errors = run(*words.replace("TREE", str(tree)).split())
    assert (code, out) == (1, "") and message in errors and errors.count("error:") == 1


def test_a_dataset_without_the_protocols_subjects(run, tmp_path):
    support.write_frames(tmp_path / "001" / "nm-01" / "090", support.clip(0).masks)
    assert (
        "none of the protocol's test subjects"
        in run("evaluate", "--dataset=casia_b", "--data=.")[2]
    )


def test_a_read_only_folder_fails_before_the_work(run, tree, monkeypatch):
    def refuse(path, *_, **__):  # permissions do not bind root, who may be running the tests
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(pathlib.Path, "mkdir", refuse)
    monkeypatch.setattr("gerfjax.bench.run.extract_all", None)
    code, _, errors = run("evaluate", f"--data={tree}")
    assert code == 1 and "Permission denied. Check the path" in errors


def test_ctrl_c_gives_no_traceback(run, monkeypatch):
    monkeypatch.setattr(
        gerfjax, "evaluate", lambda **_: signal.default_int_handler(2, None), raising=False
    )
    assert run("demo") == (130, "", "\nInterrupted.\n")
