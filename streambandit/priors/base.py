"""The class that every prior extends."""

import enum
import inspect
import numbers
from collections.abc import Hashable, Mapping
from typing import Any

from ..arms import Arm
from ..core.weights.transitions import Transitions
from ..errors import PriorError


class Others(enum.Enum):
    OTHERS = "OTHERS"


OTHERS = Others.OTHERS
"""In place of an arm in `Prior.transitions`: all other arms alike, at the cost of one edge."""


class Prior:
    """A weight assignment over sequences of arms, built round by round (Eq. 8).

    To write one, override `transitions`. Keep each argument of `__init__` in an attribute of the
    same name, so that a checkpoint can tell when it is loaded under other arguments.

    Attributes
    ----------
    start
        The auxiliary state σ of the first round.
    state_type
        The type of σ, by which states are read back from a checkpoint. Left out, states are
        `None`, numbers, strings and tuples of them, or else of the same class as `start`.
    depends_on_round
        Set it to False if the weights never change. `transitions` then runs once for each class,
        with `round=0`, instead of in every round, and the prior is as fast as a built-in one.

    Examples
    --------
    Switches grow rarer with time, and never come twice in a row:

    >>> from streambandit import SwitchingBandit, priors
    >>> class Settling(priors.Prior):
    ...     start = "fresh"
    ...
    ...     def transitions(self, arm, state, arms, round):
    ...         rate = 0 if state == "fresh" else 1 / round
    ...         return {(arm, "settled"): 1 - rate, (priors.OTHERS, "fresh"): rate}
    >>> bandit = SwitchingBandit(["a", "b"], prior=Settling(), seed=1)
    >>> for _ in range(200):
    ...     decision = bandit.decide()
    ...     bandit.learn(decision, {"a": 0.9, "b": 0.1}[decision.arm])
    >>> bandit.probabilities()["b"] > 0.8
    True
    """

    start: Hashable = None
    state_type: Any = None
    depends_on_round: bool = True

    def transitions(
        self, arm: Arm, state: Any, arms: tuple[Arm, ...], round: int
    ) -> Mapping[tuple[Arm | Others, Any], float]:
        """Say where the class (`arm`, `state`) goes after round `round`, which counts from 1.

        Return weights by (next arm, next state). They must sum to one.
        """
        raise NotImplementedError

    def _operator(self, arms: tuple[Arm, ...]) -> Transitions:
        """Built-in priors give their operator directly, in place of `transitions`."""
        raise PriorError(f"{type(self).__name__} must override transitions()")

    def _check_names(self, arms: tuple[Arm, ...]) -> None:
        """Refuse a new learner's arms if the prior seems to misspell them."""

    def _parameters(self) -> dict[str, Any]:
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._parameters().items())
        return f"{type(self).__name__}({arguments})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))


def checked_weight(name: str, value: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= value <= 1:
        raise PriorError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def checked_count(name: str, value: int, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
        raise PriorError(f"{name} must be a whole number of {least} or more, not {value!r}")
    return int(value)
