"""Losses that come when their calls end, from arms that go silent, time out and fill up."""

import heapq
import math
import random
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambandit import Decision, SwitchingBandit
from streambandit.core.feedback.queue import MOST_QUEUED

EXPIRES, UNREPORTED = object(), object()
seeds = pytest.mark.parametrize("seed", range(3))


def serve(service, arms, calls, seed=0, bandit=None, stored=lambda decision: decision):
    """The arms played. `service(rng, arm, t, in_flight)` gives a wait in calls, and a loss."""
    bandit, rng = bandit or SwitchingBandit(range(arms), seed=seed), random.Random(seed)
    ending, in_flight, played, order = [], [0] * arms, [], count()
    for t in range(calls):
        while ending and ending[0][0] <= t:
            *_, decision, loss = heapq.heappop(ending)
            in_flight[decision.arm] -= 1
            if loss is EXPIRES:
                bandit.expire(decision)
            elif loss is not UNREPORTED:
                bandit.learn(decision, loss)
        played.append(arm := (decision := stored(bandit.decide())).arm)
        wait, loss = service(rng, arm, t, in_flight[arm])
        heapq.heappush(ending, (t + wait, next(order), decision, loss))
        in_flight[arm] += 1
    return np.array(played)


def timed(seconds):
    """At 100 calls a second."""
    return 100 * seconds, seconds


def providers(rng, arm, t, in_flight, timeouts=0.02):
    seconds = [3, 1.5, 4, 2][arm] * rng.lognormvariate(0, 0.7)
    return timed(30.0 if rng.random() < timeouts else min(seconds, 30.0))


def quick_providers(rng, arm, t, in_flight):
    return timed([0.6, 0.3, 0.9][arm] * rng.lognormvariate(0, 0.4))


@seeds
def test_the_quickest_provider_leads_when_losses_come_on_completion(seed):
    assert np.mean(serve(providers, 4, 40_000, seed) == 1) > 0.9


@seeds
def test_slow_declines_do_not_hide_the_best_acquirer(seed):
    approvals = np.array([0.85, 0.8, 0.9])

    def acquirers(rng, arm, t, in_flight):
        return (20, 0.0) if rng.random() < approvals[arm] else (100, 1.0)

    assert approvals[serve(acquirers, 3, 60_000, seed)].mean() > 0.89


@seeds
def test_failures_that_only_expire_are_counted(seed):
    def service(rng, arm, t, in_flight):
        succeeds = rng.random() < [0.6, 0.9, 0.75][arm]
        return (rng.uniform(0, 20), 0.0) if succeeds else (200, EXPIRES)

    assert np.mean(serve(service, 3, 30_000, seed) == 1) > 0.9


@seeds
@pytest.mark.parametrize("end", [EXPIRES, UNREPORTED], ids=["expires", "never closed"])
def test_traffic_leaves_a_silent_leader_and_returns(end, seed):
    def service(rng, arm, t, in_flight):
        silent = arm == 1 and 5000 <= t < 10_000
        return (15_000, end) if silent else quick_providers(rng, arm, t, in_flight)

    on_best = serve(service, 3, 35_000, seed) == 1
    assert on_best[5200:10_000].mean() < 0.02
    assert on_best[11_000:].reshape(-1, 2000).mean(axis=1).min() > 0.9


@seeds
@pytest.mark.parametrize("expiry", [1, 300, 6000])
@pytest.mark.parametrize(("rate", "best"), [(0.1, 1), (0.001, 0)])
def test_a_quick_arm_is_left_over_frequent_expiries_only(rate, best, expiry, seed):
    def service(rng, arm, t, in_flight):
        if arm == 0 and rng.random() < rate:
            return expiry, EXPIRES
        wait, seconds = timed([0.1, 0.2][arm] * rng.lognormvariate(0, 0.2))
        return min(wait, expiry), 1000 * seconds

    assert np.mean(serve(service, 2, 40_000, seed)[10_000:] == best) > 0.9


@pytest.mark.parametrize(("declines", "best"), [(0.05, 1), (0.25, 0)])
def test_among_losses_of_0_and_1_an_expiry_is_about_a_1(declines, best):
    def service(rng, arm, t, in_flight):
        if arm == 0:
            return (200, EXPIRES) if rng.random() < 0.1 else (20, 0.0)
        return 20, float(rng.random() < declines)

    assert np.mean(serve(service, 2, 30_000)[10_000:] == best) > 0.85


@seeds
@pytest.mark.parametrize("prompt", [True, False], ids=["at once", "on completion"])
@pytest.mark.parametrize(("rates", "best"), [([0.01] * 3, 1), ([0.01, 0.06, 0.01], 0)])
def test_wild_losses_count_against_an_arm_that_has_plainly_more(rates, best, prompt, seed):
    def service(rng, arm, t, in_flight):
        usual = [0.06, 0.03, 0.1][arm] * rng.lognormvariate(0, 0.3)
        wait, loss = timed(10.0 if rng.random() < rates[arm] else usual)
        return 0 if prompt else wait, loss

    assert np.mean(serve(service, 3, 40_000, seed)[10_000:] == best) > 0.85


@seeds
@pytest.mark.parametrize("end", [EXPIRES, UNREPORTED, 30.0], ids=["expires", "never closed", "30"])
def test_no_arm_is_blamed_when_all_go_silent(end, seed):
    def service(rng, arm, t, in_flight):
        silent = 5000 <= t < 10_000
        return (10_000, end) if silent else quick_providers(rng, arm, t, in_flight)

    assert (serve(service, 3, 25_000, seed) == 1)[5000:].reshape(-1, 2500).mean(axis=1).min() > 0.8


@seeds
def test_the_best_arm_keeps_the_lead_when_all_slow_down(seed):
    def service(rng, arm, t, in_flight):
        return timed(quick_providers(rng, arm, t, in_flight)[1] * (5 if t > 5000 else 1))

    assert np.mean(serve(service, 3, 25_000, seed)[10_000:] == 1) > 0.85


@seeds
def test_an_arm_that_refuses_when_full_is_filled_and_no_more(seed):
    refusals = []

    def service(rng, arm, t, in_flight):
        refusals.append(arm == 1 and in_flight >= 20)
        return (1, 10.0) if refusals[-1] else quick_providers(rng, arm, t, in_flight)

    assert np.mean(serve(service, 3, 20_000, seed)[10_000:] == 1) > 0.5  # It can take 0.6.
    assert np.mean(refusals[2000:]) < 0.01


@seeds
def test_load_is_spread_over_queues_that_no_one_server_can_carry(seed):
    speeds, free_at, waits = [0.6, 0.4, 0.2, 0.1], [0.0] * 4, []

    def service(rng, arm, t, in_flight):
        free_at[arm] = max(free_at[arm], t) + rng.expovariate(speeds[arm])
        waits.append(free_at[arm] - t)
        return waits[-1], waits[-1]

    serve(service, 4, 20_000, seed)
    assert np.mean(waits[2000:]) < 6  # One server as fast as all four would give 3.3.


@seeds
@pytest.mark.parametrize("sample", [0.1, 0.5, 0.9])
def test_a_sample_of_the_losses_is_enough(sample, seed):
    def service(rng, arm, t, in_flight):
        wait, loss = quick_providers(rng, arm, t, in_flight)
        return wait, loss if rng.random() < sample else UNREPORTED

    assert np.mean(serve(service, 3, 30_000, seed)[5000:] == 1) > 0.9


@seeds
@pytest.mark.parametrize("digits", [99, 2])
def test_a_decision_may_be_rebuilt_from_its_arm_and_probability(digits, seed):
    def rebuilt(decision):
        return Decision(decision.arm, max(round(decision.probability, digits), 10**-digits))

    def service(rng, arm, t, in_flight):
        return quick_providers(rng, (arm + (t > 10_000)) % 3, t, in_flight)

    played = serve(service, 3, 25_000, seed, stored=rebuilt)
    assert np.mean(played[2000:10_000] == 1) > 0.9
    assert np.mean(played[15_000:] == 0) > 0.9


@seeds
@pytest.mark.parametrize("shuffled", [False, True])
def test_losses_may_come_in_daily_batches(shuffled, seed):
    def service(rng, arm, t, in_flight):
        failure = [0.3, 0.1, 0.4][arm] if t < 20_000 else [0.3, 0.5, 0.1][arm]
        return 2000 - t % 2000 - shuffled * rng.random(), float(rng.random() < failure)

    played = serve(service, 3, 50_000, seed)
    assert np.mean(played[4000:20_000] == 1) > 0.9
    assert np.mean(played[34_000:] == 2) > 0.9


@seeds
def test_a_wait_that_says_nothing_of_the_loss_misleads_nobody(seed):
    def service(rng, arm, t, in_flight):
        return rng.expovariate(1 / [5, 400, 30][arm]), rng.gauss([0.5, 0.3, 0.6][arm], 0.2)

    assert np.mean(serve(service, 3, 30_000, seed)[8000:] == 1) > 0.9


@seeds
@pytest.mark.parametrize("expiry", [500, 5000, MOST_QUEUED + 1000])
def test_conversions_are_learned_where_most_decisions_end_in_an_expiry(expiry, seed):
    def service(rng, arm, t, in_flight):
        converts = rng.random() < [0.04, 0.1, 0.02][arm]
        return (rng.expovariate(0.02), -1.0) if converts else (expiry, 0.0)

    assert np.mean(serve(service, 3, 3 * expiry + 30_000, seed)[-15_000:] == 1) > 0.85


def test_a_loss_counts_at_once_when_nothing_else_is_open():
    bandit = SwitchingBandit(range(2), seed=1)
    for _ in range(20):
        for decision in [bandit.decide() for _ in range(50)]:
            bandit.learn(decision, decision.arm + random.Random(decision.serial).random() / 10)
    for _ in range(20):
        bandit.learn(decision := bandit.decide(), 1.1 - decision.arm / 2)
    assert bandit.probabilities()[1] > 0.9


def test_memory_is_bounded_however_many_decisions_are_never_closed():
    bandit = SwitchingBandit(range(3), seed=1)
    bandit.predict_many(2 * MOST_QUEUED)
    size = bandit.state.nbytes
    bandit.predict_many(10 * MOST_QUEUED)
    assert bandit.state.nbytes == size < 1_400_000


steps = st.sampled_from(["decide"] * 4 + ["learn"] * 3 + ["expire", "again", "rebuilt", "arms"])


@settings(max_examples=60)
@given(st.lists(st.tuples(steps, st.integers(0, 99), st.floats(-1e308, 1e308)), max_size=150))
def test_any_order_of_calls_keeps_a_sound_state_that_restores_exactly(script):
    bandits = [SwitchingBandit(range(3), seed=1) for _ in range(2)]
    waiting = [(bandits[0].decide(), bandits[1].decide())[0]]
    for step, pick, loss in script:
        bandits[1] = SwitchingBandit.from_bytes(bandits[1].to_bytes())
        decision = waiting[pick % len(waiting)]
        for bandit in bandits:
            if step == "decide":
                made = bandit.decide()
            elif step == "arms":
                bandit.set_arms(random.Random(pick).sample(range(4), 1 + pick % 4))
            elif step == "expire":
                bandit.expire(decision)
            else:
                rebuilt = Decision(decision.arm, decision.probability)
                bandit.learn(rebuilt if step == "rebuilt" else decision, loss)
        if step == "decide":
            waiting.append(made)
        elif step not in ("again", "arms") and len(waiting) > 1:
            waiting.remove(decision)
        assert bandits[0].to_bytes() == bandits[1].to_bytes()
        assert math.isclose(sum(bandits[0].probabilities().values()), 1)
        assert (bandits[0].parts().feedback.in_flight >= 0).all()
