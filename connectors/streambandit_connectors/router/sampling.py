"""A published policy, laid out for drawing from it."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Self

import msgspec

# Eligible sets remembered for each policy. Others are worked out anew on each call.
_MOST_SUBSETS = 64


class _Fallback(msgspec.Struct, gc=False):
    leader: str
    forecasts: list[float]
    doubts: list[Annotated[float, msgspec.Meta(ge=0)]]


class _Record(msgspec.Struct):
    """What a router needs of a policy record. Workers may add fields."""

    key: str
    arms: list[str]
    probabilities: list[float]
    min_share: float
    fallback: _Fallback | None = None


_decode = msgspec.json.Decoder(_Record).decode


class Wheel:
    """Arms with their probabilities. `bisect(edges, random())` is the index of a draw."""

    __slots__ = ("arms", "edges", "fallback", "min_share", "probabilities", "subsets")

    def __init__(
        self,
        arms: Sequence[str],
        probabilities: list[float],
        min_share: float,
        fallback: _Fallback | None = None,
    ) -> None:
        self.arms, self.probabilities, self.min_share = arms, probabilities, min_share
        self.fallback = fallback
        self.subsets: dict[Sequence[str | int], Wheel] = {}
        # Without the last edge, and those of trailing zeros, rounding cannot draw a dead arm.
        last = max(index for index, share in enumerate(probabilities) if share > 0)
        self.edges = list(accumulate(probabilities[:last]))

    @classmethod
    def uniform(cls, arms: Sequence[str]) -> Self:
        return cls(arms, [1 / len(arms)] * len(arms), 0.0)

    def among(self, eligible: Sequence[str]) -> "Wheel":
        """Each eligible arm keeps the floor, and their weights share out the rest.

        >>> Wheel("abc", [0.625, 0.25, 0.125], 0.125).among("bc").probabilities
        [0.875, 0.125]
        """
        floor, place_of = self.min_share, {arm: place for place, arm in enumerate(self.arms)}
        places = [place_of[arm] for arm in eligible]
        top = max(max(self.probabilities) - floor, 0.0) or 1.0
        weights = [max(self.probabilities[place] - floor, 0.0) / top for place in places]
        if self.fallback and self.fallback.leader not in eligible:
            weights = _raised(weights, places, self.fallback)
        if not (total := sum(weights)):
            return Wheel.uniform(eligible)
        rest = 1 - floor * len(eligible)
        return Wheel(eligible, [floor + rest * (weight / total) for weight in weights], floor)

    def remember(self, eligible: Sequence[str | int], subset: "Wheel") -> None:
        if len(self.subsets) < _MOST_SUBSETS:
            self.subsets[eligible] = subset


def _raised(weights: list[float], places: list[int], fallback: _Fallback) -> list[float]:
    """The weights as a worker has them without the leader (`step.standings.share_beside`)."""
    forecasts, doubts = fallback.forecasts, fallback.doubts
    best = min((forecasts[place] for place in places if doubts[place]), default=None)
    if best is None:
        return weights

    def support(place: int) -> float:
        doubt, gap = doubts[place], forecasts[place] - best
        return doubt / (doubt + gap * gap) if doubt else 1.0

    return [max(weight, support(place) ** 8) for weight, place in zip(weights, places, strict=True)]


def read_policy(value: bytes) -> tuple[str, Wheel]:
    """The key and the wheel of a policy record. Raises `ValueError` if it is not one."""
    record = _decode(value)
    arms, shares = record.arms, record.probabilities
    if not 0 < len(set(arms)) == len(arms) == len(shares):
        raise ValueError("it needs distinct arms, and one probability for each")
    if min(shares) < 0 or not math.isclose(sum(shares), 1, abs_tol=1e-6):
        raise ValueError("its probabilities do not sum to 1")
    if not 0 <= record.min_share * len(arms) <= 1 + 1e-6:
        raise ValueError(f"its arms cannot each have min_share {record.min_share}")
    if (fallback := record.fallback) and not len(fallback.forecasts) == len(fallback.doubts) == len(
        arms
    ):
        raise ValueError("its fallback needs one forecast and one doubt for each arm")
    return record.key, Wheel(arms, shares, record.min_share, fallback)
