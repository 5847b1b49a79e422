"""The class that every adviser extends."""

from ..advice import NO_LEADER, Advice
from ..feedback import Outcome
from ..jit import Floats, compiled
from ..state import Part
from ..weights.transitions import Transitions


class Adviser(Part):
    """By itself it says nothing, and leaves the class weights to the exact update.

    An adviser that works with the prior declares one `PerClass` field. That starts as the prior's
    first weights, and `program` moves it. When arms change, a new arm's fields are 0.
    """

    name = "adviser"

    @staticmethod
    def serves(prior: Transitions) -> bool:
        raise NotImplementedError

    @compiled
    def refresh(self, advice: Advice) -> None:
        """Write all of the advice: at the start, and whenever the arms have changed."""
        advice.total, advice.leader = 1.0, NO_LEADER

    @compiled
    def learn(self, outcome: Outcome, advice: Advice, program: Floats) -> None:
        """Learn a loss, and bring the advice up to date."""
