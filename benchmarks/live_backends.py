"""Parts from which simulated services are built.

A backend is called with the `World` and a function `end`, and arranges for `end(succeeded)` to be
called later, or never. A duration is drawn by a function of the world. Whatever may change
during a scene is either a number or a function of time.
"""

import heapq
import itertools
from collections import deque

REFUSAL_SECONDS = 0.004


def _at(setting, now):
    return setting(now) if callable(setting) else setting


def lognormal(median, spread=0.4):
    return lambda world: _at(median, world.now) * world.rng.lognormvariate(0, spread)


def pareto(least, shape):
    """With a shape of 2 or less, only the timeout keeps the variance finite."""
    return lambda world: _at(least, world.now) * world.rng.paretovariate(_at(shape, world.now))


def answers(duration):
    """A service so large that our traffic makes no difference to it."""
    return lambda world, end: world.after(duration(world), end, True)


def fails(duration):
    return lambda world, end: world.after(duration(world), end, False)


def refuses(world, end):
    world.after(REFUSAL_SECONDS, end, False)


def hangs(world, end):
    pass


def sometimes(chance, rare, usual):
    def backend(world, end):
        (rare if world.rng.random() < _at(chance, world.now) else usual)(world, end)

    return backend


class Capped:
    """Refuses a call while `limit` are inside. One that the caller gave up still counts."""

    def __init__(self, limit, backend):
        self.limit, self.backend, self.inside = limit, backend, 0

    def __call__(self, world, end):
        def leave(succeeded):
            self.inside -= 1
            end(succeeded)

        if self.inside >= _at(self.limit, world.now):
            refuses(world, end)
        else:
            self.inside += 1
            self.backend(world, leave)


class TokenBucket:
    """Admits `rate` calls a second, saves up for at most `burst` seconds, and refuses the rest."""

    def __init__(self, rate, backend, burst=1.0):
        self.rate, self.backend, self.burst = rate, backend, burst
        self.tokens, self.counted = 0.0, -burst

    def __call__(self, world, end):
        rate = _at(self.rate, world.now)
        self.tokens = min(self.tokens + rate * (world.now - self.counted), rate * self.burst)
        self.counted = world.now
        if self.tokens < 1:
            refuses(world, end)
        else:
            self.tokens -= 1
            self.backend(world, end)


class Pool:
    """Workers who take calls from one queue, oldest first."""

    def __init__(self, workers, duration):
        self.idle, self.duration, self.queue = workers, duration, deque()

    def __call__(self, world, end):
        self.queue.append(end)
        self._take(world)

    def _take(self, world):
        if self.idle and self.queue:
            self.idle -= 1
            world.after(self.duration(world), self._finish, world, self.queue.popleft())

    def _finish(self, world, end):
        self.idle += 1
        self._take(world)
        end(True)


class SharedCores:
    """Processor sharing: with more calls than cores, all slow down alike, even those under way."""

    def __init__(self, cores, work):
        self.cores, self.work = cores, work
        # All calls advance at one speed, so one running total of work a call orders their ends.
        self.progress, self.advanced, self.running = 0.0, 0.0, []
        self.order, self.plan = itertools.count(), 0

    def __call__(self, world, end):
        self._advance(world)
        heapq.heappush(self.running, (self.progress + self.work(world), next(self.order), end))
        self._replan(world)

    def _speed(self):
        return self.cores / max(len(self.running), self.cores)

    def _advance(self, world):
        self.progress += (world.now - self.advanced) * self._speed()
        self.advanced = world.now

    def _replan(self, world):
        self.plan += 1
        if self.running:
            left = max(self.running[0][0] - self.progress, 0.0)
            world.after(left / self._speed(), self._finish, world, self.plan)

    def _finish(self, world, plan):
        if plan == self.plan:  # Otherwise a later arrival has changed the speed.
            self._advance(world)
            *_, end = heapq.heappop(self.running)
            self._replan(world)
            end(True)
