"""A prior for a best arm that slides along the arms."""

import math

import numpy as np

from ..arms import Arm
from ..core.weights.program import Gears
from ..core.weights.transitions import Transitions
from .base import Prior


class Moving(Prior):
    """The best arm slides along the arms in their order, as a beam follows a target.

    There is nothing to tune: the speed is part of σ. In the self-tuning update a loss also informs
    the neighbouring arms.

    Parameters
    ----------
    ring
        Whether the last arm is next to the first.

    Notes
    -----
    With M arms, σ is a gear g from −7 to 7. Its pace is u = (|g|/7)^2.3, and its velocity is
    v = ±0.7·u·√M arms a round, with the sign of g. In the first round all arms weigh the same, and
    gears weigh in proportion to 1/(1 + 3·u). A round then has three steps.

    1. The gear changes. With weight 0.001 it is drawn as in the first round, and with weight
       0.0025 + 0.2·u each it goes one up and one down. A gear past ±7 is ±7. The next steps use
       the new gear.
    2. With weight 0.0002 + 0.0004·u, arm and gear are both drawn as in the first round. Otherwise
       the arm moves by k − 1, k or k + 1 with weights (s − f)/2, 1 − s and (s + f)/2. Here k is v
       rounded (halves to even), f = v − k, and s = |f| + (0.004 + 0.1·u)·(1 − |f|).
    3. On a ring, arms count modulo M. On a line, a move past an end stops on that end arm with
       weight 0.1, stops there and takes gear −g with 0.55, and goes to the other end arm with 0.35,
       as the next target would.

    Examples
    --------
    >>> from streambandit import SwitchingBandit
    >>> bandit = SwitchingBandit(range(32), prior=Moving(ring=True), seed=1)
    >>> misses = []
    >>> for t in range(600):
    ...     decision = bandit.decide()
    ...     misses.append(abs((decision.arm - t / 2 + 16) % 32 - 16))
    ...     bandit.learn(decision, min(misses[-1], 4))
    >>> sum(misses[100:]) / 500 < 1.5
    True
    """

    def __init__(self, ring: bool = False) -> None:
        self.ring = bool(ring)

    def _operator(self, arms: tuple[Arm, ...]) -> Transitions:
        gear = np.arange(-7, 8)
        pace = (np.abs(gear) / 7) ** 2.3
        velocity = np.sign(gear) * 0.7 * pace * math.sqrt(len(arms))
        fraction = velocity - np.round(velocity)
        spread = np.abs(fraction) + (0.004 + 0.1 * pace) * (1 - np.abs(fraction))
        start = 1 / (1 + 3 * pace)

        gears = Gears(np.empty(Gears.size.at(len(gear), 0)), 0, len(gear), 0)
        gears.first[:] = start / start.sum()
        gears.redraw[:] = 0.001
        gears.change[:] = 0.0025 + 0.2 * pace
        gears.restart[:] = 0.0002 + 0.0004 * pace
        gears.stride[:] = np.round(velocity)
        gears.behind[:] = (spread - fraction) / 2
        gears.ahead[:] = (spread + fraction) / 2
        gears.held[:] = 0.1
        gears.turned[:] = 0.55
        return Transitions(len(arms), len(gear), gears.first.tolist(), gears=gears, ring=self.ring)
