"""The simulator behind the live benchmark, checked against what queueing theory gives."""

import pytest
from live_backends import Capped, Pool, SharedCores, TokenBucket, answers, hangs, sometimes
from live_peers import PEERS, Choice
from live_simulation import Scene, simulate


def exponential(world):
    return world.rng.expovariate(1)


def constant(world):
    return 1.0


@pytest.mark.parametrize(
    ("backend", "per_second", "expected"),
    [
        pytest.param(Pool(1, constant), 1, 1.5, id="M/D/1 wait"),
        pytest.param(Pool(2, exponential), 1, 16 / 15, id="M/M/2 wait"),
        pytest.param(SharedCores(1, constant), 1, 2, id="processor sharing wait"),
        pytest.param(Capped(1, answers(constant)), 0, 1 / 3, id="Erlang's share refused"),
        pytest.param(TokenBucket(0.1, answers(constant), 100), 0, 0.8, id="share over the quota"),
    ],
)
def test_a_backend_gives_the_mean_that_theory_does(backend, per_second, expected):
    scene = Scene([backend], timeout=100, failure=1, per_second=per_second, rate=lambda now: 0.5)
    calls = simulate(lambda rng: scene, PEERS["Uniform"], calls=20_000)
    assert calls.loss.mean() == pytest.approx(expected, rel=0.05)


def test_each_decision_is_handed_back_once_when_its_call_ends():
    made, closed = [], {}

    class Player:
        def __init__(self, scene, seed, clock):
            self.clock = clock

        def decide(self):
            made.append(Choice(0))
            return made[-1]

        def learn(self, decision, loss):
            closed.setdefault(id(decision), []).append((self.clock(), loss))

        def expire(self, decision):
            self.learn(decision, None)

    backend = sometimes(0.3, hangs, answers(constant))
    scene = Scene([backend], timeout=4, failure=9, prices=[2], clients=5, expires=True)
    calls = simulate(lambda rng: scene, Player, calls=200)
    assert set(zip(calls.wait, calls.loss, strict=True)) == {(1, 3), (4, 9)}
    assert [closed[id(decision)] for decision in made] == [
        [(start + wait, 3 if wait == 1 else None)]
        for start, wait in zip(calls.start, calls.wait, strict=True)
    ]
