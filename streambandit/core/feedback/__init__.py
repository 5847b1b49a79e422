"""Which decisions are open, in what order losses are learned, and what an overdue one counts as."""

from .messages import Outcome, Traffic
from .order import NEVER, NOW, Feedback
from .queue import Queue

__all__ = ["NEVER", "NOW", "Feedback", "Outcome", "Queue", "Traffic"]
