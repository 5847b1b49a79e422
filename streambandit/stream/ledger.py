"""Which decisions await a loss, which are remembered against repeats, and when each is due.

A decision's wait starts when the log shows that it was *delivered*: at the first loss for it or a
later decision, or at a worker's tick. So a decision just made from an old request is not overdue.
"""

from collections.abc import Callable
from itertools import takewhile

import msgspec

OPEN, LEARNED, EXPIRED = range(3)

# Waits are measured this finely. More marks make every commit larger.
MARKS_PER_WINDOW = 32


class Entry(msgspec.Struct, array_like=True, gc=False):
    """A decision. `number` counts the engine's own from 1, and is 0 for one made elsewhere."""

    number: int
    key: str
    id: str
    arm: str
    probability: float
    time: float
    status: int = OPEN
    # In a closed loop, the decision that answered this one's loss.
    next_id: str | None = None
    # The learner's own number for it.
    serial: int = 0


class Progress(msgspec.Struct, array_like=True):
    """A ledger's counters."""

    decided: int = 0
    delivered: int = 0
    forgotten: int = 0
    # (time, decisions delivered by then, decisions closed by then), oldest first.
    marks: list[tuple[float, int, int]] = []
    next_mark: float = 0.0


class Ledger:
    """Open entries in the order of their making, and closed ones in the order of their closing."""

    def __init__(
        self,
        progress: Progress,
        opened: list[Entry],
        closed: list[Entry],
        most_remembered: int,
        on_forget: Callable[[list[Entry]], None],
    ) -> None:
        self.progress = progress
        self.open = {entry.number: entry for entry in opened}
        self.closed = closed
        self._most_remembered, self._on_forget = most_remembered, on_forget
        # Forgetting in blocks keeps its cost per entry small.
        self._forget_at = most_remembered + 1 + most_remembered // 64
        # The journal's bookmark, and the entries up to it that have closed since.
        self.saved_through = progress.decided
        self.settled: list[int] = []

    @property
    def closed_ever(self) -> int:
        return self.progress.forgotten + len(self.closed)

    def close(self, entry: Entry, status: int) -> None:
        entry.status = status
        if number := entry.number:
            del self.open[number]
            if number <= self.saved_through:
                self.settled.append(number)
        closed = self.closed
        closed.append(entry)
        if len(closed) >= self._forget_at:
            self._forget(len(closed) - self._most_remembered)

    def _forget(self, count: int) -> None:
        if count > 0:
            self._on_forget(self.closed[:count])
            del self.closed[:count]
            self.progress.forgotten += count

    def advance(self, before: float, now: float, window: float) -> list[Entry]:
        """Note what was so at `before`, forget what is old at `now`, and return what is overdue."""
        progress = self.progress
        progress.next_mark = now + window / MARKS_PER_WINDOW
        reached = progress.delivered, self.closed_ever
        if not progress.marks or progress.marks[-1][1:] != reached:
            progress.marks.append((before, *reached))
        due = [mark for mark in progress.marks if mark[0] + window <= now]
        if not due:
            return []
        del progress.marks[: len(due)]
        _, delivered, closed = due[-1]
        self._forget(closed - progress.forgotten)
        return list(takewhile(lambda entry: entry.number <= delivered, self.open.values()))

    def requested_by(self, time: float) -> list[Entry]:
        """The oldest open entries, as far as their requests are no later than `time`."""
        return list(takewhile(lambda entry: entry.time <= time, self.open.values()))
