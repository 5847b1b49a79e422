"""Events in, decisions and state changes out. Nothing here does I/O or reads a clock."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from .engine import Engine
    from .feeding import Output, Rejection, feed
    from .outputs import REJECTION_CODES, Answer, Policy
    from .settings import Settings

__all__ = [
    "REJECTION_CODES",
    "Answer",
    "Engine",
    "Output",
    "Policy",
    "Rejection",
    "Settings",
    "feed",
]

__getattr__ = lazy_exports(
    __name__,
    engine=["Engine"],
    feeding=["Output", "Rejection", "feed"],
    outputs=["REJECTION_CODES", "Answer", "Policy"],
    settings=["Settings"],
)
