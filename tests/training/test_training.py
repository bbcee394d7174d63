"""Whole trainings, of a network small enough to take a moment."""

import dataclasses
import hashlib
import tracemalloc

import jax
import numpy as np
import pytest

import gerfjax
from gerfjax.core.channel import Channel
from gerfjax.pipeline import resuming
from gerfjax.runtime import store
from gerfjax.training import checkpoints, descent


@dataclasses.dataclass(frozen=True)
class Tiny(gerfjax.Network):
    steps: int = 12
    rate: float = 0.01

    def init(self, key, template):
        return {"rows": 0.05 * jax.random.normal(key, (64, 44, 4))}

    def forward(self, weights, template, key):
        mean = template.values.sum(0) / template.valid.sum()
        return jax.numpy.einsum("yx,yxc->yc", mean, weights["rows"]).reshape(4, -1)


@pytest.fixture(scope="module")
def sequences(population):
    feature = gerfjax.parse_method("set_net").features[0].plugin
    return [*map(feature, population[0])], population[1]


@pytest.fixture
def records(population, scratch_registry):
    gerfjax.register_metric("tiny")(Tiny)
    return gerfjax.from_arrays([walk.frames for walk in population[0]], population[1])


@pytest.fixture
def steps(monkeypatch):
    """The number of every step that is taken. One that is in `steps.fatal` interrupts, once."""

    class Taken(list):
        fatal = None

    taken, advance = Taken(), descent.advance

    def counted(network, progress, *rest):
        if int(progress.step) == taken.fatal:
            taken.fatal = None
            raise KeyboardInterrupt
        taken.append(int(progress.step))
        return advance(network, progress, *rest)

    monkeypatch.setattr(descent, "advance", counted)
    return taken


def trained(network, sequences):
    return gerfjax.fit_model(gerfjax.chain("frames", network), *sequences).paths[0][1].states[0]


@pytest.mark.parametrize("options", [{}, {"loss": "triplet", "classifier": 0.0}])
def test_the_loss_falls_and_so_does_the_error_on_people_it_never_saw(options):
    """Only four of the values tell people apart, and the rest are noise."""

    class Linear(gerfjax.Network):
        def init(self, key, template):
            return 0.1 * jax.random.normal(key, (20, 8))

        def forward(self, weights, template, key):
            return template @ weights

    rng, subjects = np.random.default_rng(0), np.repeat(range(40), 4)
    values = np.hstack([rng.normal(size=(40, 4))[subjects], rng.normal(size=(160, 16))])
    method = gerfjax.chain("edges", Linear(100, 0.02, held_out=0.25, **options))
    losses, errors = gerfjax.fit_model(method, values, subjects).paths[0][1].states[0].history
    assert losses[:, 0].tolist() == [*range(1, 101)]
    assert errors[:, 0].tolist() == [*range(10, 101, 10)]
    assert losses[-10:, 1].mean() < 0.7 * losses[:5, 1].mean()
    assert errors[-1, 1] < errors[0, 1] / 3


def test_the_report_has_the_curve(records, tmp_path):
    results = gerfjax.evaluate(records, methods="frames/tiny", size=(64, 44), out=tmp_path)
    assert [one["step"] for one in results.losses] == [*range(1, 13)]
    assert str(gerfjax.load_results(tmp_path).losses) == str(results.losses)
    assert "<h2>Training</h2>" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "plots/loss.csv").is_file() and not (tmp_path / ".unfinished").exists()


@pytest.mark.parametrize("damaged", [False, True])
def test_an_interrupted_run_goes_on_to_the_same_result(
    records, tmp_path, steps, monkeypatch, damaged
):
    monkeypatch.setattr(checkpoints, "SECONDS", 0)
    methods = {"alone": "frames/tiny:steps=4", "fused": "frames/tiny:steps=4+gei"}
    settings = {"methods": methods, "size": (64, 44)}
    whole = gerfjax.evaluate(records, **settings)
    steps.clear()
    steps.fatal = 3
    with pytest.raises(KeyboardInterrupt):
        gerfjax.evaluate(records, **settings, out=tmp_path)
    for file in tmp_path.glob(".unfinished/checkpoints/*/3/**/*") if damaged else ():
        if file.is_file():
            file.write_bytes(b"damaged")
    resumed = gerfjax.evaluate(records, **settings, out=tmp_path)
    assert steps == [0, 1, 2, *[2] * damaged, 3]  # and the second method trains nothing
    for name in methods:
        np.testing.assert_array_equal(
            resumed.scores[name][0]["scores"], whole.scores[name][0]["scores"]
        )
    assert str(resumed.losses) == str(whole.losses)


def test_a_checkpoint_is_only_for_the_same_data_options_and_code(tmp_path):
    def folder(value=0, rows=(0, 1), subjects="ab", steps=12, seed=0):
        stored = store.Store(2, hashlib.sha256())
        stored[0] = stored[1] = np.full(3, value)
        table = gerfjax.Table({"subject": np.array([*subjects])}, stored, np.array(rows))
        step = gerfjax.chain("frames", f"set_net:steps={steps}", "cosine").chains[0].steps[0]
        return resuming.folder_for(tmp_path, step, Channel(), table, jax.random.key(seed))

    changes = {"value": 1, "rows": (1, 0), "subjects": "aa", "steps": 13, "seed": 1}
    assert len({folder(), folder(), *(folder(**{k: v}) for k, v in changes.items())}) == 6
    (code := tmp_path / "mine.py").write_text("1")
    stamps = {str(code): [1, code.stat().st_mtime_ns]}
    (kept := resuming.open_checkpoints(tmp_path / "work", stamps) / "training").mkdir()
    assert (resuming.open_checkpoints(tmp_path / "work", stamps) / "training").exists()
    code.write_text("22")
    resuming.open_checkpoints(tmp_path / "work", {})
    assert not kept.exists()


def test_calibration_trains_once_more_and_leaves_no_checkpoints(records, steps, tmp_path):
    fitted = gerfjax.fit(
        records, method="frames/tiny", size=(64, 44), out=tmp_path / "model.safetensors"
    )
    assert steps.count(0) == 2 and fitted.calibration.rates[0] == pytest.approx(1 / 16)
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"]


def test_memory_does_not_grow_with_the_walks(sequences, monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)

    def peak(copies):
        tracemalloc.start()
        trained(Tiny(2, held_out=0), (sequences[0] * copies, np.tile(sequences[1], copies)))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(2)  # compiles
    frames_added = 4 * sum(walk.values.nbytes for walk in sequences[0])
    assert peak(6) - peak(2) < frames_added / 10


def test_mistakes_are_named(sequences):
    class Root(Tiny):
        def forward(self, weights, template, key):
            return super().forward(weights, template, key) ** 0.5

    class Misspelt(gerfjax.Network):
        init = Tiny.init
        foward = Tiny.forward

    with pytest.raises(gerfjax.GerfjaxError, match="Training gave NaN"):
        trained(Root(), sequences)
    with pytest.raises(gerfjax.GerfjaxError, match="needs a method named forward"):
        Misspelt()
    for option in ("loss=triplets", "schedule=x", "people=1", "front=x", "held_out=0.9", "crop=1"):
        with pytest.raises(gerfjax.GerfjaxError, match=option.partition("=")[0]):
            gerfjax.parse_method(f"set_net:{option}")
