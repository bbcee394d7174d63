import pytest

import gerfjax
from gerfjax.core.recipe import parse_method, parse_methods


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("gabor_sd_gref", "Did you mean 'gabor_sd_gerf'"),
        ("gei/gabor/sd_gerf/euclidean", "sd_gerf cannot follow gabor"),
        ("gei/aligned", "takes a Two-Point Gait"),
        ("gei/geni", "End it in a metric"),
        ("sd_gerf:respones=3", "Did you mean 'responses'"),
        ("sd_gerf:responses=2.5", "must be a whole number"),
        ("sd_gerf:responses", "name=value"),
        ("gabor_gei:window=4", "odd number"),
        ("gei_lda:ridge=nan", "must be a number"),
        ("gei@0+geni", "above zero"),
        ("tpg:flow=simple_flow", "frames=grey"),
        ("gei_lda+gei_2dlda/max", "Unknown"),
        ("", "Unknown method"),
    ],
)
def test_nonsense_is_refused_with_the_reason(recipe, message):
    with pytest.raises(gerfjax.GerfjaxError, match=message):
        parse_method(recipe)


def test_options_reach_every_use_of_their_plugin():
    methods = parse_methods(
        {text: text for text in ("sd_gerf:row_smoothness=1e+4", "gabor_sd_gerf/min")},
        {"sd_gerf.responses": "3"},
    )
    assert all("responses=3" in str(method) for method in methods.values())
    assert "row_smoothness=10000.0" in str(methods["sd_gerf:row_smoothness=1e+4"])
    with pytest.raises(gerfjax.GerfjaxError, match="Unknown plugin of this run 'gabor'"):
        parse_methods({"": "gei"}, {"gabor.scales": 2})


def test_the_registry_refuses_duplicates_and_loops(scratch_registry):
    with pytest.raises(gerfjax.GerfjaxError, match="already registered"):
        gerfjax.register_transform("gabor")(lambda template: template)
    with pytest.raises(gerfjax.GerfjaxError, match="needs a name"):
        gerfjax.register_transform(lambda template: template)
    gerfjax.register_method("loop", "loop+gei")
    with pytest.raises(gerfjax.GerfjaxError, match="in terms of itself"):
        parse_method("loop")
