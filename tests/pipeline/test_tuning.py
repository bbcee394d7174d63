import jax
import numpy as np

import gerfjax
from gerfjax.core.grid import Grid
from gerfjax.pipeline.fitting import fit_steps
from gerfjax.pipeline.model import table_of
from gerfjax.pipeline.tuning import separation, tune
from gerfjax.transforms import gerf

PAPERS = Grid(offered=True)


def test_it_uses_held_out_subjects_and_shares_the_scatter(geis, monkeypatch):
    counts, scatter = [], gerf.pair_scatter
    monkeypatch.setattr(
        gerf, "pair_scatter", lambda b, *rest: counts.append(b.subject_count) or scatter(b, *rest)
    )
    method = gerfjax.parse_method("gei/sd_gerf:responses=2:level_smoothness=7/2dlda:dimensions=7")
    (chain,) = tune(method, table_of(method, *geis), 0, PAPERS)[0].chains
    assert counts == [8]
    assert dict(chain.steps[0].options)["level_smoothness"] in gerf.SMOOTHNESS_GRID
    assert dict(chain.metric.options)["dimensions"] in range(10, 201, 10)


def test_it_picks_the_setting_that_tells_people_apart():
    rng, subjects = np.random.default_rng(0), np.repeat(range(12), 4)
    templates = rng.random((48, 3, 8))
    templates[:, 1] = rng.random((12, 8))[subjects] + 0.05 * templates[:, 1]

    class OneRow:
        def __init__(self, row=0):
            self.row = row

        def fit(self, batches, key):
            return None

        def sweep(self, batches, key):
            return [({"row": row}, None) for row in range(3)]

        def transform(self, state, template):
            return template[self.row]

    method = gerfjax.chain("tpg", OneRow, "euclidean")
    (chain,) = tune(method, table_of(method, templates, subjects), 0, PAPERS)[0].chains
    assert chain.steps[0].plugin.row == 1


def test_separation_is_d_prime():
    subjects = np.repeat(range(40), 2)
    scores = np.random.default_rng(0).standard_normal((80, 80)) - 3 * (
        subjects[:, None] == subjects
    )
    assert 2.6 < separation(scores, subjects) < 3.4


def test_a_grid_point_is_a_plain_fit_with_its_options(geis):
    method = gerfjax.parse_method("sd_gerf:responses=2")
    table = gerfjax.Table({"subject": geis[1]}, geis[0])
    *_, swept = fit_steps(method.chains[0].steps, table, jax.random.key(0), grid=PAPERS)
    plain = gerfjax.fit_model("sd_gerf:responses=2:level_smoothness=1e5:row_smoothness=1e5", *geis)
    for one, other in zip(swept, plain.channels[0], strict=True):
        assert one.steps == other.steps
        np.testing.assert_array_equal(one.states[0].controls, other.states[0].controls)
