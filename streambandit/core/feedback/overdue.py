"""What a decision counts as when it is still open at the horizon.

If its arm has answered a later call, it is a straggler, and counts as the arm's last overdue loss.
Only as many count as have come back, so losses that are never reported blame no arm.

If not, it adds to the arm's *silence*. That says nothing of the arm's losses, so it is not learned,
and neither is its expiry long after.
"""

import math

from ..fading import MEMORY, faded
from ..jit import compiled
from ..state import PerBusyArm, State

# An arm is silent when its run of overdue calls is e to this power times rarer than chance.
SILENCE = 10.0
# How fast the part of overdue calls that expire is learned. Expiries come last, so with more, the
# quicker stragglers of an arm that is tried again would hide them.
EXPIRED_RATE = 0.05
# Its multiples spread evenly, which stands in for a random draw.
_GOLDEN = (math.sqrt(5) - 1) / 2


class Overdue(State):
    rate: float
    # Overdue losses that came and have not yet stood in for another.
    credit: int
    newest_answered: PerBusyArm
    newest_silent: PerBusyArm
    silences: PerBusyArm
    last_losses: PerBusyArm
    # Of overdue calls that came back, the part with a loss. It is 0 only if none has come.
    answered_parts: PerBusyArm

    @compiled
    def answered(self, arm: int, serial: int) -> bool:
        """Note an answer. Say whether it is the arm's newest, so that nothing stood in for it."""
        self.silences[arm] = 0.0
        newest = serial > self.newest_answered[arm]
        self.newest_answered[arm] = max(self.newest_answered[arm], serial)
        return bool(newest)

    @compiled
    def was_silent(self, arm: int, serial: int) -> bool:
        """Whether the arm has been silent since this decision, which makes it old news."""
        return bool(serial <= self.newest_silent[arm])

    @compiled
    def came_late(self, arm: int, loss: float) -> None:
        self.credit += 1
        part, answered = self.answered_parts[arm], not math.isnan(loss)
        rate = EXPIRED_RATE if part else 1.0
        self.answered_parts[arm] = faded(part, 1.0 if answered else 0.0, rate)
        if answered:
            self.last_losses[arm] = loss

    @compiled
    def release(self, arm: int, serial: int, overdue: bool, early: bool, rounds: int) -> bool:
        """Note a decision that leaves the queue. Say whether a loss is to stand in for it.

        It is `early` if it leaves only because the queue is full.
        """
        step = 1.0 / min(rounds + 1.0, MEMORY)
        if overdue and serial > self.newest_answered[arm]:
            if not early:
                self.silences[arm] -= math.log(min(self.rate + step, 1.0)) / SILENCE
            if self.silences[arm] >= 1.0:
                self.newest_silent[arm] = serial
            return False
        self.rate = faded(self.rate, 1.0 if overdue else 0.0, step)
        if not overdue or not self.credit or not self.answered_parts[arm]:
            return False
        self.credit -= 1
        return True

    @compiled
    def stand_in(self, arm: int, serial: int) -> float:
        answered = serial * _GOLDEN % 1.0 < self.answered_parts[arm]
        return float(self.last_losses[arm]) if answered else math.nan
