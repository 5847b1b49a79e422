"""What an arm is, and what makes a valid list of them."""

import numbers
from collections import Counter
from collections.abc import Iterable

Arm = str | int

MAX_ARMS = 1_000_000


def checked_arms(arms: Iterable[Arm]) -> tuple[Arm, ...]:
    """Return the arms as plain strings and integers, or say what is wrong with them."""
    if isinstance(arms, str | bytes | set | frozenset) or not isinstance(arms, Iterable):
        raise TypeError(f"arms must be a list of names in a fixed order, not {arms!r}")
    checked: list[Arm] = []
    for arm in arms:
        if isinstance(arm, str):
            checked.append(str.__str__(arm))
        elif isinstance(arm, numbers.Integral) and not isinstance(arm, bool):
            checked.append(int(arm))
        else:
            raise TypeError(f"arm {arm!r} is neither a string nor an integer")
        if len(checked) > MAX_ARMS:
            raise ValueError(f"there are more arms than the limit of {MAX_ARMS:,}")
    if not checked:
        raise ValueError("there must be at least one arm")
    if len(set(checked)) < len(checked):
        repeated = Counter(checked).most_common(1)[0][0]
        raise ValueError(f"arm {repeated!r} is listed twice")
    return tuple(checked)
