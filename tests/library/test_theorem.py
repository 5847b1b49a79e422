"""Theorem 1, on problems long enough that uniform play breaks the bound."""

import math

import numpy as np
import pytest

from streambandit import SwitchingBandit, priors, theory

ARMS = [0, 1, 2]
RING = {0: [1], 1: [2], 2: [0]}
ROUNDS = 30_000
STRATEGY = np.repeat([0, 1, 2], ROUNDS // 3)


def tuned(prior):
    rate = theory.best_learning_rate(ARMS, ROUNDS, switches=2, prior=prior)
    return rate, theory.regret_bound(theory.complexity(STRATEGY, ARMS, prior), 3, ROUNDS, rate)


@pytest.mark.parametrize(
    "prior",
    [
        priors.FixedShare(),
        priors.FixedShare(2 / ROUNDS),
        priors.SwitchCount(2),
        priors.MinDwell(5000, 2e-4, buckets=True),
        priors.Graph(RING, 1e-4),
    ],
    ids=repr,
)
def test_mean_regret_is_under_the_bound(prior):
    rate, bound = tuned(prior)
    means = np.where(np.arange(3) == STRATEGY[:, None], 0.3, 0.6)
    losses = (np.random.default_rng(1).random(means.shape) < means).astype(float)
    rounds = np.arange(ROUNDS)
    plays = (
        SwitchingBandit(ARMS, prior=prior, learning_rate=rate, seed=seed).play(losses).arms
        for seed in range(10)
    )
    best = losses[rounds, STRATEGY].sum()
    regret = np.mean([losses[rounds, arms].sum() for arms in plays]) - best
    assert regret < bound < losses.mean(axis=1).sum() - best


def test_the_bound_holds_against_an_adversary_that_reacts_to_past_play():
    rate, bound = tuned(priors.SwitchCount(2))

    def regret(choose, learn):
        total, recent = 0.0, [0.0] * 3
        for good in STRATEGY.tolist():
            # Whichever arm was played most of late is made worse.
            losses = [0.1 if arm == good else 0.6 for arm in ARMS]
            losses[recent.index(max(recent))] += 0.4
            arm = choose()
            learn(losses[arm])
            recent = [0.9 * share + (arm == other) for other, share in enumerate(recent)]
            total += losses[arm] - losses[good]
        return total

    def ours(seed):
        bandit = SwitchingBandit(ARMS, prior=priors.SwitchCount(2), learning_rate=rate, seed=seed)
        return regret(bandit.predict_one, lambda loss: bandit.learn_one({}, loss))

    uniform = iter(np.random.default_rng(1).integers(3, size=ROUNDS).tolist())
    assert np.mean([ours(seed) for seed in range(5)]) < bound < regret(uniform.__next__, float)


def test_the_best_rate_minimises_the_bound():
    rate, bound = tuned(prior := priors.FixedShare(1e-4))
    ln_w = theory.complexity(STRATEGY, ARMS, prior)
    assert bound == pytest.approx(math.sqrt(2 * 3 * ROUNDS * ln_w))
    assert all(theory.regret_bound(ln_w, 3, ROUNDS, rate * off) > bound for off in (0.9, 1.1))


def test_a_strategy_that_the_prior_rules_out_has_no_bound():
    assert theory.complexity([0, 2], ARMS, priors.Graph(RING, 0.1)) == math.inf
    with pytest.raises(ValueError, match="rules out 1 evenly spaced"):
        theory.best_learning_rate(3, 100, switches=1, prior=priors.Static())
