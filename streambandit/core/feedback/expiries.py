"""What an expiry costs, where the user has not said.

Positive losses are taken for times or prices, and an expiry for a great many of them. Where losses
are often 0 or less, that comes to nothing, and it counts as a little worse than the worst.
"""

import math
import sys

from ..fading import MEMORY, faded
from ..jit import compiled
from ..state import State

# Times the geometric mean of recent losses. More leaves an arm over rarer expiries.
EXPIRY = 30.0
_SMALLEST, _LARGEST = sys.float_info.min, sys.float_info.max


class Expiries(State):
    count: float
    mean_logarithm: float

    @compiled
    def learn(self, loss: float) -> None:
        self.count = min(self.count + 1.0, MEMORY)
        logarithm = math.log(max(loss, _SMALLEST))
        self.mean_logarithm = faded(self.mean_logarithm, logarithm, 1.0 / self.count)

    @compiled
    def cost(self) -> float:
        """NaN until a loss has come."""
        cost = min(EXPIRY * math.exp(self.mean_logarithm), _LARGEST)
        return cost if self.count else math.nan
