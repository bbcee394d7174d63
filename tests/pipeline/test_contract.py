"""What every registered plugin must do, and the awkward cases that the contract must carry."""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from absl.testing import parameterized

import gerfjax
from gerfjax.core.recipe import parse_method
from gerfjax.core.registry import FEATURES, METHODS, METRICS, TRANSFORMS
from gerfjax.core.table import read_rows
from gerfjax.evaluation import rates
from gerfjax.recognition import model_file
from gerfjax.runtime import computed, devices, store, tiling
from tests import support

# For each kind of template, the start of a chain that gives it.
MAKES = {"bank": "gei/gabor:scales=1", "motion": "tpg:bins=4:reach_down=6:reach_across=5"}
MAKES["frames"] = "frames"
QUICK = {
    "geinet": ":steps=12:units=32",
    "deep_gerf": ":steps=12:units=32:responses=2",
    "view_maps": ":axes=24:dimensions=12",
    "set_net": ":steps=12:width=4",
    "rsm": ":voters=20",
    "sd_gerf": ":responses=3",
}
SINGLE = FEATURES.entries().keys() - {"frames"}  # which has no one shape until set_net
RECIPES = {f"feature {name}": f"{name}/euclidean" for name in sorted(SINGLE)} | {
    f"{plugins.kind} {name}": f"{MAKES.get(entry.takes, 'gei')}/{name}{QUICK.get(name, '')}{ending}"
    for plugins, ending in ((TRANSFORMS, "/euclidean"), (METRICS, ""))
    for name, entry in plugins.entries().items()
}


def templates_of(method, walks):
    """Stacked. Of frames, the first few, as floats so that they have a gradient."""
    found = [method.features[0].plugin(walk) for walk in walks]
    if isinstance(found[0], gerfjax.Frames):
        found = [gerfjax.Frames.of(one.values[:12] / np.float32(255)) for one in found]
    return jax.tree.map(lambda *each: np.stack(each), *found)


@pytest.mark.parametrize("plugin", RECIPES)
def test_every_plugin(plugin, population):
    method, (walks, subjects) = parse_method(RECIPES[plugin]), population
    assert parse_method(str(method)) == method
    assert all(step.entry.summary for step in method.plugins)
    templates = templates_of(method, walks)
    before, gallery = jax.tree.map(np.copy, templates), np.r_[24:48:4, 25:48:4]
    probes = np.setdiff1d(np.arange(24, 48), gallery)

    def scores(fitted, rows=probes):
        return fitted.distances(
            read_rows(templates, rows), read_rows(templates, gallery), subjects[gallery]
        )

    fitted, again = (
        gerfjax.fit_model(method, read_rows(templates, slice(24)), subjects[:24]) for _ in range(2)
    )
    found = scores(fitted)
    assert found.shape == (12, 12) and found.dtype == np.float32 and np.isfinite(found).all()
    np.testing.assert_array_equal(scores(again), found)
    chex.assert_trees_all_equal(templates, before)
    same = subjects[probes, None] == subjects[gallery]
    assert found[same].mean() < found[~same].mean()
    # A probe's scores depend on no other probe.
    np.testing.assert_allclose(
        scores(fitted, probes[3:4]), found[3:4], atol=2e-3 * np.abs(found).max()
    )
    saved = model_file.to_bytes(gerfjax.Recogniser(fitted, (64, 44)))
    np.testing.assert_array_equal(scores(model_file.from_bytes(saved, "saved").model), found)

    # No product is left to a GPU's TF32.
    programs = [jax.jit(fitted.embed).lower(read_rows(templates, 0))]
    if not method.adapts:
        embedded = jax.eval_shape(jax.vmap(fitted.embed), templates)
        programs.append(jax.jit(fitted.compare).lower(embedded, embedded))
    lines = "".join(program.as_text() for program in programs).splitlines()
    assert all(
        "HIGHEST" in line for line in lines if "dot_general" in line or "convolution" in line
    )


@functools.cache
def fitted_on_few(plugin):
    method = parse_method(RECIPES[plugin])
    pairs = [(subject, walk) for subject in range(3) for walk in ("nm-01", "cl-01")]
    walks = [gerfjax.align(support.clip(*pair), (64, 44)) for pair in pairs]
    templates = templates_of(method, walks)
    return gerfjax.fit_model(method, templates, "aabbcc"), templates


def pure_distances(model, templates):
    embedded = jax.vmap(model.embed)(templates)
    return model.compare(embedded, embedded)


PURE = [plugin for plugin, recipe in RECIPES.items() if not parse_method(recipe).adapts]


class TestPureFunctions(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    @parameterized.parameters(*PURE)
    def test_they_give_the_scorers_distances(self, plugin):
        model, templates = fitted_on_few(plugin)
        expected = model.distances(templates, templates)
        found = self.variant(pure_distances)(model, templates)
        chex.assert_trees_all_close(found, expected, atol=5e-3 * expected.max())

    @parameterized.parameters(*PURE)
    def test_gradients_are_finite(self, plugin):
        """Also for a blank template and a walk against itself, where a root has none."""
        model, templates = fitted_on_few(plugin)
        is_frames = isinstance(templates, gerfjax.Frames)
        values = templates.values if is_frames else templates

        def total(model, values):
            own = gerfjax.Frames(values, templates.valid[:3]) if is_frames else values
            return pure_distances(model, own).sum()

        hard = np.concatenate([values[:2], 0 * values[:1]])
        gradients = jax.jit(jax.grad(total, (0, 1)))(model, hard)
        chex.assert_tree_all_finite(gradients)
        assert np.abs(gradients[1]).max() > 0


@pytest.mark.parametrize("name", METHODS.entries())
def test_every_named_method_parses_back(name):
    assert parse_method(str(parse_method(name))) == parse_method(name)


def test_tiles_blocks_and_spilling_to_disk_change_no_figure(tree, monkeypatch):
    evaluate = functools.partial(
        gerfjax.evaluate, tree, methods="sd_gerf:responses=2+gei_2dlda", size="32x22"
    )
    whole = evaluate().records
    for module, name, value in (
        (store, "MEMORY_BYTES", 0),
        (computed, "CACHE_BYTES", 0),
        (tiling, "BLOCK_BYTES", 20_000),
        (tiling, "TILE_BYTES", 0),
        (devices, "walks_per_device", lambda: 5),
        (rates, "TILE", 30),
    ):
        monkeypatch.setattr(module, name, value)
    assert evaluate().records == [pytest.approx(record, nan_ok=True, abs=1e-6) for record in whole]


def test_fit_sees_whole_training_subjects_only_and_may_pass_twice(scratch_registry):
    seen = []

    @gerfjax.register_transform("spy")
    class Spy:
        def fit(self, batches, key):
            seen.extend([[(np.asarray(t), s) for t, s in batches] for _ in range(2)])
            return gerfjax.Channels({"gain": jnp.float32(gain)} for gain in (1, 2))

        def transform(self, state, template):
            return template * state["gain"]

    subjects = np.repeat(np.arange(1, 31), 7)
    images = np.zeros((210, 16, 16), np.uint8)
    images[:, 4:12, 4:12], images[:, 5, 5] = subjects[:, None, None], 31 + np.arange(210)
    gerfjax.evaluate(
        gerfjax.from_arrays(images, subjects), methods="gei/spy/euclidean", size="16x16"
    )
    for batches in seen:
        who = [np.rint(255 * templates[:, 8, 8]).astype(int) for templates, _ in batches]
        assert len(who) > 1
        assert sorted(np.concatenate(who)) == subjects[:70].tolist()
        assert all(set(np.unique(part, return_counts=True)[1]) == {7} for part in who)


def test_a_feature_is_computed_once_for_all_methods(scratch_registry, tree):
    calls = []

    @gerfjax.register_feature("widths")
    def widths(walk):
        calls.append(walk)
        return walk.frames.mean((0, 2))

    @gerfjax.register_metric("taxicab")
    def taxicab(a, b, *, power=1.0):
        return jnp.sum(jnp.abs(a - b) ** power)

    results = gerfjax.evaluate(
        tree, methods="widths/taxicab:power=0.5,widths/lda,widths/euclidean@2+gei"
    )
    assert len(calls) == 36 and len(results.records) == 3


def test_a_fusion_is_the_weighted_sum_of_normalised_scores(geis):
    def scores(method):
        found = gerfjax.fit_model(method, *geis).distances(geis[0][:5], geis[0][5:], normalise=True)
        return (
            found
            if "+" in method
            else (found - found.mean(1, keepdims=True)) / found.std(1, keepdims=True)
        )

    np.testing.assert_allclose(
        scores("gei@0.55+geni@0.45"), 0.55 * scores("gei") + 0.45 * scores("geni"), atol=1e-5
    )


@pytest.mark.parametrize("method", ["sd_gerf", "sd_gerf/min", "gei@0.6+gei_lda@0.4"])
def test_a_pairs_distance_is_its_own(geis, method):
    model = gerfjax.fit_model(method, geis[0][:32], geis[1][:32])
    whole = model.distances(geis[0][32:], geis[0][32:])
    np.testing.assert_allclose(whole.diagonal(), 0, atol=5e-3)
    alone = [model.distances(geis[0][32:33], geis[0][at : at + 1]).item() for at in (33, 37)]
    np.testing.assert_allclose(alone, whole[0, [1, 5]], rtol=1e-3)
    assert 0 < alone[0] < alone[1]


def test_every_step_and_channel_gets_its_own_key(scratch_registry, geis):
    keys = []

    @gerfjax.register_transform("forked")
    class Forked:
        def fit(self, batches, key):
            keys.append(tuple(jax.random.key_data(key).tolist()))
            return gerfjax.Channels([None, None])

        def transform(self, state, template):
            return template

    for seed in (0, 1):
        gerfjax.fit_model("gei/forked/forked/euclidean+gei/forked/euclidean", *geis, seed)
    assert len(set(keys)) == len(keys) == 8


@pytest.mark.parametrize("ending", ["euclidean", "lda", "2dlda", "strips", "global_gerf/euclidean"])
def test_nan_from_a_plugin_is_named(scratch_registry, geis, ending):
    gerfjax.register_transform("logarithm")(lambda template: jnp.log(template - 0.5))
    with pytest.raises(gerfjax.GerfjaxError, match=r"logarithm.* gave NaN|GERF needs templates in"):
        gerfjax.fit_model(f"gei/logarithm/{ending}", *geis).distances(geis[0], geis[0])


@pytest.mark.parametrize(
    "method",
    ["gei", "global_gerf", "sd_gerf", "gei_lda", "gei_2dlda", "gei/strips", "gei/rsm:voters=3"],
)
def test_identical_constant_images_give_ties_and_no_nan(method):
    images, subjects = np.full((8, 16, 16), 0.5), np.repeat(range(4), 2)
    found = gerfjax.fit_model(method, images, subjects).distances(images, images, subjects)
    assert np.isfinite(found).all()
    assert "rsm" in method or np.ptp(found) == 0
