"""Advisers learn losses, forecast them, and advise a distribution over the arms.

To add one, write an `Adviser` in a file of its own, and list it here.
"""

from ..weights.transitions import Transitions
from .base import Adviser
from .beams import Beams
from .posterior import Posterior
from .tracker import Tracker

__all__ = ["ADVISERS", "Adviser", "adviser_for"]

# A self-tuning learner gets the first that serves its prior.
ADVISERS: list[type[Adviser]] = [
    Beams,
    Tracker,
    Posterior,
]


def adviser_for(prior: Transitions) -> type[Adviser]:
    return next(adviser for adviser in ADVISERS if adviser.serves(prior))
