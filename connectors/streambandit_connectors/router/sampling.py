"""A published policy, laid out for drawing from it."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Any, Self

import msgspec

from streambandit.core.advice import NO_LEADER
from streambandit.core.allocation.probabilities import allocate, shares_among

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
        """The probabilities that a worker would give these arms.

        >>> Wheel("abc", [0.625, 0.25, 0.125], 0.125).among("bc").probabilities
        [0.875, 0.125]
        """
        position_of = {arm: position for position, arm in enumerate(self.arms)}
        positions: Any = [position_of[arm] for arm in eligible]
        shares: Any = [max(probability - self.min_share, 0.0) for probability in self.probabilities]
        advice: Any = NO_LEADER, shares, shares
        if fallback := self.fallback:
            advice = (
                position_of.get(fallback.leader, NO_LEADER),
                fallback.forecasts,
                fallback.doubts,
            )
        chances: Any = [0.0] * len(positions)
        shares_among(positions, shares, advice[0], advice[1], advice[2], chances)
        allocate(chances, self.min_share, chances)
        return Wheel(eligible, chances, self.min_share)

    def remember(self, eligible: Sequence[str | int], subset: "Wheel") -> None:
        if len(self.subsets) < _MOST_SUBSETS:
            self.subsets[eligible] = subset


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
