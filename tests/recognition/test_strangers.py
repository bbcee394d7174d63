"""No name from a threshold that does not hold, and no rate under the true one."""

import functools
import json

import cv2
import numpy as np
import pytest

import gerfjax
from gerfjax.recognition import crowd, database
from gerfjax.recognition.tail import Tail
from tests import support


@functools.cache
def usual(subject, name="nm-01"):
    return gerfjax.align(gerfjax.synthetic_walk(116 + subject, name))


@functools.cache
def elsewhere(subject, name="nm-01"):
    """From a camera whose masks are thicker, and trail a shadow on the floor."""
    masks = gerfjax.synthetic_walk(116 + subject, name, margin=0.3).masks
    thick = np.array([cv2.dilate(mask, np.ones((1, 5), np.uint8)) for mask in masks])
    floor = np.flatnonzero(thick.mean((0, 2)) > 1)[-1]
    thick[:, floor - 8 :] |= np.roll(thick[:, floor - 8 :], 9, 2)
    return gerfjax.align(gerfjax.Clip(thick))


@pytest.fixture
def enrolled(tmp_path, model):
    def enrolled(*pairs):
        gallery = gerfjax.Gallery(tmp_path / "people.db", model)
        gallery.enroll_walks((str(name), walk) for name, walk in pairs)
        return gallery

    return enrolled


def named(gallery, walks, **flags):
    return [gallery.identify(walk, **flags).subject for walk in walks]


def right(gallery, filmed, people, **flags):
    answers = named(gallery, (filmed(n, "nm-02") for n in people), **flags)
    return np.mean([answer == str(n) for n, answer in zip(people, answers, strict=True)])


def test_a_few_people_on_another_camera_are_undecided(enrolled, model):
    gallery = enrolled(*((n, elsewhere(n)) for n in range(4)))
    for subject in (0, *range(10, 20)):
        walk = elsewhere(subject, "nm-02")
        answer = gallery.identify(walk)
        assert (answer.decision, answer.subject, len(answer.candidates)) == ("undecided", None, 4)
        assert answer.threshold.false_accept is None and "--cohort" in str(answer)
        for claim in (gallery.verify("0", walk), gerfjax.verify(model, walk, elsewhere(0))):
            assert (claim.decision, claim.match) == ("undecided", False)
    assert right(gallery, elsewhere, range(4), closed_set=True) == 1


def test_a_cohort_from_that_camera_settles_it(enrolled, model):
    gallery = enrolled(*((n, elsewhere(n)) for n in range(2)))
    cohort = gerfjax.Cohort([elsewhere(n) for n in range(40, 60)])
    assert gallery.identify(elsewhere(1, "nm-02"), cohort=cohort).subject == "1"
    assert sum(map(bool, named(gallery, map(elsewhere, range(2, 40)), cohort=cohort))) <= 1
    same, other = (
        gerfjax.verify(model, elsewhere(n, "nm-02"), elsewhere(1), cohort=cohort) for n in (1, 0)
    )
    assert (same.decision, other.decision) == ("match", "no match")
    with pytest.raises(gerfjax.GerfjaxError, match="must be other people's"):
        gallery.identify(elsewhere(40), cohort=cohort)


@pytest.mark.parametrize("others", ["cohort", "gallery"])
def test_people_from_one_camera_set_no_threshold_for_another(enrolled, others):
    many = [(n, usual(n)) for n in range(40, 60)]
    gallery = enrolled((0, elsewhere(0)), *(many if others == "gallery" else ()))
    cohort = gerfjax.Cohort([walk for _, walk in many]) if others == "cohort" else None
    assert not any(named(gallery, map(elsewhere, range(1, 30)), cohort=cohort))


def test_a_gallery_on_another_camera_sets_its_own(enrolled):
    gallery = enrolled(*((n, elsewhere(n, w)) for n in range(20) for w in ("nm-01", "nm-03")))
    assert right(gallery, elsewhere, range(20)) >= 0.15  # its shadows hide the feet
    assert sum(map(bool, named(gallery, map(elsewhere, range(20, 60))))) <= 2
    assert gallery.identify(elsewhere(30)).threshold.false_accept >= 2 / 21


@pytest.mark.parametrize("second", ["Zero", "old"])
def test_one_person_under_two_names_is_named_and_sets_no_threshold(enrolled, second):
    gallery = enrolled(*((n, usual(n)) for n in range(16)))
    before = right(gallery, usual, range(1, 16))
    assert not gallery.identify(usual(1)).warnings
    gallery.enroll(second, usual(8, "nm-03"))
    if second == "old":  # as an earlier release allowed
        with database.transaction(gallery.path, write=True) as connection:
            connection.execute("UPDATE walks SET subject = 'OLD' WHERE subject = '8'")
            database.new_revision(connection)
    assert right(gallery, usual, range(1, 16)) >= before - 0.15 > 0.5
    (warning,) = gallery.identify(usual(1)).warnings
    assert f"'{second}'" in warning and ("'8'" in warning or "'OLD'" in warning)


@pytest.mark.parametrize("people", [5, 30])
def test_the_stated_rate_counts_the_nearest_pair_once(people):
    rng, passed, stated = np.random.default_rng(0), [], []
    for _ in range(400):
        tail = Tail.of(
            np.sort(rng.standard_t(4, pairs := people * (people - 1) // 2)), pairs, people
        )
        passed.append(np.mean(rng.standard_t(4, (200, people)).min(1) < tail.scores[0]))
        stated.append(people * tail.bound(tail.scores[0]))
    assert np.mean(passed) == pytest.approx(2 / (people + 1), rel=0.15)
    assert np.mean(passed) <= 1.1 * np.mean(stated) <= 1.6 * np.mean(passed)


def test_the_estimate_is_right_for_an_exponential_tail():
    rng = np.random.default_rng(0)
    tails = [Tail.of(np.sort(-rng.exponential(size=190)), 190, 20) for _ in range(2000)]
    assert np.median([np.exp(tail.estimated(1e-3)) for tail in tails]) == pytest.approx(
        1e-3, rel=0.2
    )


def test_a_metric_that_adapts_gets_the_gallerys_true_labels(scratch_registry, tree, tmp_path):
    seen = []

    @gerfjax.register_metric("watching")
    class Watching:
        def fit(self, batches, key):
            return np.zeros(1)

        def embed(self, state, template):
            return template

        def adapt(self, state, gallery, subjects):
            seen.append(np.bincount(subjects).tolist())
            return state

    gallery = gerfjax.Gallery(
        tmp_path / "g.db", gerfjax.fit(tree, method="gei/watching", size="32x22")
    )
    gallery.enroll_walks((str(n), usual(n, name)) for n in range(5) for name in ("nm-01", "nm-02"))
    gallery.identify(usual(0, "nm-03"))
    gallery.verify("1", usual(0, "nm-03"))
    assert seen == [[2] * 4] * 5 + [[2] * 5]  # each stranger left out, then once for both queries


def test_the_command_line_gives_the_decision(enrolled, run, tree, tmp_path):
    gallery = enrolled((0, elsewhere(0)))
    support.write_frames(tmp_path / "probe", elsewhere(0, "nm-02").frames)
    for n in range(40, 60):
        support.write_frames(tmp_path / "others" / str(n), elsewhere(n).frames)

    def answer(*words):
        return json.loads(run(*words, f"--gallery={gallery.path}", "--json", "probe")[1])

    plain, closed, measured = (
        answer("identify", *flag) for flag in ([], ["--closed_set"], ["--cohort=others"])
    )
    assert [one["decision"] for one in (plain, closed, measured)] == ["undecided", "match", "match"]
    assert [one["subject"] for one in (plain, closed, measured)] == [None, "0", "0"]
    assert (
        plain["false_accept"] is closed["false_accept"] is None and measured["false_accept"] < 0.05
    )
    assert answer("verify", "--subject=0")["match"] is False
    assert answer("verify", "--subject=0", "--cohort=others")["match"] is True


def test_a_large_crowds_thinned_ranks_keep_its_threshold_and_understate_no_rate(model, monkeypatch):
    people = crowd.Crowd([*map(str, range(60))], model.embed([*map(usual, range(60))]))
    whole = crowd.measure(model, people).tail
    for name, value in (("EXACT_RANKS", 16), ("RANK_STEP", 1.2), ("MOST_DISTANCES", 60 * 30)):
        monkeypatch.setattr(crowd, name, value)
    thinned = crowd.measure(model, people).tail
    assert thinned.threshold(1e-3) == pytest.approx(whole.threshold(1e-3), abs=1e-5)
    assert thinned.threshold(1e-5) == pytest.approx(whole.threshold(1e-5), abs=1e-5)
    for score in np.quantile(whole.scores, [0.7, 0.85, 0.95]):
        assert whole.bound(score) <= thinned.bound(score + 1e-5) <= 1.3 * whole.bound(score)


def test_a_sample_of_a_large_crowds_outlines_still_tells_another_camera(enrolled, monkeypatch):
    monkeypatch.setattr(crowd, "MOST_OUTLINES", 12)
    gallery = enrolled(*((n, usual(n)) for n in range(40, 60)), (0, elsewhere(0)))
    assert right(gallery, usual, range(40, 60)) > 0.5
    assert not any(named(gallery, map(elsewhere, range(1, 12))))
