"""An event simulation of a gateway, which learns a call's loss only when the call ends."""

import heapq
import itertools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

CALLS = 40_000


@dataclass(frozen=True)
class Scene:
    """Some backends, the traffic that they get, and what a call costs.

    An answer costs `per_second` for each second of waiting, plus its arm's price. An error costs
    `failure`, however soon it comes, and so does a call that is given up after `timeout` seconds.
    """

    backends: Sequence[Callable]
    timeout: float
    failure: float
    # Traffic is either calls a second as a function of time, or clients who each await an answer.
    rate: Callable[[float], float] | None = None
    clients: int = 0
    per_second: float = 1.0
    prices: Sequence[float] | None = None
    # Whether a call that is given up is reported by `expire`, and so without its loss.
    expires: bool = False


class Calls(NamedTuple):
    """A column for each fact, and a row for each call in the order of their starts."""

    start: np.ndarray
    arm: np.ndarray
    wait: np.ndarray
    loss: np.ndarray


class World:
    """The time in seconds, what is due to happen, and the backends' source of chance."""

    def __init__(self, seed):
        self.now, self.rng = 0.0, random.Random(f"backends {seed}")
        self._due, self._order = [], itertools.count()

    def after(self, seconds, action, *arguments):
        heapq.heappush(self._due, (self.now + seconds, next(self._order), action, arguments))

    def run(self):
        while self._due:
            self.now, _, action, arguments = heapq.heappop(self._due)
            action(*arguments)


def simulate(make_scene, make_player, seed=0, calls=CALLS):
    """Route `calls` calls through `make_scene(rng)` with `make_player(scene, seed, clock)`.

    A player has the bandit's `decide()`, `learn(decision, loss)` and `expire(decision)`, and a
    decision's `arm` is a position in `scene.backends`. Each decision is handed back exactly once.
    """
    scene, world = make_scene(random.Random(f"scene {seed}")), World(seed)
    player = make_player(scene, seed, lambda: world.now)
    # Arrivals have their own generator, so that all players meet the same ones.
    arrivals, rows = random.Random(f"arrivals {seed}"), []
    prices = scene.prices or [0.0] * len(scene.backends)

    def call():
        if len(rows) == calls:
            return
        decision, start = player.decide(), world.now
        rows.append(row := [start, decision.arm])

        def end(succeeded, given_up=False):
            if len(row) > 2:  # The answer and the timeout race, and only the first counts.
                return
            wait = world.now - start
            loss = scene.per_second * wait + prices[decision.arm] if succeeded else scene.failure
            row.extend((wait, loss))
            if given_up and scene.expires:
                player.expire(decision)
            else:
                player.learn(decision, loss)
            if scene.clients:
                world.after(0.0, call)

        world.after(scene.timeout, end, False, True)
        scene.backends[decision.arm](world, end)
        if scene.rate:
            world.after(arrivals.expovariate(scene.rate(start)), call)

    for _ in range(scene.clients or 1):
        world.after(0.0, call)
    world.run()
    start, arm, wait, loss = np.array(rows).T
    return Calls(start, arm.astype(int), wait, loss)
