"""How much an arm's losses rise with its own calls in flight.

A filter's mean belongs to a *usual load*, that of the calls behind it. At another load the loss is
taken to differ by the arm's elasticity, times the relative change in load, times the mean. That
form stays right when an arm changes speed. An arm has the elasticity of all arms, which is 0 until
it stands out from the noise, unless its own plainly differs.
"""

from ..fading import LONG_MEMORY, TINY, faded
from ..jit import clipped, compiled
from ..state import PerBusyArm, State

# What is remembered of an elasticity, as the inverse of its variance. Memory fades mostly as new
# information comes, since a load that is held steady tells nothing.
INFORMATION = 100.0
# An elasticity counts once its square is this many times its variance. More finds crowding later,
# and spreads traffic less by mistake.
SIGNIFICANCE = 9.0
# A cliff would give any slope. It is the breaker's business.
MOST_ELASTICITY = 3.0
# Arms start as if this were their elasticity, with this much information, so that none is flooded
# before its first answers are in. The guess fades as the calls in flight turn over so many times.
FIRST, FIRST_WEIGHT, FIRST_TURNOVERS = 2.0, 8.0, 10.0


class Crowding(State):
    # Sums for a regression of residuals on levers.
    pooled_product: float
    pooled_square: float
    # Of all arms. A change of load is measured against this too, so an idle arm is no sure thing.
    mean_load: float
    # How many times the calls in flight have been replaced.
    turnovers: float
    usual_loads: PerBusyArm
    products: PerBusyArm
    squares: PerBusyArm
    elasticities: PerBusyArm

    @compiled
    def matters(self, arm: int) -> bool:
        return bool(self.elasticities[arm] > 0.0)

    @compiled
    def excess(self, arm: int, load: float, mean: float) -> float:
        """What a call at this load costs above the mean."""
        return max(float(self.elasticities[arm]) * self._lever(arm, load, mean), -mean)

    @compiled
    def marginal(self, arm: int, load: float, mean: float) -> float:
        """The same, with what it adds to the arm's other calls, which is as much again."""
        return self.excess(arm, 2.0 * load, mean)

    @compiled
    def learn(
        self, arm: int, load: float, mean: float, residual: float, noise: float, gain: float
    ) -> None:
        """Take a residual from a filter's `mean`, which that filter has followed by `gain`."""
        lever = self._lever(arm, load, mean)
        self.usual_loads[arm] = faded(self.usual_loads[arm], load, gain)
        # The filter's own uncertainty counts as noise, and so does a long way from what is known.
        precision = (1.0 - gain) / (noise + lever * lever)
        product, square = lever * residual * precision, lever * lever * precision
        kept = 1.0 - square / INFORMATION
        self.products[arm] = kept * self.products[arm] + product
        self.squares[arm] = kept * self.squares[arm] + square
        self.pooled_product = kept * self.pooled_product + product
        self.pooled_square = kept * self.pooled_square + square

    @compiled
    def review(self, rounds: float, load: float) -> None:
        """`load` is the mean of all arms' calls in flight."""
        self.mean_load = load
        if load:
            self.turnovers += rounds / (load * self.arms)
        fading = rounds / (rounds + LONG_MEMORY)
        self.pooled_product = faded(self.pooled_product, 0.0, fading)
        self.pooled_square = faded(self.pooled_square, 0.0, fading)
        guess = FIRST_WEIGHT * max(1.0 - self.turnovers / FIRST_TURNOVERS, 0.0)
        product, square = self.pooled_product + FIRST * guess, self.pooled_square + guess
        pooled = max(_slope(product, square), 0.0)
        for arm in range(len(self.squares)):
            self.products[arm] = faded(self.products[arm], 0.0, fading)
            self.squares[arm] = square = faded(self.squares[arm], 0.0, fading)
            own = _slope(self.products[arm] - pooled * square, square)
            self.elasticities[arm] = clipped(pooled + own, 0.0, MOST_ELASTICITY)

    @compiled
    def _lever(self, arm: int, load: float, mean: float) -> float:
        usual = float(self.usual_loads[arm])
        return mean * (load - usual) / (usual + max(self.mean_load, 1.0))


@compiled
def _slope(product: float, square: float) -> float:
    """Shrunk to 0 unless it stands out from the noise."""
    return product / (square + TINY) * max(1.0 - SIGNIFICANCE * square / (product**2 + TINY), 0.0)
