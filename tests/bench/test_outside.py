"""Embeddings, scores and models from elsewhere get the figures that they would get here."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import gerfjax
from tests.support import figures


@pytest.mark.parametrize("method", ["gei", "gei_lda", "sd_gerf:responses=2"])
def test_exported_embeddings_and_scores_give_the_same_figures(study, tmp_path, method):
    own = gerfjax.evaluate(**study, methods=method)
    gerfjax.extract(**study, method=method, out=tmp_path / "theirs.npz")
    np.savez(tmp_path / "matrix.npz", **own.scores[method][0])
    outside = gerfjax.evaluate(
        **study, embeddings=tmp_path / "theirs.npz", scores=tmp_path / "matrix.npz"
    )
    assert figures(outside, "theirs") == figures(outside, "matrix") == figures(own)


def test_one_file_stands_for_all_the_scores_of_a_method(study, tmp_path):
    keys = study | {"folds": 2, "repeats": 2}
    own = gerfjax.evaluate(**keys, methods="gei_lda", out=tmp_path)
    assert len(own.scores["gei_lda"]) == 4
    again = gerfjax.evaluate(**keys, scores=next((tmp_path / "scores").iterdir()))
    assert figures(again) == figures(own)


@pytest.fixture(scope="module")
def arrays(study):
    found = gerfjax.extract(**study)
    parts = found["templates"].reshape(48, 4, -1).swapaxes(1, 2)
    return {"embeddings": parts, "subjects": found["subjects"], "walks": found["walks"]}


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "parts", "parts:cosine=true"])
def test_distances_are_scipys(study, arrays, distance):
    (found,) = gerfjax.evaluate(**study, embeddings=arrays, distance=distance).scores["outside"]
    values = arrays["embeddings"].astype(float).reshape(12, 4, -1, 4)[4:]
    probes, gallery = (side.reshape(16, -1, 4) for side in (values[:, 2:], values[:, :2]))
    if "parts" not in distance:
        probes, gallery = probes.reshape(16, -1, 1), gallery.reshape(16, -1, 1)
    kind = "cosine" if "cosine" in distance else "euclidean"
    expected = np.mean([cdist(a.T, b.T, kind) for a, b in zip(probes.T, gallery.T, strict=True)], 0)
    np.testing.assert_allclose(found["scores"], expected, rtol=1e-3)


def test_order_number_formats_and_training_walks_do_not_matter(study, arrays):
    rows = np.random.default_rng(0).permutation(np.arange(16, 48))
    loose = {name: array[rows] for name, array in arrays.items()}
    loose |= {"subjects": loose["subjects"].astype(int), "walks": np.char.upper(loose["walks"])}
    both = gerfjax.evaluate(**study, embeddings={"a": arrays, "b": loose})
    assert figures(both, "a") == figures(both, "b")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a: a | {"embeddings": a["embeddings"][:40]}, "'subjects' has the shape"),
        (lambda a: a | {"embeddings": np.ones(48)}, r"'embeddings' has the shape \(48,\)"),
        (lambda a: a | {"embeddings": np.full((48, 3), np.nan)}, "NaN or infinity for 000/w1"),
        (lambda a: {k: v[:-1] for k, v in a.items()}, "1 walks are missing: 011/w4"),
        (lambda a: {k: v[[*range(48), 5]] for k, v in a.items()}, "repeated walks: 001/w2"),
        (lambda a: {k: v for k, v in a.items() if k != "walks"}, "needs an array named 'walks'"),
        (lambda a: a | {"walks": a["walks"].astype(object)}, "Python objects"),
    ],
)
def test_a_faulty_file_of_embeddings_gets_one_message(study, arrays, tmp_path, change, message):
    np.savez(tmp_path / "a.npz", **change(arrays))
    with pytest.raises(gerfjax.GerfjaxError, match=f"a.npz.*{message}"):
        gerfjax.evaluate(**study, embeddings=tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a: a | {"scores": a["scores"][:, :9]}, "'gallery_subjects' has the shape"),
        (lambda a: a | {"scores": np.where(np.eye(16), np.nan, a["scores"])}, "NaN"),
        (lambda a: a | {"scores": -a["scores"]}, "similarities"),
        (lambda a: a | {"probe_walks": np.full(16, "w3")}, "repeated walks"),
        (lambda a: a | {"gallery_walks": np.array(["w1", "w9"] * 8)}, "8 walks are missing"),
    ],
)
def test_a_faulty_matrix_gets_one_message(study, change, message):
    (arrays,) = gerfjax.evaluate(**study, methods="sd_gerf").scores["sd_gerf"]
    with pytest.raises(gerfjax.GerfjaxError, match=message):
        gerfjax.evaluate(**study, scores=change(arrays))


def test_a_kept_model_gives_its_runs_figures_and_refuses_its_training_walks(study, tmp_path):
    own = gerfjax.evaluate(**study, methods="gei_lda", keep_models=True, out=tmp_path)
    path = tmp_path / "models" / "gei_lda.safetensors"
    assert isinstance(own.models["gei_lda"][0], gerfjax.Model)
    assert figures(gerfjax.evaluate(study["data"], model=path), "gei_lda") == figures(own)
    renamed = [record | {"subject": "x" + record["subject"]} for record in study["data"]]
    with pytest.raises(gerfjax.GerfjaxError, match="was trained on 16 of the walks"):
        gerfjax.evaluate(renamed, model=path, protocol="all")
    few = gerfjax.evaluate(study["data"][16:], model=path, protocol="all")
    assert few.records[0]["probes"] == 16
