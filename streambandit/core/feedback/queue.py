"""The recent decisions, in a ring whose capacity is a power of two."""

import math
from collections.abc import Sequence

import numpy as np

from ..jit import compiled
from ..state import Part, PerArm

# Past this many decisions, the oldest leave the queue, and their losses count as they come.
MOST_QUEUED = 2**15

OPEN, ANSWERED, EXPIRED, DROPPED = range(4)


class Queue(Part):
    """It belongs to `Feedback`, and stands apart because it grows. Its `arms` are its slots."""

    name = "queue"

    statuses: PerArm
    positions: PerArm
    probabilities: PerArm
    loads: PerArm
    losses: PerArm

    @compiled
    def slot(self, serial: int) -> int:
        return serial & (self.arms - 1)

    @compiled
    def put(self, serial: int, arm: int, probability: float, load: float) -> None:
        at = self.slot(serial)
        self.statuses[at], self.positions[at], self.probabilities[at] = OPEN, arm, probability
        self.loads[at], self.losses[at] = load, 0.0

    @compiled
    def awaits(self, serial: int, arm: int) -> bool:
        at = self.slot(serial)
        return bool(self.statuses[at] == OPEN and self.positions[at] == arm)

    @compiled
    def close(self, serial: int, loss: float) -> float:
        """Keep a decision's loss, and return the load that it met. No state may hold a NaN."""
        at, expired = self.slot(serial), math.isnan(loss)
        self.statuses[at], self.losses[at] = (EXPIRED, 0.0) if expired else (ANSWERED, loss)
        return float(self.loads[at])

    def take_from(self, old: "Queue", serials: range, moved: Sequence[int]) -> None:
        """Copy decisions. `moved` has each old arm's new position, or -1 if it has gone."""
        places = np.arange(serials.start, serials.stop)
        there, here = places & (old.arms - 1), places & (self.arms - 1)
        for name in self.fields:
            getattr(self, name)[here] = getattr(old, name)[there]
        positions = np.take(moved, self.positions[here].astype(np.int64), mode="clip")
        self.statuses[here[positions < 0]] = DROPPED
        self.positions[here] = np.maximum(positions, 0)
