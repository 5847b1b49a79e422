"""The adviser for the default prior: play the best forecast, and try the others when they are due.

Each arm has a *readiness* from 0 to 1, and is advised by its eighth power. That is never below the
arm's plausibility, and rises in every round. A trial that goes badly puts it back. So an arm that
waits becomes due rather suddenly, which wastes fewer trials than a steady trickle.
"""

from ..advice import Advice, plausibility, sharpened
from ..feedback import Outcome
from ..jit import Floats, compiled, summing
from ..state import PerArm
from ..weights.transitions import Transitions
from .base import Adviser
from .filters import Filters
from .scale import Scale

# How fast readiness rises, over all arms. More finds a quiet improvement sooner, with more trials.
PROBING = 0.002


class Tracker(Adviser):
    name = "tracker"

    scale: Scale
    filters: Filters
    readiness: PerArm

    @staticmethod
    def serves(prior: Transitions) -> bool:
        return prior.uninformative

    @compiled
    def refresh(self, advice: Advice) -> None:
        self.filters.rank(advice)
        self._raise_to_plausibility(advice)
        self._advise(advice, 0.0)

    @compiled
    def learn(self, outcome: Outcome, advice: Advice, program: Floats) -> None:
        arm = outcome.arm
        loss, change = self.scale.admit(outcome)
        if self.filters.learn(outcome, loss, change, advice):
            self._raise_to_plausibility(advice)
        if arm != advice.leader:
            best = self.filters.best_forecast()
            least = plausibility(advice.forecasts[arm], advice.variances[arm], best)
            self.readiness[arm] = least if loss > best else max(least, self.readiness[arm])
        self._advise(advice, PROBING * outcome.pace / self.arms)

    @compiled
    def _raise_to_plausibility(self, advice: Advice) -> None:
        readiness, best = self.readiness, self.filters.best_forecast()
        forecasts, variances = advice.forecasts, advice.variances
        for arm in range(len(readiness)):
            least = plausibility(forecasts[arm], variances[arm], best)
            readiness[arm] = max(readiness[arm], least)

    @summing
    def _advise(self, advice: Advice, rise: float) -> None:
        readiness, weights = self.readiness, advice.weights
        total = 0.0
        for arm in range(len(readiness)):
            readiness[arm] = risen = readiness[arm] + rise * (1.0 - readiness[arm])
            weights[arm] = weight = sharpened(risen)
            total += weight
        advice.total = total
