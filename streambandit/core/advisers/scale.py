"""Losses in any unit, brought to a scale on which the recent ones span 0 to 1.

The range widens only by a fraction for each loss, and for an outlier only if outliers are common.
So one wild value counts as a plainly bad (or good) one, while values that recur are soon taken at
their real size.

It narrows to the extremes of the last two blocks of losses. Blocks double in length, so that a wild
first loss is soon forgotten. A loss counts toward a block only if it differs from the one before,
so that rare events are kept in mind, and only as far as its arm was unlikely, so that the other
arms' losses are.
"""

import math
from typing import NamedTuple

from ..fading import TINY, faded
from ..feedback import Outcome
from ..jit import clipped, compiled
from ..state import State

# How far past the range one loss can reach. More believes a new scale sooner, and outliers too.
REACH = 0.25
# Longer blocks remember rarer extremes, and take longer to forget a storm.
LONGEST_BLOCK = 1024.0
# Outliers widen the range while they are this part of so many recent losses. Rarer ones would add
# up until they hid all gaps between arms.
COMMON, OUTLIER_MEMORY = 0.01, 300.0
# One that lies this many ranges up is wild, and `tails` accounts for it until it is this common.
FAR, FAR_COMMON = 4.0, 0.15
WORST = 1.0 + REACH


class Rescaling(NamedTuple):
    """From the scale before a loss to the one after it. `stretch` is 0 if there was none before."""

    shift: float
    stretch: float


@compiled
def rescaled(value: float, change: Rescaling) -> float:
    return clipped(change.shift + change.stretch * value, 0.0, WORST)


class Scale(State):
    low: float
    high: float
    outlier_rate: float
    last: float
    block_length: float
    block_filled: float
    block_low: float
    block_high: float
    previous_low: float
    previous_high: float

    @compiled
    def admit(self, outcome: Outcome) -> tuple[float, Rescaling]:
        """Fit the range to a loss, and return the loss on the new scale. An expiry is the worst."""
        unchanged = Rescaling(0.0, 1.0)
        if math.isnan(outcome.loss):
            return WORST, unchanged
        loss = 0.25 * outcome.loss  # So that no difference of two losses overflows.
        if self.block_length == 0.0:
            self.block_length, self.low, self.high = 1.0, loss, loss
            self.block_low = self.block_high = self.previous_low = self.previous_high = loss
        low, high = self.low, self.high
        reach = REACH * (high - low)
        outlier = low < high and not low - reach <= loss <= high + reach
        rate = 1.0 / min(outcome.round, OUTLIER_MEMORY)
        self.outlier_rate = faded(self.outlier_rate, 1.0 if outlier else 0.0, rate)
        if outlier:
            # An arm that is seldom played has few chances to show that it is far off.
            far = loss > low + FAR * (high - low)
            if self.outlier_rate < (FAR_COMMON if far else COMMON * outcome.probability):
                return WORST if loss > high else 0.0, unchanged
            loss = clipped(loss, low - reach, high + reach)
        self._fit(loss, outcome.probability)
        span = self.high - self.low
        if span == 0.0:
            return 0.5, unchanged
        if self.low == low and self.high == high:
            return (loss - low) / span, unchanged
        shift = clipped((low - self.low) / span, -1.0 / TINY, 1.0 / TINY)
        return (loss - self.low) / span, Rescaling(shift, min((high - low) / span, 1.0 / TINY))

    @compiled
    def unclipped(self, loss: float) -> float:
        """Where a loss would lie on the scale as it is."""
        span = self.high - self.low
        return clipped((0.25 * loss - self.low) / span, -1.0 / TINY, 1.0 / TINY) if span else 0.5

    @compiled
    def span(self) -> float:
        return self.high - self.low

    @compiled
    def _fit(self, loss: float, probability: float) -> None:
        self.low, self.high = min(self.low, loss), max(self.high, loss)
        self.block_low, self.block_high = min(self.block_low, loss), max(self.block_high, loss)
        if loss != self.last:
            self.block_filled += 1.0 - probability
        self.last = loss
        if self.block_filled >= self.block_length:
            self.low = min(self.block_low, self.previous_low)
            self.high = max(self.block_high, self.previous_high)
            self.previous_low, self.previous_high = self.block_low, self.block_high
            self.block_low = self.block_high = loss
            self.block_filled, self.block_length = 0.0, min(2.0 * self.block_length, LONGEST_BLOCK)
