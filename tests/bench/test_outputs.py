"""What a paper or a notebook takes from a run."""

import csv
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.figure import Figure

import gerfjax
from gerfjax.evaluation.uncertainty import holm
from tests import support
from tests.support import figures

METHODS = "gei,geni,gei/lda"


@pytest.fixture(scope="module")
def finished(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return gerfjax.evaluate(**study, methods=METHODS, out=folder), folder


def test_each_probes_row_agrees_with_the_scores(finished):
    results, folder = finished
    with (folder / "probes.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["method"] == "gei"]
    (matrix,) = results.scores["gei"]
    assert len(rows) == 16 and {row["rank"] for row in rows} > {"1"}
    for row, scores, subject in zip(rows, matrix["scores"], matrix["probe_subjects"], strict=True):
        own, z = matrix["gallery_subjects"] == subject, (scores - scores.mean()) / scores.std()
        assert row["taken_for"] == matrix["gallery_subjects"][scores.argmin()]
        assert float(row["margin"]) == pytest.approx(z[~own].min() - z[own].min(), abs=1e-3)


def test_holm_is_its_definition():
    p = np.array([0.04, np.nan, 0.01, 0.03, 0.9])
    np.testing.assert_allclose(holm(p), [0.09, np.nan, 0.04, 0.09, 0.9])


def test_every_pair_is_compared(finished):
    tests = finished[0].compare("eer")
    assert len(tests) == 3 and all(one["p_holm"] >= one["p"] for one in tests)
    eers = {one["method"]: one["eer"] for one in finished[0].records}
    assert tests[2]["diff"] == pytest.approx(eers["gei/lda"] - eers["geni"])


def test_a_report_is_made_again_without_the_data(finished, tmp_path, run):
    results, folder = finished
    before = support.files_of(copy := shutil.copytree(folder, tmp_path / "run"))
    assert run("report", "run")[0] == 0
    assert before.items() <= support.files_of(copy).items()
    flags = "--methods=gei/lda,gei", "--names=gei/lda=PCA & LDA", "--columns=eer", "--nointervals"
    assert "PCA & LDA" in run("report", "run", *flags)[1]
    table = (copy / "results.tex").read_text()
    assert r"PCA \& LDA" in table and "geni" not in table and "Rank-1" not in table
    assert (copy / "earlier" / "2" / "results.tex").read_bytes() == before["results.tex"]
    assert figures(gerfjax.load_results(copy)) == figures(results)
    assert "Unknown column 'err'" in run("report", "run", "--columns=err")[2]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_table_fits_one_column(tmp_path):
    methods = {"gei/sd_gerf:responses=5/gabor/2dlda": "gei", "R&D $_1": "geni"}
    table = gerfjax.evaluate(dataset="synthetic", subjects=3, methods=methods, size="32x22").latex()
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{start}\n{table}text\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0 and b"Overfull" not in done.stdout


@pytest.mark.parametrize(("kind", "y"), [("det", "fnmr"), ("roc", "tmr"), ("cmc", "identified")])
def test_plots_draw_their_points_on_the_users_axes(finished, kind, y):
    results, axes = finished[0], Figure((2, 2)).subplots()
    assert results.plot(kind, ax=axes) is axes and (kind != "roc" or axes.get_xscale() == "log")
    lines = axes.lines[:3]
    assert (
        len({line.get_marker() for line in lines})
        == len({one.get_linestyle() for one in lines})
        == 3
    )
    points = [one[y] for one in results.points(kind) if one["method"] == "geni"]
    np.testing.assert_array_equal(lines[1].get_ydata(), points)


def test_notebooks_get_html_and_pictures(finished, study):
    page = finished[0].select(names={"gei": "<b>"})._repr_html_()
    assert "<table>" in page and "image/svg" in page and "<b>" not in page
    assert "image/png" in gerfjax.inspect(study["data"][:8])._repr_html_()
    assert gerfjax.align(support.clip(0))._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("method", ["gei", "sd_gerf:responses=2", support.QUICK, "edges/strips"])
def test_explain_finds_the_part_that_was_changed(population, method, tmp_path):
    walks, subjects = population
    model = gerfjax.fit_model(
        method,
        [gerfjax.parse_method(method).features[0].plugin(w) for w in walks[:32]],
        subjects[:32],
    )
    frames = walks[40].frames.copy()
    frames[:, 26:31, 26:34] = 255  # a parcel on the back, in the fourth eighth
    other = gerfjax.Walk(frames, walks[40].numbers, period=walks[40].period, size=(64, 44))
    found = gerfjax.explain(gerfjax.Recogniser(model, (64, 44)), walks[40], other)
    assert found.shares.argmax() == 3 and "Most apart: waist" in str(found)
    found.save(tmp_path / "why.png")
    assert (tmp_path / "why.png").read_bytes().startswith(b"\x89PNG")
