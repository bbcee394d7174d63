import dataclasses
import functools
import itertools
import shutil

import numpy as np
import pytest

import gerfjax
from tests import support
from tests.support import NORMAL, seen_from


@pytest.fixture(scope="module")
def own_views(tmp_path_factory):
    root = tmp_path_factory.mktemp("views")
    for one in itertools.product(range(6), NORMAL[:2], (0, 90)):
        support.write_frames(
            root.joinpath(f"p{one[0]}", one[1], f"{one[2]:03d}"), seen_from(*one).masks
        )
    return root


def test_own_data_with_views_gets_the_table(own_views, tmp_path):
    results = gerfjax.evaluate(own_views, methods="gei", size="64x44", out=tmp_path)
    across, same = results.records
    assert (across["probe_set"], same["probe_set"]) == ("cross_view", "same_view")
    assert across["rank1"] <= 50 < same["rank1"] and across["gallery"] == 4
    assert len((tmp_path / "cells.csv").read_text().splitlines()) == 1 + 4
    (one,) = gerfjax.evaluate(own_views, methods="gei", size="64x44", view="90").records
    assert (one["probe_set"], one["probes"]) == ("all", 4)


def test_casia_b_is_counted_as_opengait_counts_it(tmp_path):
    """005 trains, and an empty folder gives the figures of a copy that leaves it out."""
    for one in itertools.product((4, 5, 80, 81, 82), ("nm-01", "nm-05", "nm-06"), (0, 90)):
        support.write_frames(
            tmp_path.joinpath("b", f"{one[0]:03d}", one[1], f"{one[2]:03d}"), seen_from(*one).masks
        )
    evaluate = functools.partial(
        gerfjax.evaluate,
        tmp_path / "b",
        dataset="casia_b",
        protocol="lt",
        methods="gei",
        size="32x22",
    )
    shutil.rmtree(absent := tmp_path / "b" / "081" / "nm-05" / "000")
    without = evaluate(out=tmp_path / "run")
    absent.mkdir()
    assert evaluate().records == [pytest.approx(one, nan_ok=True) for one in without.records]
    assert "12 walks of 2 subjects" in without.description
    cells = []
    for saved in map(np.load, (tmp_path / "run" / "scores").iterdir()):
        is_right = saved["gallery_subjects"][saved["scores"].argmin(1)] == saved["probe_subjects"]
        cells.append(is_right[saved["probe_views"] != saved["gallery_views"][0]].mean())
    assert without.records[0]["rank1"] == pytest.approx(100 * np.mean(cells))


def test_published_figures_print_beside_ours():
    results = gerfjax.evaluate(dataset="synthetic", subjects=3, methods="gei")
    rivals = {"Theirs": {"cl": {"rank1": 12.3}}}
    protocol = dataclasses.replace(results.protocol, rivals=rivals)
    last = str(dataclasses.replace(results, protocol=protocol)).splitlines()[-1]
    assert last.split() == ["Theirs,", "published", "12.3"]
