"""The players of benchmarks/regret.py. Each takes a problem and a seed, and returns its arms."""

import math
import random

import numba
import numpy as np
import vowpalwabbit
from river import bandit, proba, stats, utils

from streambandit import SwitchingBandit


def ours(problem, seed):
    learner = SwitchingBandit(range(problem.losses.shape[1]), seed=seed)
    return learner.play(problem.losses, delay=problem.delay).arms


def round_by_round(problem, choose, teach):
    """Call `choose() -> (arm, *notes)`, and `teach(loss, arm, *notes)` when the loss is due."""
    choices = []
    for due in range(-problem.delay, len(problem.losses) - problem.delay):
        choices.append(choose())
        if due >= 0:
            teach(float(problem.losses[due, choices[due][0]]), *choices[due])
    return np.array([choice[0] for choice in choices])


def from_river(policy_for, reward_of=lambda loss, rng: 1 - loss):
    def player(problem, seed):
        policy, rng = policy_for(seed), random.Random(seed)
        arms = list(range(problem.losses.shape[1]))
        return round_by_round(
            problem,
            lambda: (policy.pull(arms),),
            lambda loss, arm: policy.update(arm, reward_of(loss, rng)),
        )

    return player


def greedy(epsilon, fading):
    return from_river(
        lambda seed: bandit.EpsilonGreedy(
            epsilon, reward_obj=stats.EWMean(fading), burn_in=1, seed=seed
        )
    )


def vowpal_wabbit(problem, seed):
    count, rng = problem.losses.shape[1], random.Random(seed)
    workspace = vowpalwabbit.Workspace(cb_explore=count, epsilon=0.03, quiet=True)

    def choose():
        return rng.choices(list(enumerate(chances := workspace.predict("|"))), chances)[0]

    return round_by_round(
        problem, choose, lambda loss, arm, chance: workspace.learn(f"{arm + 1}:{loss}:{chance} |")
    )


@numba.njit
def entropy(total, count):
    """The negative log-likelihood of `count` coin flips under their own mean."""
    mean = min(max(total / count, 1e-9), 1 - 1e-9)
    return -total * math.log(mean) - (count - total) * math.log(1 - mean)


@numba.njit
def lowest_plausible(total, count, budget):
    """The klUCB index for losses: the least mean whose log-likelihood is within `budget`."""
    bound, step = total / count, total / count
    limit = entropy(total, count) + budget
    for _ in range(12):
        step /= 2
        mean = max(bound - step, 1e-12)
        if -total * math.log(mean) - (count - total) * math.log(1 - mean) <= limit:
            bound = mean
    return bound


@numba.njit
def splits_in_two(totals, count, horizon):
    """The generalised likelihood-ratio test, with split points that thin out into the past."""
    needed = entropy(totals[count], count) - 1.5 * math.log(count) - 0.5 * math.log(horizon)
    recent = 1
    while recent < count:
        early = totals[count - recent]
        if entropy(early, count - recent) + entropy(totals[count] - early, recent) < needed:
            return True
        recent = int(recent * 1.1) + 1
    return False


@numba.njit
def glr_klucb(losses, delay, rng):
    """Besson, Kaufmann, Maillard and Seznec (JMLR 2022), with global restarts and the horizon."""
    horizon, arms = losses.shape
    totals, counts = np.zeros((arms, horizon + 1)), np.zeros(arms, np.int64)
    chosen, restarts, indices = np.zeros(horizon, np.int64), 0, np.zeros(arms)
    for t in range(horizon):
        exploring = rng.random() < 0.1 * math.sqrt(
            (restarts + 1) * arms * math.log(horizon) / horizon
        )
        budget = math.log(1 + counts.sum())
        for arm in range(arms):
            if exploring or counts[arm] == 0:
                indices[arm] = -1 - rng.random()
            else:
                indices[arm] = lowest_plausible(totals[arm, counts[arm]], counts[arm], budget)
        chosen[t] = indices.argmin()
        if t >= delay:
            arm = chosen[t - delay]
            counts[arm] = count = counts[arm] + 1
            totals[arm, count] = totals[arm, count - 1] + losses[t - delay, arm]
            if splits_in_two(totals[arm], count, horizon):
                counts[:], restarts = 0, restarts + 1
    return chosen


PLAYERS = {
    "streambandit": ours,
    "River ε 0.03": greedy(0.03, 0.2),
    "River ε 0.01": greedy(0.01, 0.05),
    "River UCB": from_river(lambda seed: bandit.UCB(0.3, stats.EWMean(0.05), seed=seed)),
    "River Thompson": from_river(
        lambda seed: bandit.ThompsonSampling(utils.Rolling(proba.Beta, window_size=100), seed=seed),
        reward_of=lambda loss, rng: rng.random() > loss,
    ),
    "Vowpal Wabbit": vowpal_wabbit,
    "GLR-klUCB": lambda problem, seed: glr_klucb(
        problem.losses.clip(0, 1), problem.delay, np.random.default_rng(seed)
    ),
}
