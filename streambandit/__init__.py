"""A bandit for streams whose best answer keeps changing."""

from typing import TYPE_CHECKING

from .lazy import lazy_exports

if TYPE_CHECKING:
    from . import priors, theory
    from .decision import Decision
    from .errors import PriorError, StateError
    from .estimator import SwitchingBandit
    from .policy import SwitchingPolicy

__all__ = [
    "Decision",
    "PriorError",
    "StateError",
    "SwitchingBandit",
    "SwitchingPolicy",
    "priors",
    "theory",
]

__getattr__ = lazy_exports(
    __name__,
    decision=["Decision"],
    errors=["PriorError", "StateError"],
    estimator=["SwitchingBandit"],
    policy=["SwitchingPolicy"],
    priors=[],
    theory=[],
)
