"""What the self-tuning update promises under real routing conditions."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambandit import Decision, SwitchingBandit, priors, theory

MEANS = [0.2, 0.5, 0.6]
SEEDS = range(8)
either_prior = pytest.mark.parametrize("prior", [None, priors.FixedShare(0.001)], ids=repr)


def noisy(means, rounds, seed=0):
    return means + np.random.default_rng(seed).normal(0, 0.1, (rounds, len(means)))


def coin_flips(means, rounds, seed=0):
    return (np.random.default_rng(seed).random((rounds, len(means))) < means).astype(float)


def trained(table, seed=0, **options):
    bandit = SwitchingBandit(range(table.shape[1]), seed=seed, **options)
    bandit.play(table)
    return bandit


def share(bandit, table, arm):
    return np.mean(bandit.play(table).arms == arm)


def rounds_until_it_leads(bandit, table, arm):
    """The first round from which the arm gets 40 of 50 decisions."""
    leads = np.convolve(bandit.play(table).arms == arm, np.ones(50), "valid") >= 40
    assert leads.any()
    return leads.argmax() + 50


@either_prior
@pytest.mark.parametrize(
    ("scale", "offset"), [(1000, 0), (1e-9, 0), (1e9, 0), (1, 1e9), (50, -100), (1e307, 0)]
)
def test_units_do_not_matter(prior, scale, offset):
    table = np.vstack([noisy(MEANS, 1500), noisy(MEANS[::-1], 1500)])
    plain = SwitchingBandit(range(3), prior=prior, seed=1).play(table).arms
    other = SwitchingBandit(range(3), prior=prior, seed=1).play(table * scale + offset).arms
    assert np.mean(plain == other) > 0.99
    assert np.mean(other[-1000:] == 2) > 0.95


@either_prior
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.floats(allow_infinity=False), max_size=60))
def test_no_finite_losses_do_lasting_harm(prior, losses):
    bandit = SwitchingBandit(range(3), prior=prior, seed=1)
    for loss in losses:
        decision = bandit.decide()
        bandit.expire(decision) if math.isnan(loss) else bandit.learn(decision, loss)
        assert np.isfinite(bandit.state).all()
        assert sum(bandit.probabilities().values()) == pytest.approx(1)
    bandit.play(noisy(MEANS, 20_000))
    assert share(bandit, noisy(MEANS, 2000), 0) > 0.9


@either_prior
def test_constant_losses_favour_no_arm_and_do_no_harm(prior):
    bandit = trained(np.full((100_000, 3), 7.0), prior=prior)
    assert min(bandit.probabilities().values()) > 0.25
    assert share(bandit, noisy(MEANS, 1000), 0) > 0.9


@either_prior
@pytest.mark.parametrize("outlier", [50.0, 1e12, 1e308, -1e308])
@pytest.mark.parametrize("at", [0, 1, 5, 500])
def test_a_wild_outlier_is_soon_forgotten(prior, outlier, at):
    table = noisy(MEANS, 3000)
    table[at] = outlier
    for seed in SEEDS:
        played = SwitchingBandit(range(3), prior=prior, seed=seed).play(table).arms
        assert np.mean(played[2000:] == 0) > 0.9


@either_prior
def test_an_outlier_moves_traffic_no_more_than_one_clearly_bad_loss(prior):
    kept = []
    for loss in (2.0, 250 * MEANS[0]):
        bandit = trained(noisy(MEANS, 3000), prior=prior)
        bandit.learn(Decision(0, bandit.probabilities()[0]), loss)
        kept.append((bandit.probabilities()[0], share(bandit, noisy(MEANS, 500), 0)))
    assert kept[1] == pytest.approx(kept[0], abs=1e-4)
    assert kept[1][1] > 0.95


@pytest.mark.parametrize("outlier", [250, -1e9])
def test_an_outlier_in_every_thousand_rounds_does_not_add_up(outlier):
    rng = np.random.default_rng(0)
    means = np.repeat(rng.uniform(0.2, 0.8, (20, 5)), 4000, axis=0)
    clean = means + rng.normal(0, 0.2, means.shape)

    def regret(table):
        played = SwitchingBandit(range(5), seed=1).play(table).arms
        return (means[np.arange(len(means)), played] - means.min(axis=1)).sum()

    assert regret(np.where(rng.random((len(means), 1)) < 0.001, outlier, clean)) < 2 * regret(clean)


def test_recurring_timeouts_count_at_their_real_size():
    rng = np.random.default_rng(0)
    table = rng.normal([50, 100], 5, (30_000, 2))
    table[rng.random(len(table)) < 0.03, 0] = 5000
    played = SwitchingBandit(range(2), seed=1).play(table).arms
    assert np.mean(played[10_000:] == 1) > 0.8


def test_a_change_of_scale_is_followed_both_ways():
    bandit = trained(noisy(MEANS, 20_000))
    for scale, means in ((1e6, MEANS[::-1]), (1e-6, MEANS)):
        bandit.play(scale * noisy(means, 20_000))
        assert share(bandit, scale * noisy(means, 2000), np.argmin(means)) > 0.9


@either_prior
@pytest.mark.parametrize("others_answer", [False, True])
def test_an_arm_that_only_expires_loses_its_traffic_and_can_return(prior, others_answer):
    bandit = SwitchingBandit(range(3), prior=prior, seed=1)
    for losses in noisy(MEANS, 5000):
        decision = bandit.decide()
        if decision.arm and others_answer:
            bandit.learn(decision, losses[decision.arm])
        else:
            bandit.expire(decision)
    assert bandit.probabilities()[0] < 0.1 or not others_answer
    assert rounds_until_it_leads(bandit, noisy(MEANS, 5000), 0) < 4000


@pytest.mark.parametrize("losses", [noisy, coin_flips])
def test_traffic_leaves_a_failed_leader_and_returns(losses):
    for seed in SEEDS:
        bandit = trained(losses(MEANS, 5000, seed), seed)
        assert share(bandit, losses([1.0, 0.5, 0.6], 1000, seed), 0) < 0.1
        assert rounds_until_it_leads(bandit, losses(MEANS, 5000, seed), 0) < 3000


def test_uptime_does_not_slow_the_reaction():
    """benchmarks/regret.py goes on to 10⁸ rounds. No memory of the update is longer than this."""
    calm, needed = coin_flips(MEANS, 100_000), []
    bandit = trained(calm)
    for stretches in (0, 50):
        for _ in range(stretches):
            bandit.play(calm)
        reactions = []
        for seed in range(40):
            bandit.play(coin_flips(MEANS, 2000, seed))
            failed, recovered = (SwitchingBandit.from_bytes(bandit.to_bytes()) for _ in range(2))
            leaving = rounds_until_it_leads(failed, coin_flips([0.9, 0.3, 0.9], 5000, seed), 1)
            finding = rounds_until_it_leads(recovered, coin_flips([0.2, 0.5, 0], 20_000, seed), 2)
            reactions.append((leaving, finding))
        needed.append(np.mean(reactions, axis=0))
    assert (needed[1] < 2 * needed[0]).all()
    assert (needed[1] < [300, 2000]).all()


def play_in_late_bursts(bandit, table, rng, burst=250):
    """Each loss comes 500 to 1,500 decisions late, in shuffled bursts."""
    decisions, due = [], np.arange(len(table)) // burst + rng.integers(2, 7, len(table))
    for now in range(len(table) // burst):
        decisions += [bandit.decide() for _ in range(burst)]
        for t in rng.permutation(np.flatnonzero(due == now)):
            bandit.learn(decisions[t], table[t, decisions[t].arm])
    return np.array([decision.arm for decision in decisions])


@pytest.mark.parametrize("losses", [noisy, coin_flips])
@pytest.mark.parametrize("seed", range(4))
def test_late_bursts_cause_no_oscillation(losses, seed):
    table = np.vstack([losses(MEANS, 20_000, seed), losses(MEANS[::-1], 30_000, seed)])
    bandit = SwitchingBandit(range(3), seed=seed)
    windows = play_in_late_bursts(bandit, table, np.random.default_rng(seed)).reshape(-1, 1000)
    assert np.mean(windows[5:20] == 0, axis=1).min() > 0.8
    assert np.mean(windows[30:] == 2, axis=1).min() > 0.8


def test_retries_go_down_the_ranking():
    bandit = trained(noisy([0.8, 0.2, 0.6, 0.4], 20_000))
    assert bandit.probabilities([0, 2, 3])[3] > 0.9
    assert bandit.probabilities([0, 2])[2] > 0.5


@either_prior
def test_a_new_arm_among_many_is_tried_at_once(prior):
    bandit = trained(noisy(np.linspace(0.3, 0.9, 100), 5000), prior=prior)
    bandit.add_arm(100)
    assert bandit.probabilities()[100] > 0.2


@pytest.mark.parametrize(
    ("prior", "arms", "spell"),
    [
        (priors.Graph({arm: [(arm + 1) % 20] for arm in range(20)}, 0.003), 20, 300),
        (priors.MinDwell(300, 0.1), 4, 305),
    ],
    ids=["graph", "dwell"],
)
def test_a_prior_that_is_right_beats_the_default_and_a_wrong_one_still_learns(prior, arms, spell):
    def regret(best, prior):
        means = 0.6 - 0.3 * (np.arange(arms) == best[:, None])
        table = np.random.default_rng(0).random(means.shape) < means
        return np.mean(SwitchingBandit(range(arms), prior=prior, seed=1).play(table).arms != best)

    expected = np.arange(20_000) // spell % arms
    assert regret(expected, prior) < 0.6 * regret(expected, None)
    # Spells 13 times too long, in the wrong order. Uniform play is wrong 1 - 1/arms of the time.
    assert regret(-(np.arange(20_000) // 4111) % arms, prior) < 0.8 * (1 - 1 / arms)


ROUNDS = np.arange(20_000)
ADVERSARIES = {
    "bait": np.c_[np.full(len(ROUNDS), 0.4), ROUNDS // 20 % 2],
    "sleeper": np.c_[np.full(len(ROUNDS), 0.1), ROUNDS < 10_000],
    "sawtooth": np.c_[np.full(len(ROUNDS), 0.45), 1 - ROUNDS % 60 / 59],
    "short windows": np.c_[np.full(len(ROUNDS), 0.5), ROUNDS % 1000 < 800],
}


@pytest.mark.parametrize("name", ADVERSARIES)
def test_tables_built_to_mislead_cost_no_more_than_in_exact_mode(name):
    table, rate = ADVERSARIES[name], theory.best_learning_rate(2, len(ROUNDS), switches=1)

    def cost(**options):
        plays = (SwitchingBandit(range(2), seed=seed, **options).play(table) for seed in SEEDS)
        return np.mean([table[ROUNDS, play.arms].sum() for play in plays])

    assert cost() <= cost(learning_rate=rate)
