"""Estimates from logs, checked against full tables in which the truth is known."""

import numpy as np
import pytest

from streambandit.evaluation import Log, compare, evaluate_bandit, evaluate_policy, warm_start
from streambandit.evaluation.estimates import estimate
from streambandit.learner import Learner

MEANS = np.repeat([[30.0, 60, 70], [80, 60, 20]], 2000, axis=0)
LATENCY = MEANS * np.random.default_rng(0).lognormal(0, 0.3, MEANS.shape)
CLICKS = (np.random.default_rng(0).random(MEANS.shape) < MEANS / 2000).astype(float)
ROUNDS = np.arange(len(MEANS))


def logged(table, shares, seed=0, **options):
    arms = np.random.default_rng(seed).choice(3, len(table), p=shares)
    columns = {"arm": arms, "probability": np.array(shares)[arms], "loss": table[ROUNDS, arms]}
    return Log.of(columns, **options)


def test_estimates_follow_their_formulas():
    log = Log.of({"arm": ["a", "b", "a"], "probability": [0.5, 0.5, 0.25], "loss": [1, 5, 4]})
    result = evaluate_policy(log, "a")
    assert result.inverse_propensity.value == pytest.approx((2 * 1 + 4 * 4) / 3)
    assert result.self_normalised.value == pytest.approx((2 * 1 + 4 * 4) / 6)
    assert result.effective_size == pytest.approx(36 / 20)
    assert "worth only 2 decisions" in result.doubt
    assert evaluate_policy(log, [1, 0, 1]) == result


@pytest.mark.parametrize("table", [LATENCY, CLICKS], ids=["latency", "clicks"])
@pytest.mark.parametrize("shares", [(0.8, 0.15, 0.05), None], ids=["skewed", "bandit"])
def test_intervals_hold_the_truth_nineteen_times_in_twenty(table, shares):
    hits, widths, truth = [], [], table[:, 2].mean()
    for seed in range(200):
        if shares is None:
            playback = Learner(range(3), min_share=0.05, seed=seed).play(table)
            arms, chances = playback.arms, playback.probabilities
        else:
            arms = np.random.default_rng(seed).choice(3, len(table), p=shares)
            chances = np.array(shares)[arms]
        result = estimate(table[ROUNDS, arms], (arms == 2) / chances)
        both = result.inverse_propensity, result.self_normalised
        hits.append([mean.low <= truth <= mean.high for mean in both])
        widths.append((both[1].value, both[1].high - both[1].low))
    assert np.mean(hits, axis=0).min() >= 0.92
    values, widths = np.transpose(widths)
    assert widths.mean() < 2 * (2 * 1.96 * values.std())


def test_an_arm_that_was_off_limits_for_half_the_log_is_doubted():
    arms = np.where(ROUNDS < 2000, ROUNDS % 2, 0)
    chances = np.where(ROUNDS < 2000, 0.5, 1.0)
    log = Log.of({"arm": arms, "probability": chances, "loss": LATENCY[ROUNDS, 2 * arms]})
    result = evaluate_policy(log, 1)
    assert "about 50%" in result.doubt
    assert result.self_normalised.low < LATENCY[:, 2].mean() < result.self_normalised.high


def test_wrong_probabilities_and_a_handful_of_clicks_are_doubted():
    assert "probabilities are off" in estimate(LATENCY[:, 0], np.full(len(ROUNDS), 2.0)).doubt
    assert "rare" in estimate((ROUNDS < 3) * 1.0, np.ones(len(ROUNDS))).doubt
    assert estimate((ROUNDS < 30) * 1.0, np.ones(len(ROUNDS))).doubt is None


def test_a_policy_that_the_log_never_played_has_no_estimate():
    result = evaluate_policy(logged(LATENCY, (0.5, 0.3, 0.2)), np.zeros(len(ROUNDS)))
    assert result.self_normalised is None
    assert "never" in result.doubt


@pytest.mark.parametrize("delay", [0, 300])
def test_the_bandits_estimate_is_near_what_it_loses_live(delay):
    live = compare(LATENCY, river=False, delay=delay)
    result = evaluate_bandit(logged(LATENCY, (0.5, 0.3, 0.2)), delay=delay)
    gain = live.uniform.mean - live["default"].mean
    assert result.self_normalised.value == pytest.approx(live["default"].mean, abs=0.2 * gain)


def test_each_key_has_a_bandit_of_its_own():
    keys, arms = ROUNDS % 2, np.random.default_rng(0).integers(2, size=len(ROUNDS))
    log = Log.of({"key": keys, "arm": arms, "probability": 0.5 + 0 * keys, "reward": keys == arms})
    assert evaluate_bandit(log).self_normalised.value > 0.9


def test_a_warm_start_begins_on_the_arm_that_was_best_at_the_end():
    learner = Learner([2, 0, 1])
    warm_start(learner, logged(-LATENCY, (0.5, 0.3, 0.2), higher_is_better=True))
    assert learner.probabilities()[2] > 0.9


@pytest.mark.parametrize(
    ("arms", "options", "cause"),
    [([0, 1], {}, "unknown arm '2'"), ([0, 1, 2], {"loss_range": (0, 150)}, "loss_range")],
)
def test_a_refused_warm_start_teaches_nothing(arms, options, cause):
    learner = Learner(arms, **options)
    with pytest.raises(ValueError, match=cause):
        warm_start(learner, logged(LATENCY, (0.5, 0.3, 0.2)))
    assert learner.rounds == 0


@pytest.mark.parametrize("probability", [0, 45, None])
def test_an_impossible_probability_is_refused_with_its_row(probability):
    with pytest.raises(ValueError, match="row 1, column 'probability'"):
        Log.of({"arm": ["a", "b"], "probability": [0.5, probability], "loss": [1, 2]})
