"""One contract for every prior, built in, written by a user, or generated at random."""

import math
import random
from itertools import pairwise, product

import numpy as np
import pytest
from enumeration import hidden_paths, mixture, segments, stepwise
from hypothesis import given, settings
from hypothesis import strategies as st

from streambandit import SwitchingBandit, priors, theory

ARMS = ["a", "b", "c"]
GRAPH = {"a": ["b"], "b": ["a", "c"], "c": []}
RING = {"a": ["b"], "b": ["c"], "c": ["a"]}
HAZARD = [0.5, 0.0, 0.2, 0.1]
LONG_HAZARD = [0.3, 0.1, 0.5, 0.0, 0.2, 0.05]


class LastSwitchTime(priors.Prior):
    """The paper's Figure 1: the state is the round of the last switch, so classes keep growing."""

    start = 1

    def transitions(self, arm, state, arms, round):
        switch = 1 / (round - state + 2)
        return {(arm, state): 1 - switch, (priors.OTHERS, round + 1): switch}


class ComesBack(priors.Prior):
    """A strategy tends to return to its previous arm."""

    depends_on_round = False

    def transitions(self, arm, state, arms, round):
        if state in (None, arm):
            return {(arm, state): 0.7, (priors.OTHERS, arm): 0.3}
        return {(arm, state): 0.7, (priors.OTHERS, arm): 0.1, (state, arm): 0.2}


def comes_back(sequence):
    total, previous = 1 / 3, None
    for last, arm in pairwise(sequence):
        if arm == last:
            total *= 0.7
        else:
            total *= 0.15 if previous is None else 0.05 + 0.2 * (arm == previous)
            previous = last
    return total


def by_age(hazard):
    return lambda history: hazard[min(segments(history)[-1], len(hazard)) - 1]


def by_count(most):
    def switch(history):
        switches = len(segments(history)) - 1
        return 0 if switches == most else (switches + 0.5) / len(history)

    return switch


def in_buckets(arm, bucket, t):
    """LONG_HAZARD by buckets of ages 1, 2-3, 4-5 and 6 on."""
    switch, ageing = [(0.3, 1), (0.3, 1 / 2), (0.1, 1 / 2), (0.05, 0)][bucket]
    moves = {(other, 0): switch / 2 for other in ARMS if other != arm}
    moves[arm, bucket] = (1 - switch) * (1 - ageing)
    return moves | ({(arm, bucket + 1): (1 - switch) * ageing} if ageing else {})


CASES = {
    "static": (priors.Static(), stepwise(ARMS, lambda history: 0)),
    "fixed share": (priors.FixedShare(0.2), stepwise(ARMS, lambda history: 0.2)),
    "default": (priors.FixedShare(), stepwise(ARMS, lambda history: 0.5 / len(history))),
    "last switch": (priors.LastSwitch(HAZARD), stepwise(ARMS, by_age(HAZARD))),
    "min dwell": (priors.MinDwell(3, 0.4), stepwise(ARMS, by_age([0, 0, 0.4]))),
    "switch count": (priors.SwitchCount(2), stepwise(ARMS, by_count(2))),
    "many switches": (priors.SwitchCount(400), stepwise(ARMS, by_count(400))),
    "graph": (priors.Graph(GRAPH, 0.3), stepwise(ARMS, lambda history: 0.3, GRAPH)),
    "dwell on a graph": (priors.MinDwell(2, 0.3, GRAPH), stepwise(ARMS, by_age([0, 0.3]), GRAPH)),
    "buckets": (priors.LastSwitch(LONG_HAZARD, buckets=True), hidden_paths(ARMS, 0, in_buckets)),
    "own, by round": (LastSwitchTime(), stepwise(ARMS, lambda h: 1 / (segments(h)[-1] + 1))),
    "own, fixed": (ComesBack(), comes_back),
}
# Moving's own enumeration is with the tests of beams.
PRIORS = {name: prior for name, (prior, _) in CASES.items()} | {
    "moving": priors.Moving(),
    "moving on a ring": priors.Moving(ring=True),
}
every_case = pytest.mark.parametrize(("prior", "weight"), CASES.values(), ids=CASES)
every_prior = pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
both_updates = pytest.mark.parametrize("learning_rate", [None, 0.2], ids=["tuned", "exact"])


def assert_equals_enumeration(prior, weight, arms, rounds, seed, learning_rate=0.6):
    bandit = SwitchingBandit(arms, prior=prior, learning_rate=learning_rate, seed=seed)
    rng, history = random.Random(seed), []
    for _ in range(rounds):
        expected = mixture(arms, weight, learning_rate, history)
        assert bandit.predict_proba_one({}) == pytest.approx(expected, abs=1e-9)
        arm, loss = bandit.predict_one({}), rng.random()
        bandit.learn_one({}, loss)
        history.append((arm, expected[arm], loss))


def assert_restores_exactly(prior, arms, learning_rate):
    unbroken, resumed = (
        SwitchingBandit(arms, prior=prior, learning_rate=learning_rate, seed=3) for _ in range(2)
    )
    own = None if type(prior).__module__.startswith("streambandit.") else prior
    for t in range(40):
        if t % 7 == 0:
            resumed = SwitchingBandit.from_bytes(resumed.to_bytes(), prior=own)
        decision = unbroken.decide()
        assert resumed.decide() == decision
        for bandit in (unbroken, resumed):
            bandit.learn(decision, (t * 7 + arms.index(decision.arm)) % 10 / 10)
    assert resumed.to_bytes() == unbroken.to_bytes()


def assert_survives_a_one_sided_run(prior, arms, learning_rate, rounds):
    bandit = SwitchingBandit(arms, prior=prior, learning_rate=learning_rate, seed=1)
    bandit.play(np.tile([0.0] + [1.0] * (len(arms) - 1), (rounds, 1)))
    probabilities = list(bandit.probabilities().values())
    assert sum(probabilities) == pytest.approx(1)
    assert min(probabilities) > 0
    assert np.isfinite(bandit.state).all()
    return bandit


@every_case
def test_exact_update_equals_the_mixture_over_all_strategies(prior, weight):
    assert_equals_enumeration(prior, weight, ARMS, rounds=7, seed=1)


@every_case
def test_complexity_is_the_logarithm_of_the_prior_weight(prior, weight):
    for sequence in product(ARMS, repeat=4):
        complexity = theory.complexity(sequence, ARMS, prior)
        assert math.exp(-complexity) == pytest.approx(weight(sequence), abs=1e-12)


@every_prior
def test_the_weights_of_all_strategies_sum_to_one(prior):
    weights = [math.exp(-theory.complexity(s, ARMS, prior)) for s in product(ARMS, repeat=3)]
    assert sum(weights) == pytest.approx(1, abs=1e-12)


@every_prior
@both_updates
def test_a_restore_continues_exactly(prior, learning_rate):
    assert_restores_exactly(prior, ARMS, learning_rate)


@every_prior
@both_updates
def test_no_arm_dies_in_a_long_one_sided_run(prior, learning_rate):
    rounds = 150 if isinstance(prior, LastSwitchTime) else 30_000
    assert_survives_a_one_sided_run(prior, ARMS, learning_rate, rounds)


@pytest.mark.parametrize(
    "prior", [priors.Static(), priors.MinDwell(20, 0.01, RING), priors.SwitchCount(1)], ids=repr
)
@both_updates
def test_an_arm_that_lost_for_long_can_still_win(prior, learning_rate):
    bandit = assert_survives_a_one_sided_run(prior, ARMS, learning_rate, 300_000)
    assert np.mean(bandit.play(np.tile([1.0, 0.0, 1.0], (20_000, 1))).arms[-1000:] == 1) > 0.8


@every_prior
@both_updates
def test_arms_can_come_and_go_down_to_one(prior, learning_rate):
    bandit = SwitchingBandit(ARMS, prior=prior, learning_rate=learning_rate, seed=1)
    for arms in (["c", "a", "d", "b"], ["d", "c"], ["c"], ["e", "f"]):
        bandit.play(np.random.default_rng(1).random((10, len(bandit.arms))))
        bandit.set_arms(arms)
        bandit = SwitchingBandit.from_bytes(bandit.to_bytes(), prior=prior)
        probabilities = bandit.probabilities()
        assert list(probabilities) == arms
        assert sum(probabilities.values()) == pytest.approx(1)


@every_prior
@both_updates
@pytest.mark.parametrize("delay", [0, 5])
def test_replay_gives_the_decisions_of_single_calls(prior, learning_rate, delay):
    table = np.random.default_rng(2).random((40, 3))
    whole, single = (
        SwitchingBandit(ARMS, prior=prior, learning_rate=learning_rate, seed=1) for _ in range(2)
    )
    playback, decisions = whole.play(table, delay=delay, snapshots=4), []
    for t in range(len(table) + delay):
        if t < len(table):
            decisions.append(single.decide())
        if t >= delay:
            decision = decisions[t - delay]
            single.learn(decision, table[t - delay, ARMS.index(decision.arm)])
    assert [ARMS[arm] for arm in playback.arms] == [d.arm for d in decisions]
    assert playback.probabilities.tolist() == [d.probability for d in decisions]
    assert whole.to_bytes() == single.to_bytes()
    for t, snapshot in zip(playback.snapshot_rounds, playback.snapshots, strict=True):
        assert snapshot[playback.arms[t]] == pytest.approx(playback.probabilities[t])


def test_the_class_of_figure_1_holds_strategies_221_and_121():
    arms, eta = [1, 2], 0.5
    weight = stepwise(arms, lambda history: 1 / (segments(history)[-1] + 1))
    bandit = SwitchingBandit(arms, prior=LastSwitchTime(), learning_rate=eta, seed=4)
    played = []
    for loss in (0.3, 0.8):
        played.append((decision := bandit.decide(), loss))
        bandit.learn(decision, loss)

    def strategy_weight(s):
        pairs = zip(s, played, strict=False)
        estimate = sum(loss / d.probability for arm, (d, loss) in pairs if arm == d.arm)
        return weight(s) * math.exp(-eta * estimate)

    total = sum(map(strategy_weight, product(arms, repeat=3)))
    held = bandit.class_weights[0, bandit.model.states.index(3)]
    assert held == pytest.approx((strategy_weight((2, 2, 1)) + strategy_weight((1, 2, 1))) / total)
    assert len(bandit.model.classes) == 6


class Generated(priors.Prior):
    """A random sparse chain over (arm, state), which may change from round to round."""

    start = 0

    def __init__(self, arms, states, seed, depends_on_round):
        self.arms, self.states, self.seed = arms, states, seed
        self.depends_on_round = depends_on_round

    def transitions(self, arm, state, arms, round):
        rng = random.Random(f"{self.seed} {arm} {state} {round * self.depends_on_round}")
        targets = list(product(range(self.arms), range(self.states)))
        weights = {to: rng.random() + 0.01 for to in rng.sample(targets, rng.randint(1, 2))}
        return {to: weight / sum(weights.values()) for to, weight in weights.items()}


@settings(max_examples=25, deadline=None)
@given(st.integers(2, 3), st.integers(1, 3), st.integers(0, 10**6), st.booleans())
def test_generated_priors_keep_the_contract(count, states, seed, depends_on_round):
    prior, arms = Generated(count, states, seed, depends_on_round), list(range(count))
    weight = hidden_paths(arms, 0, lambda arm, state, t: prior.transitions(arm, state, arms, t))
    assert_equals_enumeration(prior, weight, arms, rounds=4, seed=seed)
    assert_restores_exactly(prior, arms, learning_rate=None)
    assert_survives_a_one_sided_run(prior, arms, 0.5, 60 if depends_on_round else 20_000)


@settings(max_examples=30, deadline=None)
@given(
    st.lists(st.sampled_from([0, 0.1, 0.5, 0.9, 1]), min_size=1, max_size=5),
    st.fixed_dictionaries({arm: st.lists(st.sampled_from(ARMS)) for arm in ARMS}),
    st.integers(0, 100),
)
def test_generated_hazards_on_generated_graphs_equal_enumeration(hazard, graph, seed):
    weight = stepwise(ARMS, by_age(hazard), graph)
    assert_equals_enumeration(priors.LastSwitch(hazard, graph), weight, ARMS, rounds=5, seed=seed)


def test_buckets_bound_the_state_of_a_very_long_memory():
    bandit = SwitchingBandit(ARMS, prior=priors.MinDwell(10**12, 0.01, buckets=True))
    assert len(bandit.to_bytes()) < 3000
    with pytest.raises(ValueError, match="buckets=True"):
        SwitchingBandit(ARMS, prior=priors.MinDwell(10**12, 0.01))
