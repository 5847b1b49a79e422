"""The players of the live benchmark: the untuned bandit, and the rules of gateways and routers.

The rules get two things that the bandit does not: a clock, and the cost of a call that expires.
"""

import math
import random
from collections import deque
from functools import partial
from typing import NamedTuple

from streambandit import SwitchingBandit

# Finagle's default.
DECAY_SECONDS = 10.0
RANDOM_SHARE = 0.05


def ours(scene, seed, clock):
    return SwitchingBandit(arms=range(len(scene.backends)), seed=seed)


class Choice(NamedTuple):
    arm: int


class Balancer:
    """Plays the lowest score that its gauges give, among `compared` arms at random or among all."""

    def __init__(self, scene, seed, clock, *, gauge, compared=None, random_share=0.0):
        self.gauges = [gauge(clock) for _ in scene.backends]
        self.busy = [0] * len(self.gauges)
        self.compared, self.random_share = compared, random_share
        self.failure, self.rng = scene.failure, random.Random(seed)

    def decide(self):
        rivals, gauges, busy = range(len(self.gauges)), self.gauges, self.busy
        if self.rng.random() >= self.random_share:
            if self.compared:
                rivals = self.rng.sample(rivals, self.compared)
            scores = {arm: gauges[arm].score(busy[arm]) for arm in rivals}
            lowest = min(scores.values())
            rivals = [arm for arm in rivals if scores[arm] == lowest]
        best = self.rng.choice(rivals) if len(rivals) > 1 else rivals[0]
        self.busy[best] += 1
        return Choice(best)

    def learn(self, choice, loss):
        self.busy[choice.arm] -= 1
        self.gauges[choice.arm].add(loss)

    def expire(self, choice):
        self.learn(choice, self.failure)


class Busy:
    def __init__(self, clock):
        pass

    def add(self, loss):
        pass

    def score(self, busy):
        return busy


class Peak:
    """A level that leaps to any higher loss and fades with time, scaled by the calls in flight."""

    def __init__(self, clock):
        self.clock, self.level, self.since = clock, None, 0.0

    def _fading(self):
        return math.exp(-(self.clock() - self.since) / DECAY_SECONDS)

    def add(self, loss):
        if self.level is None or loss > self.level * (fading := self._fading()):
            self.level = loss
        else:
            self.level = fading * self.level + (1 - fading) * loss
        self.since = self.clock()

    def score(self, busy):
        if self.level is None:  # One call at a time, until the first is back.
            return 1e9 * busy, busy
        return self.level * self._fading() * (busy + 1), busy


class Recent:
    """The mean of the last `length` losses."""

    def __init__(self, length, clock):
        self.losses, self.mean = deque(maxlen=length), 0.0

    def add(self, loss):
        self.losses.append(loss)
        self.mean = sum(self.losses) / len(self.losses)

    def score(self, busy):
        return self.mean


PEERS = {
    "Uniform": partial(Balancer, gauge=Busy, random_share=1.0),
    "Least in flight": partial(Balancer, gauge=Busy),
    "Peak EWMA of two": partial(Balancer, gauge=Peak, compared=2),
    "Peak EWMA of all": partial(Balancer, gauge=Peak),
    "Window of 20": partial(Balancer, gauge=partial(Recent, 20), random_share=RANDOM_SHARE),
    "Window of 200": partial(Balancer, gauge=partial(Recent, 200), random_share=RANDOM_SHARE),
}
PLAYERS = {"Ours": ours, **PEERS}
