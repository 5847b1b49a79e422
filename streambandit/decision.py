"""What a learner hands out."""

import msgspec

from .arms import Arm


class Decision(msgspec.Struct, frozen=True, eq=False, gc=False):
    """A chosen arm and the probability that it had. Hand it back to `learn` with its loss.

    It is a plain value: store its fields anywhere, and build it again when the loss comes. `serial`
    is its place among the bandit's decisions, and takes no part in comparisons. Without it the
    bandit looks for an open decision with the same arm and probability.
    """

    arm: Arm
    probability: float
    serial: int = 0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Decision):
            return NotImplemented
        return (self.arm, self.probability) == (other.arm, other.probability)

    def __hash__(self) -> int:
        return hash((self.arm, self.probability))
