"""Decisions in the caller's own process. It imports neither numba nor River."""

from .router import Router
from .values import RouterDecision

__all__ = ["Router", "RouterDecision"]
