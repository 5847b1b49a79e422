"""What a learner hands out."""

import msgspec

from .arms import Arm


class Decision(msgspec.Struct, frozen=True, gc=False):
    """A chosen arm and the probability that it had. Hand it back to `learn` with its loss.

    It is a plain value: store its two fields anywhere, and build it again when the loss comes.
    """

    arm: Arm
    probability: float
