"""The class that every adviser extends."""

from typing import ClassVar

from ..advice import NO_LEADER, Advice
from ..feedback import Outcome, Traffic
from ..jit import Floats, compiled
from ..state import Part
from ..weights.transitions import Transitions


class Adviser(Part):
    """By itself it says nothing, and leaves the class weights to the exact update.

    An adviser that works with the prior declares one `PerClass` field. That starts as the prior's
    first weights, and `program` moves it. When arms change, a new arm's fields are 0.
    """

    name = "adviser"
    # Whether it is told of calls in flight, and gets losses in the order of their decisions. It may
    # then have `PerBusyArm` fields, but no `PerClass` one, and no program.
    live: ClassVar[bool] = False

    @staticmethod
    def serves(prior: Transitions) -> bool:
        raise NotImplementedError

    @compiled
    def refresh(self, advice: Advice) -> None:
        """Write all of the advice: at the start, and whenever the arms have changed."""
        advice.total, advice.leader = 1.0, NO_LEADER

    @compiled
    def learn(self, outcome: Outcome, advice: Advice, program: Floats) -> None:
        """Learn a loss, and bring the advice up to date, here or in `advise`."""

    @compiled
    def drawn(self, arm: int, traffic: Traffic) -> None:
        """Note a decision that joins the queue, and is not yet in the traffic."""

    @compiled
    def answered(self, outcome: Outcome, traffic: Traffic) -> None:
        """Note a loss as it comes, before its turn to be learned."""

    @compiled
    def advise(self, advice: Advice, traffic: Traffic) -> None:
        """Bring the advice up to date, after any of the other calls."""
