"""The default is Algorithm 1 with a class that follows its adviser, so Theorem 1 covers it."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from regret_stress import TABLES, WATCHERS, meet

from streambandit import SwitchingBandit, priors, theory
from streambandit.core import advisers
from streambandit.core.advice import NO_LEADER
from streambandit.core.jit import compiled
from streambandit.core.state import PerArm
from streambandit.core.weights.classes import advised_rates


def least_losses(table):
    """Of the best sequences with no switch, and with one at most."""
    before = np.vstack([np.zeros(table.shape[1]), table.cumsum(axis=0)])
    after = before[-1] - before
    return before[-1].min(), (before.min(axis=1) + after.min(axis=1)).min()


def assert_within_bound(paid, table, width=1):
    for switches, least in enumerate(least_losses(table)):
        bound = theory.default_regret_bound(table.shape[1], len(table), switches)
        assert paid.sum() - least < width * bound


@pytest.mark.parametrize("opponent", TABLES)
def test_no_table_breaks_the_bound(opponent):
    assert theory.default_regret_bound(2, 1_000_000, switches=1) < 0.04 * 1_000_000
    assert_within_bound(*meet(opponent, 1_000_000, seed=1))


@pytest.mark.parametrize("opponent", WATCHERS)
def test_an_opponent_that_reads_the_probabilities_gains_little(opponent):
    paid, table = meet(opponent, 300_000, seed=1)
    assert_within_bound(paid, table)
    assert paid.mean() - table.mean(axis=0).min() <= 0.05


@given(st.integers(1, 10**6), st.integers(0, 100))
def test_the_bound_tends_to_under_three_percent(arms, switches):
    assert 0.02 < theory.default_regret_bound(arms, 10**18, switches) / 10**18 < 0.03


class Contrary(advisers.Adviser):
    """Wrong on purpose: it advises an untried arm, or else the one whose last loss was highest."""

    name = "contrary"

    losses: PerArm

    @staticmethod
    def serves(prior):
        return True

    @compiled
    def refresh(self, advice):
        worst = 0
        for arm in range(self.arms):
            advice.weights[arm] = 0.0
            if self.losses[arm] == 0.0 or (
                self.losses[worst] and self.losses[arm] > self.losses[worst]
            ):
                worst = arm
        advice.weights[worst] = advice.total = 1.0
        advice.leader = NO_LEADER

    @compiled
    def learn(self, outcome, advice, program):
        self.losses[outcome.arm] = outcome.loss
        self.refresh(advice)


@pytest.mark.parametrize(
    ("width", "offset", "loss_range"), [(1, 0, (0, 1)), (1, 0, None), (300, -1e4, None)]
)
def test_an_adviser_that_is_wrong_on_purpose_is_overruled(monkeypatch, width, offset, loss_range):
    monkeypatch.setattr(advisers, "ADVISERS", [Contrary])
    means = np.repeat([[0.2, 0.5, 0.8], [0.8, 0.5, 0.2]], 250_000, axis=0)
    table = offset + width * (means + np.random.default_rng(1).uniform(-0.2, 0.2, means.shape))
    bandit = SwitchingBandit(range(3), loss_range=loss_range, seed=1)
    bandit = SwitchingBandit.from_bytes(bandit.to_bytes())
    paid = table[np.arange(len(table)), bandit.play(table).arms]
    assert paid[:500].mean() > offset + 0.55 * width  # At first it is followed.
    assert_within_bound(paid, table, width)
    assert bandit.class_weights[:, 1].sum() < 0.1


@pytest.mark.parametrize("prior", [priors.FixedShare(0.5), priors.Moving()], ids=repr)
def test_a_wrong_prior_keeps_the_bound_too(prior):
    means = np.tile([0.7, 0.4, 0.7, 0.7], (300_000, 1))
    table = (np.random.default_rng(1).random(means.shape) < means).astype(float)
    played = SwitchingBandit(range(4), prior=prior, seed=1).play(table).arms
    assert_within_bound(table[np.arange(len(table)), played], table)


@settings(max_examples=10)
@given(
    st.integers(1, 4), st.sampled_from([None, priors.Static(), priors.Moving()]), st.integers(0, 99)
)
def test_the_class_weights_are_those_of_the_manual(arms, prior, seed):
    bandit = SwitchingBandit(range(arms), prior=prior, loss_range=(0, 1), seed=seed)
    rate, to_arm, to_follow = advised_rates(arms)
    gifts, baseline = np.array([to_arm] * arms + [to_follow]), 0.0
    weights = gifts / gifts.sum()
    for loss in np.random.default_rng(seed).random(400).tolist():
        own, following = bandit.class_weights.T
        assert [*own, following.sum()] == pytest.approx(weights, rel=1e-9)
        arm, probability = (decision := bandit.decide()).arm, decision.probability
        assert probability == pytest.approx(own[arm] + following[arm])
        bandit.learn(decision, loss)
        played = np.array([*(np.arange(arms) == arm), following[arm] / following.sum()])
        baselines = np.where(weights >= rate * baseline, baseline, 0)
        weights = weights * np.exp(-rate * (baselines + (loss - baselines) * played / probability))
        weights = (1 - gifts.sum()) * weights / weights.sum() + gifts
        baseline += rate * (loss - baseline)


@pytest.mark.parametrize("options", [{}, {"prior": priors.SwitchCount(2), "learning_rate": 0.1}])
def test_class_weights_are_a_read_only_copy_whose_rows_sum_to_the_probabilities(options):
    bandit = SwitchingBandit(range(4), seed=1, **options)
    bandit.play(np.random.default_rng(1).random((50, 4)))
    weights = bandit.class_weights
    assert weights.shape == (4, 3 if options else 2)
    assert weights.sum(axis=1) == pytest.approx(list(bandit.probabilities().values()))
    with pytest.raises(ValueError, match="read-only"):
        weights[0] = math.nan
    assert not np.shares_memory(weights, bandit.state)


@pytest.mark.parametrize("min_share", [0, 0.2])
def test_an_arm_that_was_ineligible_for_long_does_not_take_over(min_share):
    bandit = SwitchingBandit(range(3), min_share=min_share, seed=1)
    table = np.random.default_rng(1).normal([0.5, 0.6, 0.9], 0.1, (60_000, 3))
    bandit.play(table[:1000])
    for row in table.tolist():
        bandit.learn(decision := bandit.decide([0, 1]), row[decision.arm])
    assert bandit.class_weights[:, 0].sum() < 0.02
    assert np.mean(bandit.play(table[:500]).arms == 2) < min_share + 0.05
