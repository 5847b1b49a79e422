"""Importance-weighted estimates of a policy's mean, and whether the log can support them."""

from dataclasses import dataclass

import numpy as np

from streambandit.evaluation.columns import Floats

_Z = 1.959964
# With fewer effective decisions than this, the intervals miss the truth too often.
LEAST_EFFECTIVE_SIZE = 50
# Rare outcomes carry the whole estimate: with a handful of clicks, it says little.
LEAST_EFFECTIVE_OUTCOMES = 5
# Weights average 1 where the log covers the policy. Smaller gaps only widen the interval.
_MOST_UNCOVERED = 0.1


@dataclass(frozen=True)
class Mean:
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """What a policy would have averaged. `doubt` says why not to trust it, or is None."""

    inverse_propensity: Mean
    self_normalised: Mean | None
    effective_size: float
    mean_weight: float
    doubt: str | None


def estimate(values: Floats, weights: Floats) -> Estimate:
    """Estimate a mean from logged values, each weighted by new over logged probability.

    The inverse-propensity estimate, Σwv / n, is unbiased. The self-normalised one, Σwv / Σw, has a
    small bias and usually far less noise.

    Examples
    --------
    >>> values, weights = np.tile([10.0, 30.0], 500), np.tile([2.0, 0.0], 500)
    >>> result = estimate(values, weights)
    >>> result.self_normalised.value, result.effective_size, result.doubt
    (10.0, 500.0, None)
    """
    total, count = float(weights.sum()), len(weights)
    lowest, highest = float(values.min()), float(values.max())
    if total == 0:
        nothing = Mean(0.0, min(lowest, 0.0), max(highest, 0.0))
        return Estimate(nothing, None, 0.0, 0.0, "the log never plays what this policy would")
    squares = float(weights @ weights)
    # The chance shortfall of the weights, were each row's weight drawn like those seen.
    noise = float(np.sqrt(max(squares - total**2 / count, 0.0)))
    uncovered = max(count - total - _Z * noise, 0.0) / count
    # Plain normal intervals are too narrow when the rare, heavy outcome has not come up. So each
    # end allows for one more decision with the most extreme value logged, and a weight typical of
    # those that make the variance.
    # Whatever share of the policy the log misses may have that value too.
    extra = float(weights**2 @ weights) / squares
    ends = []
    for extreme, side in (lowest, -1), (highest, 1):
        v, w = np.append(values, extreme), np.append(weights, extra)
        plain = (w @ v / count) + side * _Z * np.std(w * v) / np.sqrt(count)
        mean = w @ v / (total + extra)
        normalised = mean + side * _Z * np.linalg.norm(w * (v - mean)) / (total + extra)
        normalised += uncovered * (extreme - normalised)
        ends.append(
            (float(plain + uncovered * extreme), float(np.clip(normalised, lowest, highest)))
        )
    weighted = float(weights @ values)
    return Estimate(
        _mean(weighted / count, ends[0][0], ends[1][0]),
        _mean(weighted / total, ends[0][1], ends[1][1]),
        total**2 / squares,
        total / count,
        _doubt(values, weights, total**2 / squares, noise),
    )


def _mean(value: float, low: float, high: float) -> Mean:
    return Mean(value, min(low, value), max(high, value))


def _doubt(values: Floats, weights: Floats, effective_size: float, noise: float) -> str | None:
    if effective_size < LEAST_EFFECTIVE_SIZE:
        return (
            f"the log is worth only {effective_size:.0f} decisions of this policy, "
            f"and {LEAST_EFFECTIVE_SIZE} are needed"
        )
    gap = float(weights.mean()) - 1
    if abs(gap) > max(_MOST_UNCOVERED, 3 * noise / len(weights)):
        if gap < 0:
            return (
                f"about {-gap:.0%} of this policy's choices were seldom or never tried in the log"
            )
        return f"the weights average {gap + 1:.2f} and not 1, so the logged probabilities are off"
    unusual = values != np.median(values)
    if 0 < unusual.mean() < 0.1:
        rare = weights[unusual]
        outcomes = rare.sum() ** 2 / (rare @ rare) if rare.any() else 0.0
        if outcomes < LEAST_EFFECTIVE_OUTCOMES:
            return (
                f"nearly all values are equal, and the log is worth only {outcomes:.1f} of the "
                f"rare others for this policy; {LEAST_EFFECTIVE_OUTCOMES} are needed"
            )
    return None
