"""Recognition from any angle, on synthetic walkers."""

import dataclasses
import functools
import itertools
import shutil

import jax
import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

import gerfjax
from gerfjax.features.edges import edges
from gerfjax.metrics import view_maps, view_sums, views
from gerfjax.metrics.strips import as_rows
from gerfjax.synthetic.motion import Gait
from tests import support

ANGLES, WALKS = (0, 45, 90), ("nm-01", "nm-02", "nm-03")
QUICK = "best:axes=96:dimensions=48"


@functools.cache
def clip(subject, walk, view):
    return gerfjax.synthetic_walk(subject, walk, view=view, height=64, noise=0.3)


@pytest.fixture(scope="module")
def seen():
    labels = list(itertools.product(range(22), WALKS, ANGLES))
    templates = np.array([edges(gerfjax.align(clip(*one), (64, 44))) for one in labels])
    return templates, *map(np.array, zip(*labels, strict=True))


def across_views(seen, method, *labels):
    """Rank-1 of ten unseen people, enrolled from the side and tried from the other angles."""
    templates, subjects, walks, angles = seen
    train = subjects < 12
    columns = {name: column[train] for name, column in (("view", angles), ("walk", walks))}
    model = gerfjax.fit_model(
        method, templates[train], subjects[train], **{n: columns[n] for n in labels}
    )
    gallery, probes = ~train & (angles == 90), ~train & (angles != 90)
    nearest = model.distances(templates[probes], templates[gallery]).argmin(1)
    return np.mean(subjects[gallery][nearest] == subjects[probes])


def test_it_recognises_across_views_with_or_without_labels(seen):
    blind = across_views(seen, f"{QUICK}:views=false")
    assert across_views(seen, QUICK, "view", "walk") > max(blind, 0.85)
    assert across_views(seen, QUICK) > 0.8


def test_views_are_told_from_the_walk_and_found_without_labels(seen):
    templates, subjects, _, angles = seen
    rows, train = np.asarray(jax.vmap(as_rows)(templates)), subjects < 12
    judge, apart = views.fit_judge(rows[train], angles[train] // 45)
    np.testing.assert_array_equal(
        jax.vmap(judge.shares)(rows[~train]).argmax(1), angles[~train] // 45
    )
    assert apart[0, 2] > apart[0, 1] > 0
    groups = views.find_views(rows, subjects, jax.random.key(0))
    assert all(len(set(angles[groups == group])) == 1 for group in set(groups))
    side = angles == 90
    assert not views.find_views(rows[side], subjects[side], jax.random.key(0)).any()


def test_a_label_for_every_walk_counts_as_none(seen):
    templates, subjects = seen[0][:54], seen[1][:54]
    models = (
        gerfjax.fit_model(QUICK, templates, subjects, **one) for one in ({}, {"view": range(54)})
    )
    np.testing.assert_array_equal(*(model.embed(templates[0])[0] for model in models))


def test_the_judge_is_linear_discriminant_analysis(monkeypatch):
    monkeypatch.setattr(views, "SHRINKAGE", 0)
    labels = np.arange(300) % 3
    rows = np.random.default_rng(0).normal(0.3 * labels[:, None, None], 1, (300, 4, 2)).astype("f")
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(flat := rows.reshape(300, -1), labels)
    found = jax.vmap(views.fit_judge(rows, labels)[0].shares)(rows)
    np.testing.assert_allclose(found, expected.predict_proba(flat), atol=1e-4)


def test_each_views_map_is_a_weighted_ridge_regression():
    rng = np.random.default_rng(0)
    people, angles = np.repeat(np.arange(20), 6), np.tile([0, 0, 1, 1, 1, 2], 20)
    walks, rows = np.tile([0, 1, 0, 1, 2, 0], 20), rng.normal(size=(120, 8, 5)).astype("f")
    training = view_sums.Training.of(rows, angles, people, walks)
    _, between, grams, crosses = view_sums.regression_sums(
        training, 3, 0, np.eye(5, dtype="f"), 0.7
    )
    x, events = rows[:, 3].astype(float), 3 * people + walks
    own = np.array([x[people == one].mean(0) for one in people])
    shared = np.array([x[events == one].mean(0) for one in events])
    targets = np.where(walks[:, None] == 2, own, 0.3 * own + 0.7 * shared)  # one camera saw walk 2
    assert support.relative_error(grams.sum(0) - between, (x - own).T @ (x - own)) < 1e-5
    nearness = np.array([[1, 0.3, 0.1], [0.3, 1, 0.3], [0.1, 0.3, 1]])
    sums = (np.tensordot(nearness, np.asarray(part, float), 1) for part in (grams, crosses))
    for near, found in zip(
        nearness, view_maps.AcrossViews()._regress(np.eye(5), *sums), strict=True
    ):
        ridge = 0.1 * near[angles] @ (x**2).sum(1) / 5
        expected = Ridge(ridge, fit_intercept=False).fit(x, targets, near[angles]).coef_.T
        assert support.relative_error(found, expected) < 1e-4


def test_the_scatters_of_shifted_and_mapped_strips():
    rng = np.random.default_rng(0)
    people, angles = np.repeat(np.arange(30), 3), np.tile([0, 0, 1], 30)
    rows, maps = rng.normal(size=(90, 16, 3)).astype("f"), rng.normal(size=(2, 6, 6)).astype("f")
    training = view_sums.Training.of(rows, angles, people, np.tile([0, 1, 0], 30))
    copies = np.stack([rows[:, top : top + 2].reshape(90, 6) for top in (13, 14)], 1).astype(float)

    def gram(values):
        return np.einsum("wci,wcj->ij", values, values)

    products = np.stack([view_sums.row_products(training, row) for row in range(16)])
    assert support.relative_error(view_sums.scatter(products, 14, 1), gram(copies)) < 1e-5
    strips, *_ = view_sums.regression_sums(training, 14, 1, np.eye(6, dtype="f"), 0.7)
    mapped = (copies @ maps[angles]).reshape(30, 3, 2, 6)
    own = mapped.mean(1, keepdims=True)
    deviations = mapped - own
    deviations[:, ::2] += 0.4 * deviations[:, ::2].mean(1, keepdims=True)  # seen by two cameras
    expected = gram(deviations.reshape(90, 2, 6)), 3 * gram(own[:, 0])
    for pair in zip(view_sums.mapped_sums(training, strips, maps, 0.4), expected, strict=True):
        assert support.relative_error(*pair) < 1e-5


def test_distances_against_a_literal_version_in_8_kb(seen):
    templates, subjects, _, angles = seen
    model = gerfjax.fit_model("best", templates[:54], subjects[:54], view=angles[:54])
    assert model.embed(templates[0])[0].nbytes <= 8000
    state = jax.tree.map(lambda leaf: np.asarray(leaf, float), model.channels[0][0].states[0])

    def code(template, view):
        rows = template.transpose(1, 0, 2).reshape(32, -1)
        strips = [
            rows[2 * k : 2 * k + 4].ravel() @ state.axes[k] @ state.maps[k, :, view]
            for k in range(15)
        ]
        strips = np.array(strips) - state.offsets[:, view]
        strips /= np.linalg.norm(strips, axis=1, keepdims=True)
        common = sum(
            np.sum(view_maps.WEIGHTS[:, None] * strips * axis) ** 2 for axis in state.crowd
        )
        return strips, max(common + state.rest, 0.3) ** -0.3

    (first, a), (second, b) = code(templates[-1], 2), code(templates[-3], 0)
    cosines = (first * second).sum(1)
    expected = 1 - a * b * view_maps.WEIGHTS @ (np.sign(cosines) * np.abs(cosines) ** 1.5)
    assert model.distances(templates[-1:], templates[-3:-2]).item() == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("view", [0, 18, 36, 72, 144, 162, 180, 225, 270])
@pytest.mark.parametrize("cycle", [0.85, 0.9, 1.1, 1.5])
def test_the_period_holds_at_every_angle(view, cycle):
    motion = Gait(cycle=cycle).motion(3.5)
    walk = gerfjax.align(gerfjax.synthetic_walk(2, motion=motion, view=view, height=64), (64, 44))
    assert walk.period / 25 == pytest.approx(cycle, rel=0.06) and not walk.flaw


@pytest.fixture(scope="module")
def own_views(tmp_path_factory):
    root = tmp_path_factory.mktemp("views")
    for one in itertools.product(range(6), WALKS[:2], (0, 90)):
        support.write_frames(root.joinpath(f"p{one[0]}", one[1], f"{one[2]:03d}"), clip(*one).masks)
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
            tmp_path.joinpath("b", f"{one[0]:03d}", one[1], f"{one[2]:03d}"), clip(*one).masks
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
    plan = results.plan._replace(protocol=dataclasses.replace(results.plan.protocol, rivals=rivals))
    last = str(dataclasses.replace(results, plan=plan)).splitlines()[-1]
    assert last.split() == ["Theirs,", "published", "12.3"]


def test_a_gallery_identifies_from_another_angle(tmp_path):
    labels = list(itertools.product(range(12), WALKS, ANGLES))
    subjects, walks, angles = zip(*labels, strict=True)
    data = gerfjax.from_arrays(
        [clip(*one).masks for one in labels], subjects, walk=walks, view=angles
    )
    gallery = gerfjax.Gallery(tmp_path / "g.db", gerfjax.fit(data, method=QUICK, size="64x44"))
    for subject in range(12, 18):
        gallery.enroll(str(subject), *(clip(subject, walk, 90) for walk in WALKS[:2]))
    named = [gallery.identify(clip(n, "nm-03", 45), closed_set=True).subject for n in range(12, 18)]
    assert sum(name == str(n) for n, name in enumerate(named, 12)) >= 5


def test_a_gallery_with_no_model_learns_from_its_own_people(tmp_path):
    def method():
        return gallery._current().recogniser.model.method

    gallery = gerfjax.Gallery(tmp_path / "g.db")
    for subject in range(12):
        gallery.enroll(str(subject), *(clip(subject, walk, 90) for walk in WALKS[:2]))
        assert method() == gerfjax.parse_method("self_taught" if subject >= 4 else "untrained")
    answers = [gallery.identify(clip(subject, "nm-03", 90)) for subject in range(22)]
    assert [answer.candidates[0].subject for answer in answers[:12]] == [*map(str, range(12))]
    assert {answer.subject for answer in answers[12:]} == {None}
    for subject in range(11):
        gallery.remove(str(subject))
    assert gallery.identify(clip(11, "nm-03", 90)).decision == "undecided"
