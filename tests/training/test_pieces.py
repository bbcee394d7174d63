"""The losses, the sampler, the schedules and the layers, each against a literal version."""

import itertools

import jax
import numpy as np
import pytest
import scipy.signal
from hypothesis import given, strategies as st
from scipy.special import log_softmax

import gerfjax
from gerfjax.features.sequence import frames
from gerfjax.runtime.store import Store
from gerfjax.training import losses, sampling
from gerfjax.training.augmentation import redressed
from gerfjax.training.convolution import convolve
from gerfjax.transforms.set_net import SetNet
from tests import support

SUBJECTS = np.repeat([2, 0, 1], 3)
TRIPLETS = [
    (a, p, n)
    for a, p, n in itertools.permutations(range(9), 3)
    if SUBJECTS[a] == SUBJECTS[p] != SUBJECTS[n]
]
seeds = st.integers(0, 1000)


@jax.jit
def every_loss(codes, classes):
    return (
        losses.contrastive(codes, SUBJECTS, 0.2),
        losses.triplet(codes, SUBJECTS, 0.3),
        losses.cross_entropy(losses.cosine_logits(codes, classes), SUBJECTS),
        losses.misordered(codes, SUBJECTS),
    )


@given(seeds)
def test_the_losses(seed):
    rng = np.random.default_rng(seed)
    codes, classes = rng.normal(size=(9, 2, 5)), rng.normal(size=(2, 3, 5))
    units = codes - codes.mean(0)
    units /= np.linalg.norm(units, axis=2, keepdims=True)
    contrastive, triplet, named = [], [], []
    for part, directions in zip(units.swapaxes(0, 1), classes, strict=True):
        for a, p in {triplet[:2] for triplet in TRIPLETS}:
            others = sum(np.exp(part[a] @ part[b] / 0.2) for b in range(9) if b != a)
            contrastive.append(-np.log(np.exp(part[a] @ part[p] / 0.2) / others))
        apart = np.linalg.norm(part[:, None] - part, axis=2)
        excess = [apart[a, p] - apart[a, n] + 0.3 for a, p, n in TRIPLETS]
        triplet.append(np.mean([one for one in excess if one > 0]))
        cosines = part @ directions.T / np.linalg.norm(directions, axis=1)
        named.append(-log_softmax(8 * cosines, 1)[range(9), SUBJECTS])
    wrong = [np.sum(units[a] * (units[n] - units[p]), 1) >= 0 for a, p, n in TRIPLETS]
    expected = [np.mean(one) for one in (contrastive, triplet, named, wrong)]
    np.testing.assert_allclose(every_loss(codes, classes), expected, rtol=1e-4)


@given(seeds, st.integers(2, 20), st.integers(2, 5))
def test_a_draw_has_so_many_people_and_walks_and_nobody_held_out(seed, people, walks):
    counts = np.random.default_rng(seed).integers(2, 7, 12)
    subjects = np.repeat(range(12), counts)
    sampler = sampling.Sampler.of(subjects, 0.25, seed)
    drawn = sampler.draw(seed, people, walks)
    assert len({*subjects[sampler.held_out]}) == 3
    assert not {*subjects[sampler.held_out]} & {*subjects[drawn.walks]}
    assert len({*drawn.subjects}) == len({*subjects[drawn.walks]}) == min(people, 9)
    for own in drawn.walks.reshape(-1, walks):
        assert len({*subjects[own]}) == 1 and len({*own}) == min(walks, counts[subjects[own[0]]])
    np.testing.assert_array_equal(sampler.draw(seed, people, walks).starts, drawn.starts)
    assert (sampler.draw(seed + 1, people, walks).starts != drawn.starts).all()


def test_crops_never_reach_the_padding_and_a_short_walk_goes_round():
    stored = Store(3)
    for row, length in enumerate((100, 4, 1)):
        stored[row] = gerfjax.Frames.of(np.arange(1, length + 1))
    batches = gerfjax.Batches.of(stored, "abc")
    found = sampling.crops(batches, [0, 0, 1, 2], 3, 3, [0.0, 0.999, 0.5, 0.5])
    assert found.values.tolist() == [[1, 4, 7], [94, 97, 100], [1, 4, 3], [1, 1, 1]]
    assert found.valid.all()


def test_the_schedules():
    def rates(schedule):
        return jax.vmap(SetNet(steps=110, rate=1, warmup=0.091, schedule=schedule).rates())(
            np.array([0, 10, 35, 70, 100])
        )

    np.testing.assert_allclose(rates("constant"), [1 / 11, 1, 1, 1, 1], rtol=1e-5)
    np.testing.assert_allclose(rates("steps"), [1 / 11, 1, 1, 0.1, 0.01], rtol=1e-5)
    falling = (1 + np.cos(np.pi * np.array([0, 0.25, 0.6, 0.9]))) / 2
    np.testing.assert_allclose(rates("cosine")[1:], falling, rtol=1e-4)


@pytest.mark.parametrize(("side", "margin"), [(3, 1), (4, 0)])
def test_the_convolution_and_its_gradients(side, margin):
    rng = np.random.default_rng(0)
    images, kernel = rng.normal(size=(2, 5, 4, 3)), rng.normal(size=(side, side, 3, 6))

    def literal(images, kernel):
        padded = np.pad(images, ((0, 0), (margin, margin), (margin, margin), (0, 0)))
        each = [scipy.signal.correlate(padded, kernel[None, ..., at], "valid") for at in range(6)]
        return np.concatenate(each, -1)

    found, pullback = jax.vjp(
        lambda *both: convolve(*both, margin), images.astype("f"), kernel.astype("f")
    )
    assert support.relative_error(found, literal(images, kernel)) < 1e-5
    slopes, *nudges = (rng.normal(size=one.shape) for one in (found, images, kernel))
    expected = literal(nudges[0], kernel), literal(images, nudges[1])  # it is linear in each
    for gradient, nudge, change in zip(pullback(slopes.astype("f")), nudges, expected, strict=True):
        assert np.sum(gradient * nudge) == pytest.approx(np.sum(slopes * change), rel=1e-4)


def test_augmentation_dresses_the_trunk_and_leaves_the_head_and_feet(population):
    walk = frames(population[0][0]).values[:2] / np.float32(255)
    keys = jax.random.split(jax.random.key(0), 200)
    changed = np.asarray(jax.jit(jax.vmap(redressed, (None, 0)))(walk, keys))
    assert changed.min() >= 0 and changed.max() <= 1.001
    ratios = [
        changed[:, :, rows].sum((1, 2, 3)) / walk[:, rows].sum() for rows in np.s_[:8, 50:, 15:32]
    ]
    np.testing.assert_allclose(ratios[:2], 1, atol=0.06)
    assert 0.25 < np.mean(ratios[2] > 1.06) < 0.55


def test_frames_have_one_size_and_rate_and_are_centred():
    large = gerfjax.align(support.clip(0), (128, 88))
    quick = gerfjax.Walk(
        np.roll(large.frames, 6, 2).repeat(2, 0), np.arange(2 * len(large.frames)), 50
    )
    found = frames(large).values
    assert found.shape == (len(large.frames), 64, 44) and found.dtype == np.uint8
    assert np.abs(found.sum(1) @ np.arange(44) / found.sum((1, 2)) - 21.5).max() < 0.6
    assert np.abs(frames(quick).values.astype(int) - found).mean() < 1


@pytest.mark.parametrize("front", ["edges", "pixels", "gerf"])
def test_set_net_sees_every_frame_and_no_padding(population, front):
    """Training's path, on all the pairs at once, is the literal version of the chunks."""
    network, key = SetNet(width=4, depth=2, stride=1, front=front), jax.random.key(0)
    values = frames(population[0][0]).values[:19] / np.float32(255)
    padded = gerfjax.Frames(np.concatenate([values, 1 + values[:2]]), np.arange(21) < 19)
    pairs = gerfjax.Frames.of(np.concatenate([values, values[-2:-1]]))

    @jax.jit
    def both():
        weights = network.init(key, pairs)
        return network.forward(weights, padded, None), network.forward(weights, pairs, key)

    assert support.relative_error(*both()) < 1e-4
