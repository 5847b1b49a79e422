"""Turning a loss, in any unit, into the strength of a signal: 0 on the floor, 1 on a usual peak.

A lone wild loss is cut down to size. When the floor and the unit no longer fit the losses at all,
learning starts again.
"""

import math

from ..jit import clipped, compiled
from ..state import State

# Signals and units stay below this, and units above its inverse, so that products stay finite.
LARGEST = 1e303
# A strength past ± this is wild. Less shields the model sooner, and takes real peaks for outliers.
WILD = 20.0
# Learning starts again once wild losses outnumber others by this. Less is quicker, and rasher.
WILD_RUN = 6
# It also does if so many signals span less than this part of the unit. More restarts in a calm.
WINDOW, LEAST_SPAN = 32, 0.01


class Strength(State):
    floor: float
    # 0 until two losses differ.
    unit: float
    wild_run: int
    in_window: int
    lowest: float
    highest: float

    @compiled
    def of(self, loss: float) -> tuple[float, bool]:
        """The strength, and whether learning starts again. A wildly bad loss is NaN, a failure."""
        if math.isnan(loss):
            return math.nan, False
        signal = clipped(-loss, -LARGEST, LARGEST)
        restarted = self._watch_span(signal)
        if self.unit == 0.0:
            return 0.0, False
        if abs(signal - self.floor) <= WILD * self.unit:
            self.wild_run = max(self.wild_run - 1, 0)
        else:
            self.wild_run += 1
            if self.wild_run < WILD_RUN:
                return WILD if signal > self.floor else math.nan, restarted
            restarted = self._restart(min(self.floor, signal), max(self.floor, signal))
        return (signal - self.floor) / self.unit, restarted

    @compiled
    def is_known(self) -> bool:
        return self.unit > 0.0

    @compiled
    def adjust(self, rise: float, growth: float) -> float:
        """Raise the floor and grow the unit, by parts of the unit. Return the old over the new."""
        self.floor = clipped(self.floor + rise * self.unit, -LARGEST, LARGEST)
        old, self.unit = self.unit, clipped(self.unit * (1.0 + growth), 1.0 / LARGEST, LARGEST)
        return old / self.unit

    @compiled
    def _watch_span(self, signal: float) -> bool:
        """Start again if the signals differ, but there is no unit yet or it is far too large."""
        if self.in_window == 0:
            self.lowest = self.highest = signal
        self.lowest, self.highest = min(self.lowest, signal), max(self.highest, signal)
        self.in_window = (self.in_window + 1) % WINDOW
        span = self.highest - self.lowest
        too_large = self.in_window == 0 and span < LEAST_SPAN * self.unit
        unfit = span > 0.0 and (self.unit == 0.0 or too_large)
        return unfit and self._restart(self.lowest, self.highest)

    @compiled
    def _restart(self, low: float, high: float) -> bool:
        self.floor, self.unit, self.wild_run = low, clipped(high - low, 1.0 / LARGEST, LARGEST), 0
        return True
