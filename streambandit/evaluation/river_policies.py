"""River's bandit policies, set up for changing arms and played over a table."""

import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from river import bandit, proba, stats, utils

from streambandit.evaluation.columns import Floats, Indices
from streambandit.evaluation.waits import Waits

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


class Player:
    """A policy that pulls positions in a table, and is paid from its rewards."""

    def __init__(self, policy: bandit.base.Policy, rewards: Floats, seed: int) -> None:
        self._policy, self._rewards = policy, rewards
        self._arms = list(range(rewards.shape[1]))
        # A Beta belief takes only wins and losses, so a reward is the chance of a win.
        self._binary = isinstance(getattr(policy.reward_obj, "obj", policy.reward_obj), proba.Beta)
        self._coin = random.Random(f"coin {seed}").random

    def _pull(self) -> Any:
        return self._policy.pull(self._arms)

    def _pay(self, row: int, arm: int) -> None:
        reward = self._rewards.item(row, arm)
        self._policy.update(arm, self._coin() < reward if self._binary else reward)

    def play(self, played: Indices, delay: int) -> Iterator[int]:
        """Fill `played` with the policy's arms, yielding the count of rounds done now and then."""
        for t in range(len(played)):
            if t % _CHUNK_ROUNDS == 0:
                yield t
            played[t] = self._pull()
            if t >= delay:
                self._pay(t - delay, played.item(t - delay))

    def play_waiting(self, played: Indices, waits: Waits, values: Floats) -> Iterator[int]:
        """The same, when each reward comes after the wait in `values`."""
        return waits.play(
            values,
            lambda: (self._pull(), None),
            lambda _, row, arm: self._pay(row, arm),
            played,
            range(0, len(played), _CHUNK_ROUNDS),
        )
