"""`Moving`: its weights are those of its docstring, and its self-tuning update follows a target."""

import math
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambandit import SwitchingBandit, theory
from streambandit.priors import Moving

GEARS = range(-7, 8)
line_and_ring = pytest.mark.parametrize("ring", [False, True], ids=["line", "ring"])


def pace(gear):
    return (abs(gear) / 7) ** 2.3


def first_weights(arms):
    gears = np.array([1 / (1 + 3 * pace(gear)) for gear in GEARS])
    return np.repeat(gears / gears.sum() / arms, arms)


def landings(arms, ring, gear, place):
    if ring or 0 <= place < arms:
        return [(gear, place % arms, 1)]
    end, other = (0, arms - 1) if place < 0 else (arms - 1, 0)
    return [(gear, end, 0.1), (-gear, end, 0.55), (gear, other, 0.35)]


def dense_matrix(arms, ring):
    """The docstring of `Moving`, class by class: from the row's class to the column's."""
    first = first_weights(arms)
    change, move = np.zeros((2, len(first), len(first)))

    def at(gear, arm):
        return (min(max(gear, -7), 7) + 7) * arms + arm

    for gear, arm in product(GEARS, range(arms)):
        here, u = at(gear, arm), pace(gear)
        one_step = 0.0025 + 0.2 * u
        change[here, arm::arms] += 0.001 * first[::arms] * arms
        change[here, at(gear - 1, arm)] += one_step
        change[here, at(gear + 1, arm)] += one_step
        change[here, here] += 1 - 0.001 - 2 * one_step

        restart = 0.0002 + 0.0004 * u
        move[here] += restart * first
        v = math.copysign(0.7 * u * math.sqrt(arms), gear)
        k, f = round(v), v - round(v)
        s = abs(f) + (0.004 + 0.1 * u) * (1 - abs(f))
        for by, weight in [(k - 1, (s - f) / 2), (k, 1 - s), (k + 1, (s + f) / 2)]:
            for new_gear, new_arm, part in landings(arms, ring, gear, arm + by):
                move[here, at(new_gear, new_arm)] += (1 - restart) * weight * part
    return change @ move


@line_and_ring
@pytest.mark.parametrize("arms", [1, 2, 3, 4, 9, 25, 70])
def test_exact_update_equals_the_dense_matrix_of_the_docstring(arms, ring):
    matrix, weights = dense_matrix(arms, ring), first_weights(arms)
    assert matrix.min() >= 0
    assert matrix.sum(axis=1) == pytest.approx(1, abs=1e-12)
    bandit = SwitchingBandit(range(arms), prior=Moving(ring), learning_rate=0.3, seed=arms)
    for loss in np.random.default_rng(arms).random(30):
        assert np.allclose(bandit.class_weights.T.ravel(), weights, rtol=1e-9, atol=0)
        decision, chances = bandit.decide(), weights.reshape(-1, arms).sum(axis=0)
        assert decision.probability == pytest.approx(chances[decision.arm], abs=1e-9)
        bandit.learn(decision, loss)
        weights[decision.arm :: arms] *= math.exp(-0.3 * loss / chances[decision.arm])
        weights = weights @ matrix / weights.sum()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 12), st.booleans(), st.lists(st.integers(0, 99), min_size=1, max_size=8))
def test_complexity_sums_the_dense_matrix_over_all_gears(arms, ring, places):
    sequence = [place % arms for place in places]
    matrix, weights = dense_matrix(arms, ring), first_weights(arms)
    for arm in sequence:
        weights = (weights * (np.arange(len(weights)) % arms == arm)) @ matrix
    complexity = theory.complexity(sequence, range(arms), Moving(ring))
    assert complexity == pytest.approx(-math.log(weights.sum()), abs=1e-9)


def lobe(arms, width, speed, rounds=3000, ring=True):
    """Mean losses from 0.2 on the target to 0.8 far from it. On a line the target turns back."""
    place = arms / 3 + speed * np.arange(rounds)[:, None]
    if ring:
        distance = (np.arange(arms) - place + arms / 2) % arms - arms / 2
    else:
        distance = np.arange(arms) - np.abs(place % (2 * arms - 2) - arms + 1)
    return 0.8 - 0.6 * np.exp(-((distance / width) ** 2) / 2)


def noisy(means):
    return means + np.random.default_rng(0).normal(0, 0.05, means.shape)


def share_of_uniform_regret(bandit, means, losses=None, delay=0):
    played = bandit.play(noisy(means) if losses is None else losses, delay=delay).arms
    gaps = means - means.min(axis=1, keepdims=True)
    return gaps[np.arange(len(gaps)), played].mean() / gaps.mean()


def tracker(arms, ring=True, seed=1):
    return SwitchingBandit(range(arms), prior=Moving(ring), seed=seed)


@line_and_ring
@pytest.mark.parametrize(
    ("arms", "width", "speed"),
    [(8, 0.8, 0.02), (32, 1.5, 0), (32, 1.5, -0.3), (64, 12, 0.5), (64, 3, 2), (256, 8, -4)],
)
def test_one_set_of_constants_follows_any_speed(arms, width, speed, ring):
    assert share_of_uniform_regret(tracker(arms, ring), lobe(arms, width, speed, ring=ring)) < 0.35


def test_follows_by_coin_flips_alone():
    means = lobe(32, 2, 0.02, rounds=8000)
    flips = np.random.default_rng(0).random(means.shape) < means
    assert share_of_uniform_regret(tracker(32), means, flips) < 0.3


def test_follows_with_late_losses():
    assert share_of_uniform_regret(tracker(32), lobe(32, 2, 0.03), delay=10) < 0.25


def test_leaves_a_fading_target_for_one_that_enters_at_the_other_end():
    means = lobe(32, 1.2, 0.01, rounds=20_000)
    assert share_of_uniform_regret(tracker(32, ring=False), means) < 0.1


@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e3, -5e4), (1e300, 1e301)])
def test_units_and_offsets_do_not_change_the_decisions(unit, offset):
    losses = noisy(lobe(32, 2, 0.2, rounds=150))
    played = tracker(32).play(losses).arms
    assert tracker(32).play(losses * unit + offset).arms.tolist() == played.tolist()


LARGEST = sys.float_info.max
PASTS = {
    "constant": np.full((50_000, 32), 0.8),
    "tracking, then constant": np.r_[noisy(lobe(32, 2, 0.1)), np.zeros((120_000, 32))],
    "a wild start": np.repeat([[LARGEST], [-LARGEST]], 32, axis=1),
    "a wild burst": np.r_[noisy(lobe(32, 2, 0.1)), np.full((20, 32), -LARGEST)],
    "far larger units": noisy(lobe(32, 2, 0.1)) * 1e9,
    "larger units": noisy(lobe(32, 2, 0.1)) * 50,
    "far smaller units": noisy(lobe(32, 2, 0.1)) * 1e-9,
    "another offset": noisy(lobe(32, 2, 0.1)) - 1e6,
    "noise alone": noisy(np.full((50_000, 32), 0.5)),
}


@pytest.mark.parametrize("past", PASTS)
def test_no_past_does_lasting_harm(past):
    bandit, means = tracker(32), lobe(32, 2, -0.1, rounds=2000)
    bandit.play(PASTS[past])
    bandit.play(noisy(means[:500]))
    assert share_of_uniform_regret(bandit, means[500:]) < 0.2


@pytest.mark.parametrize(("wild", "rate"), [(1e300, 0.1), (-1e300, 0.02), (-5, 0.02)])
def test_follows_among_wild_losses(wild, rate):
    means = lobe(32, 2, 0.1, rounds=6000)
    spoiled = np.random.default_rng(1).random((len(means), 1)) < rate
    assert share_of_uniform_regret(tracker(32), means, np.where(spoiled, wild, noisy(means))) < 0.3


@pytest.mark.parametrize("noise", [0, 0.1])
def test_finds_the_only_arms_that_answer(noise):
    bandit, answered = tracker(32), []
    for loss in np.random.default_rng(0).normal(1, noise, 2000):
        decision = bandit.decide()
        answered.append(19 <= decision.arm <= 21)
        if answered[-1]:
            bandit.learn(decision, loss)
        else:
            bandit.expire(decision)
    assert np.mean(answered[200:]) > 0.8


def test_failures_that_strike_anywhere_do_not_shake_off_the_target():
    bandit, means, paid = tracker(32), lobe(32, 2, 0.1), []
    for t, row in enumerate(noisy(means)):
        decision = bandit.decide()
        paid.append(means[t, decision.arm])
        bandit.expire(decision) if t % 7 == 3 else bandit.learn(decision, row[decision.arm])
    assert np.mean(paid) < 0.28


def test_keeps_the_target_when_arms_are_added():
    bandit = tracker(16, ring=False)
    bandit.play(noisy(lobe(16, 1, 0, ring=False)))
    bandit.set_arms(range(24))
    means = np.pad(lobe(16, 1, 0, rounds=100, ring=False), [(0, 0), (0, 8)], constant_values=0.8)
    assert share_of_uniform_regret(bandit, means) < 0.2


any_loss = st.none() | st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(1, 20), st.booleans(), st.lists(st.tuples(any_loss, st.integers(1, 40))))
def test_any_losses_leave_a_finite_state_and_every_arm_alive(arms, ring, runs):
    bandit = tracker(arms, ring)
    for loss, repeats in runs:
        for _ in range(repeats):
            decision = bandit.decide()
            bandit.expire(decision) if loss is None else bandit.learn(decision, loss)
        probabilities = list(bandit.probabilities().values())
        assert np.isfinite(bandit.state).all()
        assert min(probabilities) > 0
        assert sum(probabilities) == pytest.approx(1)
