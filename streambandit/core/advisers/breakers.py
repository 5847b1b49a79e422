"""A limit on each arm's calls in flight, which a burst of failures sets and trial calls lift.

Bad news cannot wait for its turn in the queue. An arm that refuses calls when it is full gets a
limit at the load where that began. One that fails at any load gets a limit of 0, as from a circuit
breaker, and one that is silent is treated alike.
"""

import math

from ..fading import MEMORY, faded
from ..feedback import Outcome, Traffic
from ..jit import compiled
from ..state import PerBusyArm, State

# Failures trip a breaker when they are e to this power times likelier in a burst than as usual.
EVIDENCE = 10.0
# Decisions between trials. More pays for fewer failures, and finds a recovery later.
TRIAL_WAIT = 400.0


class Breakers(State):
    failure_rate: float
    # One more than the calls that may be in flight, or 0 for no limit.
    ceilings: PerBusyArm
    # How far the next good trial raises it.
    steps: PerBusyArm
    scores: PerBusyArm
    # Serials: of the last failure, the last cut of the limit, and the next trial above it.
    last_failures: PerBusyArm
    last_cuts: PerBusyArm
    next_trials: PerBusyArm

    @compiled
    def is_set(self, arm: int, traffic: Traffic) -> bool:
        return bool(self.ceilings[arm] > 0.0 or traffic.silences[arm] >= 1.0)

    @compiled
    def is_full(self, arm: int, traffic: Traffic) -> bool:
        return self._is_at_limit(arm, traffic) and bool(traffic.now < self.next_trials[arm])

    @compiled
    def was_over(self, outcome: Outcome) -> bool:
        return bool(0.0 < self.ceilings[outcome.arm] <= max(outcome.load, 0.0) + 1.0)

    @compiled
    def drawn(self, arm: int, traffic: Traffic) -> None:
        if self._is_at_limit(arm, traffic):
            self.next_trials[arm] = traffic.now + TRIAL_WAIT

    @compiled
    def answered(self, outcome: Outcome, failed: bool, now: int) -> None:
        arm = outcome.arm
        if outcome.serial <= self.last_cuts[arm]:
            return  # It was sent under another limit.
        if self.was_over(outcome):
            if failed:
                self.steps[arm] = 1.0
            else:
                self.ceilings[arm] += self.steps[arm]
                self.steps[arm] = min(2.0 * self.steps[arm], self.ceilings[arm])
                self.next_trials[arm] = 0.0
            return
        step, score = 1.0 / min(outcome.round, MEMORY), 0.0
        if failed:
            # A CUSUM test on the gaps between failures, which needs none of the slower successes.
            score = max(self.scores[arm] - abs(outcome.serial - self.last_failures[arm]), 0.0)
            self.scores[arm] = score - math.log(min(self.failure_rate + step, 1.0))
            self.last_failures[arm] = outcome.serial
            if self.scores[arm] > EVIDENCE:
                self.ceilings[arm], self.steps[arm] = outcome.load + 1.0, 1.0
                self.last_cuts[arm], self.next_trials[arm] = now, now + TRIAL_WAIT
        if score == 0.0:  # A burst is not the usual.
            self.failure_rate = faded(self.failure_rate, 1.0 if failed else 0.0, step)

    @compiled
    def _is_at_limit(self, arm: int, traffic: Traffic) -> bool:
        crowded = 0.0 < self.ceilings[arm] <= traffic.in_flight[arm] + 1.0
        return bool(crowded or traffic.silences[arm] >= 1.0)
