"""What an adviser is told."""

from typing import NamedTuple

from ..jit import Floats

UNKNOWN = -1.0


class Outcome(NamedTuple):
    arm: int
    # In the user's unit. NaN is an expiry: a bad outcome of unknown size.
    loss: float
    # The loss, or for an expiry the least that it is taken to cost, which may be NaN.
    cost: float
    # The probability with which the arm was drawn.
    probability: float
    # The decision's place among all, or 0 if it was never in the queue.
    serial: int
    # The calls that the arm already had in flight then, or UNKNOWN.
    load: float
    # The decisions made since.
    age: int
    # How many losses have come, this one included.
    round: int
    # How fast to grow curious about other arms: 1 if losses are prompt, and less if they are late.
    pace: float


class Traffic(NamedTuple):
    """The arrays are empty until two decisions have been open at once."""

    in_flight: Floats
    # For each arm, 1 or more if it has stopped answering.
    silences: Floats
    # The serial of the newest decision.
    now: int
