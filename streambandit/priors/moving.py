"""A prior for a best arm that slides along the arms."""

from ..arms import Arm
from ..step.program import Transitions
from .base import Prior


class Moving(Prior):
    """The best arm slides along the arms in their order, as a beam follows a target.

    Parameters
    ----------
    ring
        Whether the last arm is next to the first.
    """

    def __init__(self, ring: bool = False) -> None:
        self.ring = bool(ring)

    def _operator(self, arms: tuple[Arm, ...], exact: bool) -> Transitions:
        rows = 3
        operator = Transitions(len(arms), rows, [1 / rows] * rows, nearby=True, ring=self.ring)
        for row in range(rows):
            operator.shift(rows, row, row - 1)
            operator.stay(row, rows)
            operator.spread(row, row, keep=0.99, gain=0.01)
        return operator
