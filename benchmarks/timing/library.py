"""The library's calls beside River's EpsilonGreedy, and the priors beside plain NumPy."""

import math
from statistics import median
from time import perf_counter

import numpy as np
from river import bandit

from streambandit import SwitchingBandit, SwitchingPolicy, priors

from . import faster

REPEATS = 9
BATCH = 1000


def problem(rounds, arms):
    """Noisy losses in [0, 1] whose best arm changes four times."""
    rng = np.random.default_rng(arms)
    means = np.repeat(rng.uniform(0.1, 0.7, (5, arms)), -(-rounds // 5), axis=0)[:rounds]
    return means + 0.3 * rng.random((rounds, arms))


def side_by_side(*timed):
    """The median cost of each (loop, table), taken in turns so that all meet the same noise."""
    return [
        median(costs)
        for costs in zip(*([f(t) for f, t in timed] for _ in range(REPEATS)), strict=True)
    ]


def per_round(prepare):
    """Time the loop that `prepare(arms)` returns, on rows that are quick to index."""

    def cost(table):
        loop, rows = prepare(list(range(table.shape[1]))), [memoryview(row) for row in table]
        started = perf_counter()
        loop(rows)
        return (perf_counter() - started) / len(rows)

    return cost


def pulling(make):
    def prepare(arms):
        policy = make()
        for arm in arms:  # River makes each arm's statistic on first use.
            policy.update(arm, 0.0)

        def loop(rows):
            for row in rows:
                arm = policy.pull(arms)
                policy.update(arm, -row[arm])

        return loop

    return per_round(prepare)


epsilon_greedy = pulling(lambda: bandit.EpsilonGreedy(0.1, seed=1))


def predicting(prior=None):
    def prepare(arms):
        model, x = SwitchingBandit(arms, prior=prior, seed=1), {}

        def loop(rows):
            for row in rows:
                model.learn_one(x, row[model.predict_one(x)])

        return loop

    return per_round(prepare)


@per_round
def deciding(arms):
    model = SwitchingBandit(arms, seed=1)

    def loop(rows):
        for row in rows:
            decision = model.decide()
            model.learn(decision, row[decision.arm])

    return loop


def in_batches(table):
    model, rows = SwitchingBandit(range(table.shape[1]), seed=1), np.arange(BATCH)
    started = perf_counter()
    for batch in table.reshape(-1, BATCH, table.shape[1]):
        model.learn_many(batch, batch[rows, model.predict_many(batch)])
    return (perf_counter() - started) / len(table)


def replaying(table):
    started = perf_counter()
    SwitchingBandit(range(table.shape[1]), seed=1).play(table)
    return (perf_counter() - started) / len(table)


def calls():
    for arms, target in {2: 2, 10: 3, 100: 10, 1000: 50, 10_000: 100}.items():
        table = problem(max(2000, min(20_000, 2_000_000 // arms)), arms)
        # The peer's cost does not change from round to round, so fewer rounds measure it.
        costs = side_by_side((predicting(), table), (epsilon_greedy, table[: 500_000 // arms]))
        yield faster(f"`predict_one` + `learn_one`, {arms:,} arms", *costs, target)
    table = problem(50_000, 10)
    for what, ours, target in [
        ("`decide` + `learn`", deciding, 2),
        ("`SwitchingPolicy`", pulling(lambda: SwitchingPolicy(seed=1)), 1),
        (f"`predict_many` + `learn_many`, batches of {BATCH:,}", in_batches, 30),
        ("Replay (`play`)", replaying, 30),
    ]:
        costs = side_by_side((ours, table), (epsilon_greedy, table))
        yield faster(f"{what}, 10 arms", *costs, target)


def in_numpy(rows, move):
    """Algorithm 1 in plain NumPy, where `move(weights, t)` is Eq. 22."""

    def prepare(arms):
        def loop(losses):
            rng, weights = np.random.default_rng(1), np.zeros((rows, len(arms)))
            weights[0] = 1 / len(arms)
            for t, row in enumerate(losses, 1):
                shares = weights.sum(axis=0)
                arm = min(shares.cumsum().searchsorted(rng.random()), len(arms) - 1)
                weights[:, arm] *= math.exp(-0.02 * row[arm] / shares[arm])
                weights = move(weights, t)
                weights /= weights.sum()

        return loop

    return per_round(prepare)


def to_others(leaving):
    return (leaving.sum(axis=-1, keepdims=True) - leaving) / (leaving.shape[-1] - 1)


def by_age(hazard):
    hazard = np.array(hazard)
    staying = (1 - hazard)[:, None]

    def move(weights, t):
        kept, moved = weights * staying, np.empty_like(weights)
        moved[0], moved[1:] = to_others(hazard @ weights), kept[:-1]
        moved[-1] += kept[-1]
        return moved

    return len(hazard), move


def by_count(most):
    counts = (np.arange(most) + 0.5)[:, None]

    def move(weights, t):
        leaving = weights[:-1] * np.minimum(counts / t, 1)
        weights[:-1] -= leaving
        weights[1:] += to_others(leaving)
        return weights

    return most + 1, move


def by_graph(graph):
    matrix = np.eye(len(graph.successors)) * (1 - graph.rate)
    for arm, successors in graph.successors.items():
        matrix[arm, successors] += graph.rate / len(successors)
    return 1, lambda weights, t: weights @ matrix


def by_gear(arms, gears=15):
    """The steps of `Moving` on a ring, with even constants: change gear, slide, blur, restart."""
    change = 0.9 * np.eye(gears) + 0.1 / gears
    sources = (np.arange(arms) - np.arange(gears)[:, None] + gears // 2) % arms
    behind, at, ahead = (
        (sources + by) % arms + arms * np.arange(gears)[:, None] for by in (-1, 0, 1)
    )

    def move(weights, t):
        mixed = (change @ weights).ravel()
        return 0.1 * mixed[behind] + 0.8 * mixed[at] + 0.1 * mixed[ahead] + 1e-6 * mixed.sum()

    return gears, move


class Reluctant(priors.Prior):
    """The user's version of `MinDwell(5, 0.01)`."""

    start, depends_on_round = 1, False

    def transitions(self, arm, age, arms, round):
        rate = 0.01 if age == 5 else 0
        return {(arm, min(age + 1, 5)): 1 - rate, (priors.OTHERS, 1): rate}


def other_priors():
    arms, hazard = 64, [0.1 / age for age in range(1, 17)]
    ring = priors.Graph({m: [(m - 1) % arms, (m + 1) % arms] for m in range(arms)}, 0.01)
    table = problem(3000, arms)
    for what, prior, plain in [
        ("`Static()`", priors.Static(), (1, lambda weights, t: weights)),
        (
            "`FixedShare(0.01)`",
            priors.FixedShare(0.01),
            (1, lambda w, t: 0.99 * w + 0.01 * to_others(w)),
        ),
        ("`LastSwitch`, 16 ages", priors.LastSwitch(hazard), by_age(hazard)),
        ("`MinDwell(20, 0.01)`", priors.MinDwell(20, 0.01), by_age([0] * 19 + [0.01])),
        ("`SwitchCount(10)`", priors.SwitchCount(10), by_count(10)),
        ("`Graph`, a ring", ring, by_graph(ring)),
        ("`Moving()`", priors.Moving(), by_gear(arms)),
        ("Your own, 5 states", Reluctant(), by_age([0] * 4 + [0.01])),
    ]:
        costs = side_by_side((predicting(prior), table), (in_numpy(*plain), table))
        yield faster(f"{what}, {arms} arms", *costs, 5)
