"""Losses in the order of their decisions, whatever the order in which they come.

Quick answers come first. Learned as they come, they flatter an arm that has just gained traffic,
and one that has just lost it gets only its stragglers. So each decision waits in a queue until all
before it are closed, or older than the *horizon*, by which nearly all calls have ended. Age is
counted in decisions.

A learner has no queue, and no fields for each arm, until two decisions are open at once.
"""

import math
from collections.abc import Sequence

from ..fading import MEMORY, TINY, faded
from ..jit import compiled
from ..state import Part, PerBusyArm
from .expiries import Expiries
from .messages import UNKNOWN, Outcome, Traffic
from .overdue import Overdue
from .queue import ANSWERED, DROPPED, MOST_QUEUED, OPEN, Queue

# Where losses are late, an arm that gains the lead by chance keeps it for long. More restraint
# makes that rarer, and finds an improvement later. It goes by a decision's age if that is known.
RESTRAINT, AGE_RESTRAINT = 30.0, 0.005
# The horizon is this many times the age by which this part of all losses have come. A longer one
# leaves fewer overdue, and learns later.
PATIENCE, USUAL_PART = 2.0, 0.9

NOW, LATER, NEVER = range(3)


class Feedback(Part):
    name = "feedback"

    rounds: int
    # How far probabilities move between a draw and its loss, from 0 to about 1.
    lateness: float
    # Whether decisions are followed until their losses come.
    tracks: int
    # The decisions after `released`, up to `newest`, are in the queue. With no queue there is one
    # at most, and it is these two.
    newest: int
    released: int
    lone_arm: int
    lone_probability: float
    # A decision that the caller has left here. Its arm is -1 if that has gone.
    kept_arm: int
    kept_probability: float
    kept_serial: int
    # Decisions up to this one were made before a reset.
    disowned: int
    # One more than the age by which the usual part of losses have come, or 0 if none has.
    usual_age: float
    in_flight: PerBusyArm
    overdue: Overdue
    expiries: Expiries

    def track(self, tracks: bool) -> None:
        self.tracks = tracks

    def disown(self, serial: int) -> None:
        self.disowned = serial

    def requeue(self, old: Queue, new: Queue, moved: Sequence[int]) -> None:
        """Move to another queue. `moved` has each old arm's new position, or -1 if it has gone."""
        self.kept_arm = moved[self.kept_arm] if 0 <= self.kept_arm < len(moved) else -1
        if old.arms:
            new.take_from(old, range(self.released + 1, self.newest + 1), moved)
        elif self.released < self.newest:
            self.lone_arm = arm = moved[min(max(self.lone_arm, 0), len(moved) - 1)]
            if arm < 0:
                self.released = self.newest
            elif new.arms:
                new.put(self.newest, arm, self.lone_probability, 0.0)
                self.in_flight[arm] = 1.0

    @compiled
    def learned(self) -> int:
        return self.rounds

    @compiled
    def owns(self, serial: int) -> bool:
        return not 0 < serial <= self.disowned

    @compiled
    def keep(self, arm: int, probability: float, serial: int) -> None:
        self.kept_arm, self.kept_probability, self.kept_serial = arm, probability, serial

    @compiled
    def kept(self) -> tuple[int, float, int]:
        arm = self.kept_arm if 0 <= self.kept_arm < self.arms else -1
        return arm, self.kept_probability, self.kept_serial

    @compiled
    def is_idle(self, queue: Queue) -> bool:
        return not queue.arms and self.released >= self.newest

    @compiled
    def has_room(self, queue: Queue) -> bool:
        """If not, the queue must grow before the next draw."""
        return self.newest - self.released < max(queue.arms, 1) or queue.arms >= MOST_QUEUED

    @compiled
    def traffic(self) -> Traffic:
        return Traffic(self.in_flight, self.overdue.silences, self.newest)

    @compiled
    def open(self, serial: int, arm: int, probability: float, queue: Queue) -> None:
        if not self.tracks:
            return
        if self.released == self.newest:
            self.released = serial - 1
        self.newest = serial
        if queue.arms:
            queue.put(serial, arm, probability, self.in_flight[arm])
            self.in_flight[arm] += 1.0
        else:
            self.lone_arm, self.lone_probability = arm, probability

    @compiled
    def count(self, then: float, now: float) -> int:
        """Count a loss whose arm had the probability `then` at its draw, and has `now`."""
        self.rounds += 1
        # Only rises show a wait, since a draw among few eligible arms looks like a fall.
        rise = max(now - then, 0.0)
        moved = 2.0 * rise / (now * (1.0 - now) + then * (1.0 - then) + rise + TINY)
        self.lateness = faded(self.lateness, moved, 1.0 / min(self.rounds, MEMORY))
        return self.rounds

    @compiled
    def close(
        self, serial: int, arm: int, probability: float, loss: float, queue: Queue
    ) -> tuple[Outcome, int]:
        """Take a loss. Return it, and when the adviser is to learn it: NOW, LATER or NEVER."""
        answered = not math.isnan(loss)
        if answered and self.tracks:
            self.expiries.learn(loss)
        if not queue.arms:
            if self.released < self.newest and arm == self.lone_arm:
                self.released, self.usual_age = self.newest, 1.0
            return self._outcome(arm, loss, probability, 0, UNKNOWN), NOW
        if not 0 < serial <= self.newest:
            serial = self._find(arm, probability, queue)
        if serial == 0 or (serial > self.released and not queue.awaits(serial, arm)):
            # Its decision is unknown, but the arm is alive.
            self.usual_age = max(self.usual_age, 1.0)
            self.overdue.answered(arm, self.newest)
            return self._outcome(arm, loss, probability, 0, UNKNOWN), NOW
        newest, when, load = answered and self.overdue.answered(arm, serial), LATER, UNKNOWN
        if serial > self.released:
            load = queue.close(serial, loss)
            self.in_flight[arm] -= 1.0
        elif newest:
            when = NOW
        elif self.overdue.was_silent(arm, serial):
            when = NEVER
        else:
            self.overdue.came_late(arm, loss)
        if when != NEVER:
            self._learn_age(self.newest - serial + 1.0)
        return self._outcome(arm, loss, probability, serial, load), when

    @compiled
    def is_due(self, queue: Queue) -> bool:
        """Whether the oldest decision in the queue may leave it."""
        age = self.newest - self.released
        if age <= 0 or not queue.arms:
            return False
        closed = queue.statuses[queue.slot(self.released + 1)] != OPEN
        return bool(closed or 0.0 < self._horizon() < age or age >= MOST_QUEUED)

    @compiled
    def release(self, queue: Queue) -> tuple[Outcome, bool]:
        """Take the oldest decision off the queue. Say whether there is a loss to learn."""
        self.released = serial = self.released + 1
        at = queue.slot(serial)
        # A stored number must not lead outside the arms.
        status, arm = queue.statuses[at], min(max(int(queue.positions[at]), 0), self.arms - 1)
        loss, load = queue.losses[at] if status == ANSWERED else math.nan, queue.loads[at]
        known, early = status != DROPPED, not 0.0 < self._horizon() < MOST_QUEUED
        if known:
            stands_in = self.overdue.release(arm, serial, status == OPEN, early, self.rounds)
            if status == OPEN:
                self.in_flight[arm] -= 1.0
                known, loss, load = stands_in, self.overdue.stand_in(arm, serial), UNKNOWN
        return self._outcome(arm, loss, queue.probabilities[at], serial, load), bool(known)

    @compiled
    def nothing(self) -> Outcome:
        return self._outcome(0, 0.0, 1.0, 0, UNKNOWN)

    @compiled
    def _horizon(self) -> float:
        return PATIENCE * self.usual_age

    @compiled
    def _learn_age(self, age: float) -> None:
        """Follow a quantile in even steps, so that a batch of ever younger losses leaves it be."""
        usual = self.usual_age or age
        self.usual_age = max(usual + USUAL_PART - (0.0 if age > usual else 1.0), 1.0)

    @compiled
    def _find(self, arm: int, probability: float, queue: Queue) -> int:
        """The open decision that one rebuilt from its arm and probability stands for, or 0."""
        if self.in_flight[arm] > 0.0:
            for serial in range(self.released + 1, self.newest + 1):
                if queue.probabilities[queue.slot(serial)] == probability:  # noqa: SIM102
                    if queue.awaits(serial, arm):
                        return serial
        return 0

    @compiled
    def _outcome(
        self, arm: int, loss: float, probability: float, serial: int, load: float
    ) -> Outcome:
        age = self.newest - serial if serial else 0
        pace = 1.0 / (1.0 + (AGE_RESTRAINT * age if serial else RESTRAINT * self.lateness))
        cost = self.expiries.cost() if math.isnan(loss) else loss
        return Outcome(arm, loss, cost, probability, serial, load, age, self.rounds, pace)
