"""Recognition from any angle, on synthetic walkers."""

import itertools

import jax
import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

import gerfjax
from gerfjax.features.edges import edges
from gerfjax.metrics import view_maps, view_sums, views
from gerfjax.metrics.strips import as_rows
from gerfjax.transforms.gerf import SdGerf
from gerfjax.transforms.view_gerf import ViewSdGerf
from tests import support
from tests.support import ANGLES, NORMAL, QUICK, seen_from


@pytest.fixture(scope="module")
def seen():
    labels = list(itertools.product(range(22), NORMAL, ANGLES))
    templates = np.array([edges(gerfjax.align(seen_from(*one), (64, 44))) for one in labels])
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


@pytest.mark.slow
def test_fourteen_views_in_either_direction():
    """OU-MVLP's angles, as ready GEIs. From 180 on, the walkers head the other way."""
    labels = list(
        itertools.product(range(14), NORMAL[:2], [*range(0, 91, 15), *range(180, 271, 15)])
    )
    subjects, walks, angles = map(np.array, zip(*labels, strict=True))
    geis = [gerfjax.align(seen_from(*one), (64, 44)).portrait() / 255 for one in labels]
    templates = np.array([edges(gerfjax.read_walk(gei, (64, 44))) for gei in geis])
    blind, mapped = (
        across_views((templates, subjects + 4, walks, angles), method, "view", "walk")
        for method in (f"{QUICK}:views=false", QUICK)
    )
    assert mapped > max(blind, 0.8)


def test_responses_are_learned_within_views(seen):
    _, subjects, _, angles = seen
    geis = np.random.default_rng(0).random((len(subjects), 16, 11), np.float32)
    found = ViewSdGerf().scatter(gerfjax.Batches.of(geis, subjects, view=angles))
    each = [
        SdGerf().scatter(gerfjax.Batches.of(geis[angles == a], subjects[angles == a]))
        for a in ANGLES
    ]
    np.testing.assert_allclose(found, np.sum(each, 0), rtol=1e-6, atol=1e-3)
