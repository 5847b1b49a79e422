"""River's bandit policies, set up for changing arms and played over a table."""

import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from river import bandit, proba, stats, utils

from streambandit.evaluation.columns import Floats, Indices

PolicyMaker = Callable[[int], bandit.base.Policy]
_Rolling: Any = utils.Rolling

# River's defaults never forget. These settings do, and rank high on the benchmarks.
POLICIES: dict[str, PolicyMaker] = {
    "River EpsilonGreedy": lambda seed: bandit.EpsilonGreedy(
        0.03, reward_obj=stats.EWMean(0.2), burn_in=1, seed=seed
    ),
    "River UCB": lambda seed: bandit.UCB(0.3, reward_obj=stats.EWMean(0.05), seed=seed),
    "River ThompsonSampling": lambda seed: bandit.ThompsonSampling(
        _Rolling(proba.Beta, window_size=100), seed=seed
    ),
}
# The share of cells clipped at each end, so that a few outliers do not flatten the rest.
_CLIPPED = 0.01
_CHUNK_ROUNDS = 2000


def unit_rewards(losses: Floats) -> Floats:
    """Losses as rewards that span [0, 1], which is the scale that River's policies assume."""
    best, worst = np.quantile(losses, [_CLIPPED, 1 - _CLIPPED])
    if best == worst:
        best, worst = losses.min(), losses.max()
    rewards: Floats = np.clip((worst - losses) / (worst - best or 1.0), 0, 1)
    return rewards


def play_policy(
    policy: bandit.base.Policy, rewards: Floats, played: Indices, delay: int, seed: int
) -> Iterator[int]:
    """Fill `played` with the policy's arms, yielding the count of rounds done now and then."""
    arms = list(range(rewards.shape[1]))
    # A Beta belief takes only wins and losses, so a reward is the chance of a win.
    binary = isinstance(getattr(policy.reward_obj, "obj", policy.reward_obj), proba.Beta)
    coin = random.Random(f"coin {seed}").random
    for start in range(0, len(rewards), _CHUNK_ROUNDS):
        end = min(start + _CHUNK_ROUNDS, len(rewards))
        for t in range(start, end):
            played[t] = policy.pull(arms)
            if t >= delay:
                arm = played.item(t - delay)
                reward = rewards.item(t - delay, arm)
                policy.update(arm, coin() < reward if binary else reward)
        yield end
