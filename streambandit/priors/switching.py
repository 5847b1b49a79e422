"""Priors that care only about how often a strategy switches."""

from ..arms import Arm
from ..core.weights.transitions import Transitions
from .base import Prior, checked_count, checked_weight


class Static(Prior):
    """One arm is best for ever. With a `learning_rate`, this is Exp3."""

    def _operator(self, arms: tuple[Arm, ...]) -> Transitions:
        return Transitions(len(arms), rows=1)


class FixedShare(Prior):
    """A switch is as likely in any round, and to any arm. This is the default prior.

    Parameters
    ----------
    rate
        The weight of a switch in each round. Left out, the self-tuning update learns how often the
        best arm changes, and the exact update takes 1/(2t) after t rounds.
    """

    def __init__(self, rate: float | None = None) -> None:
        self.rate = None if rate is None else checked_weight("rate", rate)

    def _operator(self, arms: tuple[Arm, ...]) -> Transitions:
        operator = Transitions(len(arms), rows=1, uninformative=self.rate is None)
        if self.rate is None:
            operator.spread(0, 0, keep=1, gain=0, keep_slope=0.5, gain_slope=0.5)
        else:
            operator.spread(0, 0, keep=1 - self.rate, gain=self.rate)
        return operator


class SwitchCount(Prior):
    """At most `max_switches` switches, at a rate that each strategy estimates from its own past.

    After t rounds with k switches, the next has weight (k + ½)/t.

    Parameters
    ----------
    max_switches
        The most switches that a strategy makes. A round costs this many times the arms.
    """

    def __init__(self, max_switches: int) -> None:
        self.max_switches = checked_count("max_switches", max_switches, least=0)

    def _operator(self, arms: tuple[Arm, ...]) -> Transitions:
        operator = Transitions(len(arms), rows=self.max_switches + 1)
        if self.max_switches == 0:
            return operator
        # Downwards, so that each row is read before it is overwritten.
        for count in range(self.max_switches, 0, -1):
            leaving = 0.0 if count == self.max_switches else count + 0.5
            operator.spread(
                count, count - 1, keep=1, gain=0, keep_slope=leaving, gain_slope=count - 0.5
            )
        operator.spread(0, 0, keep=1, gain=0, keep_slope=0.5)
        return operator
