"""A bandit for streams whose best answer keeps changing."""

import importlib
from typing import TYPE_CHECKING, Any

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

_HOMES = {
    "Decision": "decision",
    "PriorError": "errors",
    "StateError": "errors",
    "SwitchingBandit": "estimator",
    "SwitchingPolicy": "policy",
}


def __getattr__(name: str) -> Any:
    """Import on first use: numba and `river.bandit` take about a second each."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f".{_HOMES.get(name, name)}", __name__)
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
