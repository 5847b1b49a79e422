"""Replay in which a value is also a wait, so that quick answers are learned before slow ones."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Any, TypeVar

import numpy as np

from streambandit.evaluation.columns import Floats, Indices
from streambandit.evaluation.table import Table

Ticket = TypeVar("Ticket")

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class Waits:
    """Rounds are evenly spaced requests, `rate` to a second, and values are waits in `unit`."""

    rate: float
    unit: str

    @classmethod
    def checked(
        cls, table: Table, rate: float | None, unit: str | None, delay: int
    ) -> "Waits | None":
        """What the options ask for, which is None if they leave waits out."""
        if rate is None and unit is None:
            return None
        units = ", ".join(_PER_SECOND)
        if unit is None:
            raise ValueError(f"--rate needs --wait, the unit of the table's values: {units}")
        if unit not in _PER_SECOND:
            raise ValueError(f"--wait is the unit of the table's values: {units}; got {unit!r}")
        if rate is None:
            raise ValueError("--wait needs --rate, the number of requests a second")
        if not 0 < rate < math.inf:
            raise ValueError(f"--rate is a finite number of requests a second above 0; got {rate}")
        if delay:
            raise ValueError("--wait and --delay both say when a loss arrives; leave one out")
        if table.higher_is_better:
            raise ValueError(
                "--wait takes the values as waits, and --higher-is-better as rewards; "
                "use --delay for rewards that come late"
            )
        row, arm = np.unravel_index(table.values.argmin(), table.values.shape)
        if (least := table.values[row, arm]) < 0:
            raise ValueError(
                f"arm {table.arms[arm]!r} has {least:g} in round {row + 1:,}, and a wait cannot be "
                "negative; if that marks a lost call, leave the cell empty"
            )
        return cls(float(rate), unit)

    def rounds(self, wait: float) -> float:
        """How many requests are made during a wait, and so are in flight if it is the mean."""
        return wait * self.rate / _PER_SECOND[self.unit]

    def play(
        self,
        values: Floats,
        decide: Callable[[], tuple[int, Ticket]],
        report: Callable[[Ticket, int, int], None],
        played: Indices,
        stops: Iterable[int],
    ) -> Iterator[int]:
        """Fill `played` with the arms that `decide` gives, pausing before each round in `stops`.

        A call that has ended is handed to `report`, as its ticket, round and arm, before the next
        decision. Only calls in flight are held, and none that would end after the table does.
        """
        in_flight: list[tuple[float, int, int, Any]] = []
        pauses, last = set(stops), len(values) - 1
        for now in range(len(values)):
            while in_flight and in_flight[0][0] <= now:
                _, made, arm, ticket = heappop(in_flight)
                report(ticket, made, arm)
            if now in pauses:
                yield now
            arm, ticket = decide()
            played[now] = arm
            if (end := now + self.rounds(values.item(now, arm))) <= last:
                heappush(in_flight, (end, now, arm, ticket))
