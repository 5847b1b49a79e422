"""What callers hand a router, checked at once: one bad value must not spoil a batch later."""

import math
import numbers
from collections.abc import Iterable
from typing import SupportsFloat

import msgspec

from streambandit.stream.events import MAX_NAME_LENGTH


class RouterDecision(msgspec.Struct, frozen=True, gc=False):
    """A router's choice. Hand it back with its loss."""

    key: str
    id: int
    arm: str
    probability: float


def checked_name(kind: str, name: object) -> str:
    """A key or an arm as it goes on the wire."""
    if not isinstance(name, str | bool) and isinstance(name, numbers.Integral):
        name = str(name)
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(
            f"{kind} {name!r:.50} must be an integer, or text of 1 to {MAX_NAME_LENGTH} characters"
        )
    return name.encode().decode()  # Refuses lone surrogates, and makes a subclass plain text.


def checked_arms(arms: Iterable[str | int]) -> list[str]:
    if isinstance(arms, str):
        raise ValueError(f"arms is the one string {arms!r:.50}; give a list of arms")
    if not (names := list(dict.fromkeys(checked_name("arm", arm) for arm in arms))):
        raise ValueError("arms is empty; give at least one")
    return names


def checked_loss(loss: SupportsFloat) -> float:
    if isinstance(loss, str) or not hasattr(loss, "__float__") or not math.isfinite(loss):
        raise ValueError(
            f"loss {loss!r:.50} is not a finite number; where there is none, call time_out"
        )
    return float(loss)


def checked_decision(decision: RouterDecision) -> RouterDecision:
    """For one that may have been stored and built again."""
    key, arm = checked_name("key", decision.key), checked_name("arm", decision.arm)
    if not 0 < (probability := float(decision.probability)) <= 1:
        raise ValueError(f"probability {probability} must be above 0 and at most 1")
    return RouterDecision(key, int(decision.id), arm, probability)
