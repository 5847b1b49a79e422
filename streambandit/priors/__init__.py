"""Weight assignments: which sequences of arms the bandit expects to be good.

A prior shapes the strategies that the bandit competes with. It does not constrain the arms that
are drawn: under `MinDwell`, two consecutive decisions can still differ.
"""

from .base import OTHERS, Prior
from .dwell import Graph, LastSwitch, MinDwell
from .moving import Moving
from .registry import from_spec
from .switching import FixedShare, Static, SwitchCount

__all__ = [
    "OTHERS",
    "FixedShare",
    "Graph",
    "LastSwitch",
    "MinDwell",
    "Moving",
    "Prior",
    "Static",
    "SwitchCount",
    "from_spec",
]
