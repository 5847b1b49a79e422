"""Reads a state of format version 1 as today's parts.

That state is one array with no names: a header of 36 floats, then for each arm its share, five
statistics, and the prior's rows of class weights.
"""

import numpy as np

from ..core.advisers.strength import LARGEST
from ..core.jit import Floats
from ..errors import StateError
from .states import Fields, checked_floats

_HEADER = 36
# What the header holds from its eighth float on, by today's names. "" has no successor.
_FILTERS = (
    *(f"scale.{name}" for name in ("low", "high", "last", "block_length", "block_filled")),
    *(f"scale.{name}" for name in ("block_low", "block_high", "previous_low", "previous_high")),
    *("", "filters.count", "filters.overall_mean", "filters.noise", "filters.dispersion"),
    *(f"filters.{name}" for name in ("covariance", "fast_variance", "persistence", "jump_rate")),
    *("caution", "best", "runner_up", "lateness", "", "filters.unreviewed"),
    *("best_mean", "other_mean", "best_count", "other_count"),
)
_FILTERS_BY_ARM = [f"filters.{name}" for name in ("means", "variances", "fast", "slow", "long_run")]
_BEAMS = (
    *("strength.floor", "strength.unit", "lobe.count", "", "", "", "", "lobe.noise"),
    *("lobe.fading", "lobe.width", "lobe.height", "lobe.record", "", "", "", "lobe.failure_chance"),
)


def fields_of_version_1(data: bytes, arms: int, exact: bool) -> dict[str, Fields]:
    """The fields of each part that the state might stand for. The others start afresh."""
    floats = checked_floats(data, len(data) // 8)
    if len(floats) < _HEADER + 7 * arms or len(floats) != _HEADER + (6 + floats[1]) * arms:
        raise StateError(f"the saved weights do not fit {arms} arms")
    seed, draws, rounds, total, leader = floats[2:7].tolist()
    header, weights = floats[7:_HEADER].tolist(), floats[_HEADER + 6 * arms :]
    shares, *statistics = floats[_HEADER : _HEADER + 6 * arms].reshape(6, arms)
    if not (total > 0 and weights.max() > 0):
        raise StateError("the saved state is damaged: no arm has any weight")
    filters = dict(zip((*_FILTERS_BY_ARM, *_FILTERS), (*statistics, *header), strict=False))
    forecasts = variances = np.zeros(arms)
    if leader:  # Only the filters name one.
        means, variances, fast = statistics[:3]
        forecasts = means + filters["filters.persistence"] * fast
        forecasts += filters["caution"] * variances**0.5
    return {
        "allocation": {"seed": seed, "draws": draws},
        "feedback": {"rounds": rounds, "lateness": filters["lateness"] if leader else 0.0},
        "advice": {
            "total": total,
            "weights": np.zeros(arms) if exact else shares,
            "forecasts": forecasts,
            "variances": variances / 3.4,
            "leader": leader - 1,
        },
        "shares": {"by_arm": shares / total},
        "class_weights": {"table": weights} if exact else {},
        "queue": {},
        "adviser": {},
        "tracker": {
            **filters,
            "plausibilities": weights / weights.max(),
        },
        "posterior": {**filters, "beliefs": weights},
        "beams": _beams(header, statistics, weights),
    }


def _beams(header: list[float], statistics: list[Floats], weights: Floats) -> Fields:
    fields = dict(zip(_BEAMS, header, strict=False))
    if not fields["lobe.count"]:  # Nothing was learned, and the model may not have been guessed.
        fields |= dict.fromkeys(["lobe.width", "lobe.height", "lobe.record"], 1.0)
        fields |= {"lobe.noise": 0.25, "lobe.fading": 0.1}
    fields["lobe.noise"] += 0.001  # Which was added wherever the noise was used.
    for name in ("strength.floor", "strength.unit"):  # Signals were shrunk by 2¹².
        fields[name] = min(max(fields[name] * 4096, -LARGEST), LARGEST)
    heights = statistics[0] if statistics[0].any() else np.ones_like(statistics[0])
    return {**fields, "heights": heights, "belief_by_arm": statistics[1], "beliefs": weights}
