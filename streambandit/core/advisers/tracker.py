"""The adviser for the default prior: play the best forecast, and try the others when they are due.

A forecast is the filter's, plus what the arm's load and its wild losses cost. An arm that is at its
breaker's limit comes after all others.

Each arm also has a *curiosity* from 0 to 1, which rises with time and which a call satisfies. It
raises the arm's plausibility toward 1, and the advice is the eighth power of that. So an arm that
waits becomes due rather suddenly, which wastes fewer trials than a steady trickle.
"""

import math

from ..advice import NO_LEADER, Advice, plausibility, sharpened
from ..fading import TINY
from ..feedback import Outcome, Traffic
from ..jit import Floats, compiled, summing, total_of
from ..largest import largest_of
from ..state import PerArm
from ..weights.transitions import Transitions
from .base import Adviser
from .breakers import Breakers
from .crowding import Crowding
from .filters import Filters
from .scale import FAR, WORST, Scale
from .tails import Tails

# How fast curiosity rises, over all arms. More finds a quiet improvement sooner, with more trials.
PROBING = 0.002
# The curiosity that a good trial leaves. More follows it up sooner.
FOLLOW_UP = 0.6
# For each wild loss of the leader, so many calls go to arms that would win if they had none.
CHECKS = 4.0
# Added to the forecast of a full arm, and twice to a silent one's, to rank them last.
FULL = 8.0


class Tracker(Adviser):
    name = "tracker"
    live = True

    scale: Scale
    filters: Filters
    tails: Tails
    crowding: Crowding
    breakers: Breakers
    best: float
    runner_up: float
    # The filters' worst forecast.
    worst: float
    all_full: int
    # Whether forecasts depend on the traffic, and so change with every call.
    restless: int
    # What `advise` has yet to do: let curiosity rise, and finish a review of so many rounds.
    rise: float
    reviewed: float
    curiosity: PerArm
    plausibilities: PerArm

    @staticmethod
    def serves(prior: Transitions) -> bool:
        return prior.uninformative

    @compiled
    def refresh(self, advice: Advice) -> None:
        self.reviewed = TINY  # A review in which no time passes.

    @compiled
    def drawn(self, arm: int, traffic: Traffic) -> None:
        self.curiosity[arm] = 0.0
        self.rise += PROBING / self.arms
        self.breakers.drawn(arm, traffic)

    @compiled
    def answered(self, outcome: Outcome, traffic: Traffic) -> None:
        failed = self._is_failure(outcome.loss)
        if outcome.load >= 0.0 or not failed:  # An overdue failure is old news.
            self.breakers.answered(outcome, failed, traffic.now)
            self.restless |= failed

    @compiled
    def learn(self, outcome: Outcome, advice: Advice, program: Floats) -> None:
        arm, filters = outcome.arm, self.filters
        if not outcome.serial:
            self.rise += PROBING * outcome.pace / self.arms
        elif self.breakers.was_over(outcome) and not self.all_full:
            return  # The breaker accounts for it, and under its limit the arm is as it was.
        loss, change = self.scale.admit(outcome)
        unsettled = filters.follow(change)
        size = self.scale.unclipped(outcome.cost) if loss == WORST else 0.0
        wild = size > FAR
        self.tails.learn(arm, size * self.scale.span() if wild else 0.0)
        # The calls that were under way when a leader fell do not show that its fall will last.
        lasting = 1.0 - outcome.probability if outcome.age and arm != advice.leader else 1.0
        unsettled |= self._observe(arm, loss, outcome.load, lasting)
        forecast, leeway = filters.forecast(arm) + self._charge(arm), filters.leeway(arm)
        advice.forecasts[arm], advice.variances[arm] = forecast, leeway
        if arm == advice.leader:
            self.best = forecast
        else:
            self.runner_up = min(self.runner_up, forecast)
            self.plausibilities[arm] = plausibility(forecast, leeway, self.best)
            self.curiosity[arm] = 0.0 if loss > self.best else FOLLOW_UP
        unsettled |= wild or (self.runner_up < self.best and not self.restless)
        self.reviewed += filters.review(outcome, unsettled)

    @compiled
    def advise(self, advice: Advice, traffic: Traffic) -> None:
        if self.reviewed:
            self.tails.age(self.reviewed)
            self.crowding.review(self.reviewed, total_of(traffic.in_flight) / self.arms)
        silent = len(traffic.silences) > 0 and largest_of(traffic.silences) >= 1.0
        if self.reviewed or self.restless or silent:
            self._forecast(advice, traffic)
            self._judge(advice)
        self._weigh(advice)
        self.rise = self.reviewed = 0.0

    @compiled
    def _is_failure(self, loss: float) -> bool:
        """Whether a loss is an expiry, or nearer the worst loss than the worst arm's forecast."""
        bar = self.worst + 0.5 * (WORST - min(self.worst, 1.0))
        return math.isnan(loss) or self.scale.unclipped(loss) > bar

    @compiled
    def _observe(self, arm: int, loss: float, load: float, lasting: float) -> bool:
        """Teach the filter and the crowding. Say whether the arm's mean has jumped."""
        filters = self.filters
        mean = filters.mean(arm) if filters.knows(arm) else 0.0
        excess = self.crowding.excess(arm, load, mean) if load >= 0.0 else 0.0
        gain, jumped = filters.observe(arm, loss, excess, lasting)
        if load >= 0.0:
            self.crowding.learn(arm, load, mean, loss - mean, filters.noise_at(mean + excess), gain)
        return jumped

    @compiled
    def _charge(self, arm: int) -> float:
        """What an arm's wild losses cost above those of the others."""
        return self._cost(arm, self.tails.excess_rate(arm)) if self.tails.exist() else 0.0

    @compiled
    def _cost(self, arm: int, wild_rate: float) -> float:
        size = self.tails.mean_size(arm) / (self.scale.span() + TINY**2)
        return wild_rate * min(size, 1.0 / TINY)

    @compiled
    def _forecast(self, advice: Advice, traffic: Traffic) -> None:
        forecasts, variances, filters = advice.forecasts, advice.variances, self.filters
        for arm in range(len(forecasts)):
            forecasts[arm], variances[arm] = filters.forecast(arm), filters.leeway(arm)
        worst, all_full, restless = 0.0, True, False
        for arm in range(len(traffic.in_flight)):
            if filters.knows(arm):
                worst = max(worst, forecasts[arm])
            forecasts[arm] += self.crowding.marginal(arm, traffic.in_flight[arm], filters.mean(arm))
            restless |= self.crowding.matters(arm) or self.breakers.is_set(arm, traffic)
            if self.breakers.is_full(arm, traffic):
                forecasts[arm] += FULL * (2.0 if traffic.silences[arm] >= 1.0 else 1.0)
                variances[arm] = max(variances[arm], TINY)  # Even if it has never answered.
            else:
                all_full = False
        self.worst, self.all_full, self.restless = worst, all_full, restless
        for arm in range(len(forecasts) if self.tails.exist() else 0):
            forecasts[arm] += self._charge(arm)

    @compiled
    def _judge(self, advice: Advice) -> None:
        self.best, self.runner_up = advice.rank()
        forecasts, variances = advice.forecasts, advice.variances
        best, plausibilities = self.best, self.plausibilities
        for arm in range(len(forecasts)):
            plausibilities[arm] = plausibility(forecasts[arm], variances[arm], best)
        if advice.leader == NO_LEADER or not self.tails.exist():
            return
        # Only a steady share of calls can show that another arm has fewer wild losses.
        rate = self.tails.rate(advice.leader)
        within, rivals = best + self._cost(advice.leader, rate), 0
        for arm in range(len(forecasts)):
            rivals += forecasts[arm] < within
        least = min(CHECKS * rate / max(rivals - 1, 1), 1.0) ** (1 / 8)  # Undoes `sharpened`.
        for arm in range(len(forecasts)):
            if forecasts[arm] < within:
                plausibilities[arm] = max(plausibilities[arm], least)

    @summing
    def _weigh(self, advice: Advice) -> None:
        curiosity, plausibilities, weights = self.curiosity, self.plausibilities, advice.weights
        rise, total = min(self.rise, 1.0), 0.0
        for arm in range(len(weights)):
            curiosity[arm] = risen = curiosity[arm] + rise * (1.0 - curiosity[arm])
            weights[arm] = weight = sharpened(risen + (1.0 - risen) * plausibilities[arm])
            total += weight
        advice.total = total
