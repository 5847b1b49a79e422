"""The estimator's promises, many of them from what users of other libraries ran into."""

import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambandit import Decision, SwitchingBandit, priors

ARMS = ["a", "b", "c"]
MEANS = {"a": 0.2, "b": 0.5, "c": 0.8, "d": 0.0}


def run(bandit, rounds, means=MEANS, eligible=lambda t: None):
    rng, decisions = random.Random(0), []
    for t in range(rounds):
        decisions.append(decision := bandit.decide(eligible(t)))
        bandit.learn(decision, means[decision.arm] + rng.gauss(0, 0.1))
    return decisions


def trained(**options):
    bandit = SwitchingBandit(ARMS, seed=1, **options)
    run(bandit, 1000)
    return bandit


@pytest.mark.parametrize("loss", [math.nan, math.inf, -math.inf, None, "0.5", [0.5], 10**400, 1j])
def test_a_loss_that_is_no_finite_number_is_refused_and_changes_nothing(loss):
    bandit = trained()
    bandit.predict_one({})
    before = bandit.to_bytes()
    for refused in (
        lambda: bandit.learn_one({}, loss),
        lambda: bandit.learn(Decision("a", 0.5), loss),
    ):
        with pytest.raises((ValueError, TypeError), match="not a finite number"):
            refused()
    assert bandit.to_bytes() == before


@pytest.mark.parametrize("loss", [1, True, np.float32(1), np.int8(1), np.float64(1)])
def test_any_kind_of_number_is_a_loss(loss):
    bandit, reference = trained(), trained()
    bandit.learn(bandit.decide(), loss)
    reference.learn(reference.decide(), 1.0)
    assert bandit.to_bytes() == reference.to_bytes()


def test_a_loss_out_of_range_names_the_way_out():
    bandit = SwitchingBandit(ARMS, learning_rate=0.1)
    with pytest.raises(
        ValueError, match=r"250 is outside loss_range \(0, 1\); widen loss_range or"
    ):
        bandit.learn(bandit.decide(), 250)


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        ([], {}, "at least one"),
        ("abc", {}, "list of names"),
        (["a", "a"], {}, "'a' is listed twice"),
        ([1.5], {}, "neither a string nor an integer"),
        (ARMS, {"min_share": 0.4}, "the most is 0.333"),
        (ARMS, {"learning_rate": 0}, "above 0"),
        (ARMS, {"loss_range": (1, 1)}, "lowest, highest"),
        (ARMS, {"prior": priors.Static}, "instance"),
        (ARMS, {"seed": "x"}, "integer"),
    ],
)
def test_bad_arguments_are_named(arms, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SwitchingBandit(arms, **options)


@pytest.mark.parametrize("predictions", [0, 2])
def test_a_loss_is_never_credited_to_a_guessed_arm(predictions):
    bandit = SwitchingBandit(ARMS, seed=1)
    for _ in range(predictions):
        bandit.predict_one({})
    with pytest.raises(ValueError, match=r"arm=.*decide"):
        bandit.learn_one({}, 1.0)
    with pytest.raises(ValueError, match="unknown arm 'z'"):
        bandit.learn_one({}, 1.0, arm="z")
    bandit.learn_one({}, 1.0, arm="b")
    bandit.predict_one({})
    bandit.learn_one({}, 1.0)
    assert bandit.rounds == 2


@pytest.mark.parametrize("probability", [0, -0.1, 1.1, math.nan])
def test_an_impossible_probability_is_refused(probability):
    with pytest.raises(ValueError, match="probability"):
        SwitchingBandit(ARMS).learn(Decision("a", probability), 1.0)


def test_late_shuffled_losses_use_the_probability_with_which_they_were_played():
    bandit = SwitchingBandit(ARMS, prior=priors.Static(), learning_rate=0.002, seed=1)
    waiting, estimates = [], Counter()
    for _ in range(500):
        waiting.append(bandit.decide())
        bandit.learn(now := bandit.decide(), MEANS[now.arm])
        estimates[now.arm] += MEANS[now.arm] / now.probability
    random.Random(1).shuffle(waiting)
    for late in waiting:
        bandit.learn(late, MEANS[late.arm])
        estimates[late.arm] += MEANS[late.arm] / late.probability
    weights = {arm: math.exp(-0.002 * estimates[arm]) for arm in ARMS}
    expected = {arm: weight / sum(weights.values()) for arm, weight in weights.items()}
    assert bandit.probabilities() == pytest.approx(expected, abs=1e-9)


def test_an_ineligible_leader_is_never_chosen_and_keeps_its_standing():
    decisions = run(trained(), 4000, eligible=lambda t: ["b", "c"] if t % 2 else None)
    assert all(decision.arm != "a" for decision in decisions[1::2])
    assert np.mean([decision.arm == "a" for decision in decisions[::2]]) > 0.9
    assert np.mean([decision.arm == "b" for decision in decisions[1::2]]) > 0.8


def test_arms_change_without_losing_what_is_known():
    bandit = trained()
    late = bandit.decide(["c"])
    bandit.remove_arm("c")
    bandit.set_arms(["b", "a"])
    assert bandit.probabilities()["a"] > 0.9
    before = bandit.to_bytes()
    bandit.learn(late, 5.0)
    assert bandit.to_bytes() == before
    bandit.add_arm("d")
    assert bandit.probabilities()["a"] > bandit.probabilities()["b"]
    arms = [decision.arm for decision in run(bandit, 600)]
    assert "d" in arms[:50]
    assert arms[-100:].count("d") > 80


def test_an_open_prediction_follows_its_arm_through_a_change():
    bandit, reference = trained(), trained()
    arm, decision = bandit.predict_one({}), reference.decide()
    for each in (bandit, reference):
        each.set_arms(["d", "c", "b", "a"])
    bandit.learn_one({}, 0.9)
    reference.learn(decision, 0.9)
    assert (arm, bandit.probabilities()) == (decision.arm, reference.probabilities())


def test_reading_probabilities_changes_nothing():
    bandit = trained()
    before = bandit.to_bytes()
    for _ in range(1000):
        bandit.predict_proba_one({})
    assert bandit.to_bytes() == before


def test_the_floor_holds_and_logged_probabilities_include_it():
    decisions = run(trained(min_share=0.1), 5000)
    assert min(decision.probability for decision in decisions) >= 0.1
    assert min(Counter(decision.arm for decision in decisions).values()) > 440


@settings(max_examples=15, deadline=None)
@given(
    st.sampled_from([2, 5, 64, 65, 200]), st.sampled_from([0, 0.5, 1]), st.booleans(), st.randoms()
)
def test_the_reported_probability_is_the_one_used(count, floor, restrict, rng):
    bandit = SwitchingBandit(range(count), min_share=floor / count, seed=rng.randrange(99))
    bandit.play(np.random.default_rng(count).random((30, count)) + np.arange(count) / count)
    eligible = rng.sample(range(count), rng.randint(1, count)) if restrict else None
    drawn, expected = Counter(), Counter()
    for _ in range(3000):
        stated, decision = bandit.probabilities(eligible), bandit.decide(eligible)
        assert math.isclose(decision.probability, stated[decision.arm])
        drawn[decision.arm] += 1
        expected.update(stated)
    for arm, mean in expected.items():
        assert abs(drawn[arm] - mean) <= 5 * math.sqrt(mean) + 3


def test_eight_threads_lose_no_outcome():
    bandit = SwitchingBandit(ARMS, seed=1)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: run(bandit, 5000), range(8)))
    assert bandit.rounds == 40_000


def test_a_batch_is_its_decisions_followed_by_its_losses():
    batched, single = trained(), trained()
    for _ in range(3):
        arms, decisions = batched.predict_many([{}] * 50), [single.decide() for _ in range(50)]
        assert list(arms) == [decision.arm for decision in decisions]
        batched = SwitchingBandit.from_bytes(batched.to_bytes())
        with pytest.raises(ValueError, match="50 decisions need as many losses"):
            batched.learn_many(None, [1.0])
        batched.learn_many(None, [1 - MEANS[arm] for arm in arms])
        for decision in decisions:
            single.learn(decision, 1 - MEANS[decision.arm])
    assert batched.to_bytes() == single.to_bytes()


def test_a_data_frame_gets_a_series_with_its_index():
    bandit, frame = SwitchingBandit(["a", 7], seed=1), pd.DataFrame({"x": range(20)})[5:]
    arms = bandit.predict_many(frame)
    assert (list(arms.index), set(arms)) == (list(frame.index), {"a", 7})
    bandit.learn_many(frame, arms.map({"a": 1, 7: 0}))
    assert bandit.probabilities()[7] > 0.5


def test_an_expiry_counts_against_its_arm():
    bandit = trained()
    for _ in range(300):
        decision = bandit.decide()
        if decision.arm == "a":
            bandit.expire(decision)
        else:
            bandit.learn(decision, MEANS[decision.arm])
    assert bandit.probabilities()["a"] < 0.2
