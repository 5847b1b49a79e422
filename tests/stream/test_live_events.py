"""Live traffic through the engine: it does what the library does, and restarts change nothing."""

import numpy as np
import pytest
from driver import Driver, loss, request
from live_peers import ours
from live_services import FITTED
from live_simulation import simulate

from streambandit import Decision

CALLS = 12_000


class ThroughEvents:
    """A player of the live benchmark that sends events, and may restart its worker."""

    def __init__(self, scene, seed, clock, restart_every=None):
        self.driver = Driver(arms=list(range(len(scene.backends))), seed=seed)
        self.requests, self.restart_every = 0, restart_every

    def decide(self):
        self.requests += 1
        if self.restart_every and self.requests % self.restart_every == 0:
            self.driver.restart()
        [answer] = self.driver.send(request(self.requests)).decisions
        return Decision(int(answer.arm), answer.probability, self.requests)

    def learn(self, decision, value):
        assert not self.driver.send(loss(decision.serial, value)).rejected

    def expire(self, decision):
        assert not self.driver.send(loss(decision.serial, None, timed_out=True)).rejected


@pytest.mark.parametrize("scene", ["brownouts", "silences", "daily_pools"])
def test_a_worker_does_as_well_as_the_library_through_restarts(scene):
    def restarting(*arguments):
        return ThroughEvents(*arguments, restart_every=1999)

    library, unbroken, restarted = (
        simulate(FITTED[scene], player, calls=CALLS) for player in (ours, ThroughEvents, restarting)
    )
    assert np.array_equal(restarted.arm, unbroken.arm)
    assert unbroken.loss.mean() < 1.1 * library.loss.mean()


def test_a_reset_disowns_open_decisions():
    driver = Driver()
    driver.train({"a": 0.1, "b": 0.5, "c": 0.9})
    driver.send(*map(request, range(200)), {"type": "reset"})
    driver.restart()
    fresh = driver.probabilities()
    assert not driver.send(*(loss(id, 9.0) for id in range(100))).rejected
    driver.idle(800)
    assert (driver.engine.open_decisions, driver.probabilities()) == (0, fresh)
