"""Runs each page's sh and python blocks in order. One that starts with `# name.py` is saved."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gerfjax
from tests import support

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def casia_b_stand_in():
    """Synthetic walkers packed as the publisher packs them, so that the README runs anywhere."""
    return {
        f"GaitDatasetB-silh/{s:03d}.tar.gz": support.tarred(
            {
                f"{s:03d}/{walk}/090/{s:03d}-{walk}-090-{n:03d}.png": support.png(mask)
                for walk in ("nm-01", "nm-02", "nm-05", "bg-01", "cl-01")
                for n, mask in enumerate(support.clip(s, walk).masks)
            }
        )
        for s in (1, 2, 3, 25, 26, 75, 76)
    }


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    (tmp_path / "experiments").symlink_to(ROOT / "experiments")
    (tmp_path / "GaitDatasetB-silh.zip").write_bytes(support.zipped(casia_b_stand_in()))
    for language, code in examples(page):
        if named := re.match(r"# (\w+\.py)\n", code):
            (tmp_path / named[1]).write_text(code)
        else:
            command = (
                ["bash", "-eo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-c"]
            )
            done = subprocess.run(
                [*command, code], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.fixture(scope="module")
def examples_globals():
    """The names that docs/api.md says the docstrings' examples start with."""
    page = (ROOT / "docs" / "api.md").read_text()
    exec(
        re.search(r"## Examples in docstrings.*?```python\n(.*?)```", page, re.DOTALL)[1],
        names := {},
    )
    return names


@pytest.mark.parametrize("name", gerfjax.__all__)
def test_every_public_name_has_an_example_that_runs(
    name, examples_globals, scratch_registry, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    text = inspect.cleandoc(getattr(gerfjax, name).__doc__)
    assert not text.startswith(f"{name}(") and "Examples:" in text  # a dataclass makes one up
    assert f"`{name}" in (ROOT / "docs" / "api.md").read_text()
    example = doctest.DocTestParser().get_doctest(text, examples_globals, name, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed
