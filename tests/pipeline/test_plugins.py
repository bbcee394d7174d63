"""Plugins as users write them: composed in Python, with labels, pytrees and any kind of option."""

import dataclasses
import functools
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gerfjax
from gerfjax.features.energy import gei
from gerfjax.metrics.two_dimensional import TwoDimensionalLda
from gerfjax.recognition import model_file
from gerfjax.runtime import computed, store
from gerfjax.transforms.entropy import mask
from gerfjax.transforms.gabor import Gabor
from gerfjax.transforms.gerf import SdGerf
from tests import support


def saved_and_loaded(model):
    return model_file.from_bytes(
        model_file.to_bytes(gerfjax.Recogniser(model, (64, 44))), "it"
    ).model


def test_text_parses_to_the_objects_that_python_composes():
    full = gerfjax.chain(gei, SdGerf(responses=3), Gabor(), TwoDimensionalLda(), rule="min")
    masked = gerfjax.chain(gei, functools.partial(mask, threshold=0.5), "euclidean")
    expected = gerfjax.parse_method("gabor_sd_gerf:responses=3/min@2+masked_gei:threshold=0.5")
    assert gerfjax.fuse(full, masked, weights=(2, 1)) == expected
    assert gerfjax.parse_method(expected.brief) == expected


def test_a_method_object_runs_wherever_a_name_does(tree, tmp_path):
    method = gerfjax.chain(gei, SdGerf(responses=2), "euclidean")
    named, text, given = (
        gerfjax.evaluate(tree, methods=methods, size="32x22", out=tmp_path).records[0]
        for methods in ({"mine": method}, "sd_gerf:responses=2", [method])
    )
    assert (named["method"], given["method"]) == ("mine", "gei/sd_gerf:responses=2/euclidean")
    again = gerfjax.evaluate(config=tmp_path / "config.json").records[0]
    assert named["eer"] == text["eer"] == given["eer"] == again["eer"]
    assert gerfjax.fit(tree, method=method, size="32x22").model.method == method


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (("fit", "embedd"), "`embedd` but no `embed`"),
        (("Embed", "compare"), "`Embed` but no `embed`"),
        (("embed", "comapre"), "`comapre` but no `compare`"),
        (("fitt", "embed"), "`fitt` but no `fit`"),
        (("fit", "encode"), "needs a method named embed or compare"),
    ],
)
def test_a_misspelt_method_is_an_error(methods, message):
    plugin = type("Mine", (), {name: lambda *_: None for name in methods})
    with pytest.raises(gerfjax.GerfjaxError, match=message):
        gerfjax.chain("gei", plugin)


@pytest.mark.slow
def test_tuples_none_and_paths_are_options_and_are_saved(scratch_registry, geis, tmp_path, run):
    @gerfjax.register_transform("window")
    def window(template, *, rows=(0, 64), gain: float | None = None, weights: Path | None = None):
        return template[slice(*rows)] * (gain or 1) * (np.load(weights) if weights else 1)

    np.save(path := tmp_path / "a+b@c:d,e.npy", np.float32(3))
    method = gerfjax.parse_method(f"gei/window:rows=(8, 40):gain=2:weights='{path}'/euclidean")
    options = {"rows": [8, 40], "gain": 2, "weights": path}
    assert method == gerfjax.chain(gei, functools.partial(window, **options), "euclidean")
    assert method.chains[0].steps[0].options == (
        ("rows", (8, 40)),
        ("gain", 2.0),
        ("weights", path),
    )
    loaded = saved_and_loaded(gerfjax.fit_model(method, *geis))
    np.testing.assert_allclose(loaded.embed(geis[0][0])[0], 6 * geis[0][0][8:40], rtol=1e-6)
    flags = "--methods=gei/window:rows=(8,40):gain=2/euclidean", "--set=window.gain=None"
    assert run("demo", "--subjects=3", *flags)[0] == 0
    assert "rows=(8, 40):gain=None" in (tmp_path / "runs" / "demo" / "config.json").read_text()
    with pytest.raises(gerfjax.GerfjaxError, match="must be a tuple"):
        gerfjax.parse_method("gei/window:rows=tall/euclidean")


class Spread(NamedTuple):
    deviation: jax.Array

    def divide(self, template):
        return template / self.deviation


def local_dataclass():
    @jax.tree_util.register_dataclass
    @dataclasses.dataclass(frozen=True)
    class Scale:
        deviation: jax.Array
        axes: tuple = dataclasses.field(default=(1, 0), metadata={"static": True})

        def divide(self, template):
            return (template / self.deviation).transpose(self.axes)

    return Scale


@pytest.mark.parametrize("state", [Spread, local_dataclass()])
def test_a_state_keeps_its_methods_through_saving(scratch_registry, geis, state):
    @gerfjax.register_transform("scaled")
    class Scaled:
        def fit(self, batches, key):
            return [state(batches[0].templates.std(0) + 0.1)]

        def transform(self, state, template):
            return state[0].divide(template)

    fitted = gerfjax.fit_model("gei/scaled/euclidean", *geis)
    np.testing.assert_array_equal(
        saved_and_loaded(fitted).distances(geis[0], geis[0]), fitted.distances(geis[0], geis[0])
    )


def test_a_plugin_that_is_not_registered_is_not_saved(geis):
    model = gerfjax.fit_model(gerfjax.chain(gei, lambda template: template, "euclidean"), *geis)
    with pytest.raises(gerfjax.GerfjaxError, match="Register each of its plugins"):
        saved_and_loaded(model)


def test_fit_sees_the_labels_that_it_declares_and_no_others(geis, tree, tmp_path):
    seen = []

    class ByCamera:
        labels = ("camera",)
        optional_labels = ("view",)

        def fit(self, batches, key):
            counts = batches.sum(
                lambda batch: jnp.bincount(batch.labels["camera"], batch.valid, length=2)
            )
            seen.append((sorted(batches.labels), set(batches.labels["camera"]), counts.tolist()))

        def transform(self, state, template):
            return template

    run = functools.partial(gerfjax.evaluate, methods=gerfjax.chain(gei, ByCamera, "euclidean"))
    run(gerfjax.from_arrays(*geis, camera=["a", "b", "b", "b"] * 12, mood=["calm"] * 48))
    run(tree, pattern=r"(?P<subject>\d+)/(?P<walk>w(?:(?P<camera>[12])))")
    rows = [f"{tree}/00{s}/w{w},{s},{'ab'[w > 1]},9" for s in range(1, 7) for w in (1, 2, 3)]
    (tmp_path / "walks.csv").write_text("\n".join(["path,subject,Camera,view", *rows]))
    run(tmp_path / "walks.csv")
    assert seen == [
        (["camera", "subject"], {"a", "b"}, [4, 12]),
        (["camera", "subject"], {"1", "2"}, [3, 3]),
        (["camera", "subject", "view"], {"a", "b"}, [2, 4]),
    ]
    with pytest.raises(gerfjax.GerfjaxError, match="needs each walk's camera"):
        run(tree)


def test_a_protocol_selects_by_any_label(geis, scratch_registry):
    sets = {"night": gerfjax.ProbeSet(*(gerfjax.Select(where=(("camera", c),)) for c in "ab"))}
    protocol = gerfjax.Protocol("", sets, (), ("0", "1", "2"))
    gerfjax.register_dataset(gerfjax.Dataset("mine", "", {"cameras": protocol}))
    records = gerfjax.from_arrays(*geis, camera=["a", "b", "b", "b"] * 12)
    (record,) = gerfjax.evaluate(records, dataset="mine", methods="gei").records
    assert (record["probes"], record["gallery"]) == (3, 9)


@pytest.mark.parametrize("spills", [False, True])
def test_walks_keep_their_own_lengths(spills, monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BYTES", 0 if spills else 1 << 30)
    walks = [gerfjax.align(support.clip(s, w), (32, 22)) for s in range(9) for w in ("nm", "cl")]
    walks[3] = dataclasses.replace(walks[3], frames=np.tile(walks[3].frames, (3, 1, 1)))

    def frames(walk):
        return gerfjax.Frames.of(walk.frames)

    def mean(template):
        return template.values.sum(0) / (255 * template.valid.sum())

    def mean_frame(walk):
        return walk.frames.mean(0) / 255

    compiled = computed.apply_to_batch._cache_size()
    methods = {
        "late": gerfjax.chain(frames, mean, "lda"),
        "early": gerfjax.chain(mean_frame, "lda"),
    }
    records = gerfjax.from_arrays(walks, np.repeat(range(9), 2))
    late, early = gerfjax.evaluate(records, methods=methods, size="32x22").records
    assert late["map"] == early["map"] and late["eer"] == pytest.approx(early["eer"])
    assert (
        len({len(walk.frames) for walk in walks})
        > 8
        > computed.apply_to_batch._cache_size() - compiled
    )
    with pytest.raises(gerfjax.GerfjaxError, match=r"gerfjax\.Frames\.of"):
        gerfjax.evaluate(records, methods=gerfjax.chain(lambda walk: walk.frames, "euclidean"))


def test_a_template_and_an_embedding_may_be_pytrees(scratch_registry, tree, tmp_path):
    @gerfjax.register_feature("both")
    def both(walk):
        return {"energy": gei(walk), "frames": np.int32(len(walk.frames))}

    @gerfjax.register_metric("by_energy")
    class ByEnergy:
        def embed(self, state, template):
            return template["energy"].ravel(), template["frames"] > 0

        def compare(self, state, probes, gallery):
            return jnp.linalg.norm(probes[0][:, None] - gallery[0], axis=2) * probes[1][:, None]

    plain, nested = gerfjax.evaluate(tree, methods="gei,both/by_energy", size="32x22").records
    assert nested["eer"] == pytest.approx(plain["eer"])
    gallery = gerfjax.Gallery(tmp_path / "g", gerfjax.fit(tree, method="both/by_energy"))
    gerfjax.enroll_all(gallery, tree)
    assert (
        gerfjax.Gallery(gallery.path).identify(tree / "004" / "w1", closed_set=True).subject
        == "004"
    )


@pytest.mark.parametrize("method", ["sd_gerf:responses=3/min", "gei@2+sd_gerf:responses=2"])
def test_evaluation_recognition_and_the_pure_model_agree(method, population, geis, tmp_path):
    walks, subjects = population
    roles = ["train"] * 32 + ["gallery", "gallery", "probe", "probe"] * 4
    records, flags = gerfjax.from_arrays(walks, subjects + 10, role=roles), {"size": "64x44"}
    gerfjax.evaluate(records, methods={"it": method}, out=tmp_path, **flags)
    recogniser = gerfjax.fit(records, method=method, **flags)
    model, is_probe = recogniser.model, np.array(roles) == "probe"
    probes, gallery = (
        jax.vmap(model.embed)(geis[0][np.array(roles) == r]) for r in ("probe", "gallery")
    )
    saved = np.load(tmp_path / "scores" / "it.npz")["scores"]
    np.testing.assert_allclose(model.compare(probes, gallery, crowd=gallery), saved, atol=1e-3)
    people = gerfjax.Gallery(tmp_path / "g", recogniser)
    gerfjax.enroll_all(people, records)
    answer = people.identify(walks[is_probe.argmax()], closed_set=True)
    nearest = np.asarray(model.compare(probes, gallery))[0].reshape(4, 2).min(1)
    np.testing.assert_allclose(
        [-score for _, score in answer.candidates], np.sort(nearest), rtol=1e-3
    )


def test_a_model_has_the_gradient_to_its_control_points(geis):
    model = gerfjax.fit_model("gabor_sd_gerf:responses=2:scales=1", *geis)

    @jax.jit
    def loss(model):
        embedded = jax.vmap(model.embed)(geis[0][:6:2])
        return model.compare(embedded, embedded)[0, 1:].sum()

    def only_controls(path, leaf):
        return leaf if "controls" in jax.tree_util.keystr(path) else 0 * leaf

    gradient = jax.tree.map_with_path(only_controls, jax.grad(loss)(model))
    length = np.sqrt(sum(np.sum(leaf**2) for leaf in jax.tree.leaves(gradient)))
    ahead, behind = (
        loss(jax.tree.map(lambda x, g, step=step: x + step * g / length, model, gradient))
        for step in (1e-3, -1e-3)
    )
    assert (ahead - behind) / 2e-3 == pytest.approx(length, rel=0.05)
