import numpy as np
import pytest

import gerfjax
from gerfjax.preprocessing.period import find_phase


def without(masks, top, bottom, chosen=slice(None)):
    """That part of the body's height is erased in the chosen frames."""
    masks = masks.copy()
    for at in np.arange(len(masks))[chosen]:
        rows = np.flatnonzero(masks[at].any(1))
        masks[at, rows[0] + round(top * len(rows)) : rows[0] + round(bottom * len(rows)) + 1] = 0
    return masks


@pytest.mark.parametrize("view", [0, 45, 90])
@pytest.mark.parametrize("walk", ["nm-01", "bg-01", "cl-01"])
def test_whole_bodies_lose_no_frame(view, walk):
    found = gerfjax.read_walk(gerfjax.synthetic_walk(3, walk, view=view, height=80))
    assert found.quality.score > 0.8 and not any("ruined" in note.what for note in found.notes)


@pytest.mark.parametrize("view", [0, 90])
@pytest.mark.parametrize(
    ("part", "fault"),
    [((0.55, 1), "legs are"), ((0.68, 1), "legs are"), ((0, 0.45), "upper body is")],
)
def test_a_part_of_a_body_is_refused_and_named(view, part, fault):
    masks = without(gerfjax.synthetic_walk(1, view=view, noise=0).masks, *part)
    with pytest.raises(gerfjax.UnusableWalkError, match=f"{fault} missing.*whole body"):
        gerfjax.read_walk(masks)
    stored = gerfjax.align(gerfjax.Clip(masks))
    with pytest.raises(gerfjax.UnusableWalkError, match="ruined"):
        gerfjax.read_walk(gerfjax.Walk(stored.frames, stored.numbers, period=25.0))


@pytest.mark.parametrize("seed", range(4))
def test_gaps_cost_neither_the_period_nor_the_phase(seed):
    masks = gerfjax.synthetic_walk(seed, noise=0, height=80).masks
    is_lost = np.random.default_rng(seed).random(len(masks)) < 0.3
    whole, holed = gerfjax.read_walk(masks), gerfjax.read_walk(without(masks, 0, 0.3, is_lost))
    assert not is_lost[holed.numbers].any() and holed.period == pytest.approx(whole.period, abs=1)
    expected = np.interp(holed.numbers, whole.numbers, find_phase(whole, whole.period))
    off = (find_phase(holed, holed.period) - expected + 0.25) % 0.5 - 0.25
    assert np.nanmax(np.abs(off)) < 0.06


def test_two_shoulders_are_no_head():
    masks = without(gerfjax.synthetic_walk(1, view=0, noise=0).masks, 0, 0.24)
    top, middle = np.flatnonzero(masks.any((0, 2)))[0], masks.shape[2] // 2
    masks[:, : top + 20, middle - 9 : middle + 9] = 0
    assert "upper body is missing" in gerfjax.align(gerfjax.Clip(masks)).flaw
