"""Losses on their way in: how many have come, and how late they are."""

from typing import NamedTuple

from .fading import MEMORY, TINY, faded
from .jit import compiled
from .state import Part

# Where losses are late, many trials go out before the first comes back. More restraint makes such
# waves rarer, and finds an improvement later.
RESTRAINT = 30.0


class Outcome(NamedTuple):
    """A loss, as an adviser is told it."""

    arm: int
    # In the user's unit. NaN is an expiry: a bad outcome of unknown size.
    loss: float
    # The probability with which the arm was drawn.
    probability: float
    # How many losses have come, this one included.
    round: int
    # How fast to grow curious about other arms: 1 if losses are prompt, and less if they are late.
    pace: float


class Feedback(Part):
    """Hands each loss on as it comes."""

    name = "feedback"

    rounds: int
    # How far probabilities move between a draw and its loss, from 0 to about 1.
    lateness: float

    @compiled
    def learned(self) -> int:
        return self.rounds

    @compiled
    def receive(self, arm: int, loss: float, then: float, now: float) -> Outcome:
        """Take a loss whose arm had the probability `then` at its draw, and has `now`."""
        self.rounds += 1
        # Only rises show a wait, since a draw among few eligible arms looks like a fall.
        rise = max(now - then, 0.0)
        moved = 2.0 * rise / (now * (1.0 - now) + then * (1.0 - then) + rise + TINY)
        self.lateness = faded(self.lateness, moved, 1.0 / min(self.rounds, MEMORY))
        return Outcome(arm, loss, then, self.rounds, 1.0 / (1.0 + RESTRAINT * self.lateness))
