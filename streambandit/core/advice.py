"""What an adviser says. Other parts may read it."""

from .fading import TINY
from .jit import compiled
from .state import Part, PerArm

NO_LEADER = -1


class Advice(Part):
    name = "advice"

    # Arms are advised in proportion to `weights`, whose sum is `total`.
    total: float
    weights: PerArm
    # Each arm's expected loss on the adviser's own scale, and the variance against which a gap
    # between two forecasts is judged. That is 0 for an arm with no forecast.
    forecasts: PerArm
    variances: PerArm
    # The position of the best forecast, or NO_LEADER.
    leader: int

    @compiled
    def best(self) -> float:
        """The leader's forecast."""
        return float(self.forecasts[self.leader]) if 0 <= self.leader < self.arms else 1.0 / TINY

    @compiled
    def rank(self) -> tuple[float, float]:
        """Find the leader among the arms that have a forecast. Return the two best forecasts."""
        forecasts, variances = self.forecasts, self.variances
        leader, best, runner_up = NO_LEADER, 1.0 / TINY, 1.0 / TINY
        for arm in range(len(forecasts)):
            if forecasts[arm] < runner_up and variances[arm] > 0.0:
                runner_up = max(best, forecasts[arm])
                if forecasts[arm] < best:
                    leader, best = arm, forecasts[arm]
        self.leader = leader
        return best, runner_up


@compiled
def plausibility(forecast: float, variance: float, best: float) -> float:
    """From 1 for an arm that is untried or as good as `best`, toward 0 for one surely worse."""
    gap = max(forecast - best, 0.0)
    return variance / (variance + gap * gap) if variance > 0.0 else 1.0


@compiled
def sharpened(part: float) -> float:
    """The eighth power, which turns a plausibility into a weight to draw by."""
    part *= part
    part *= part
    return part * part
