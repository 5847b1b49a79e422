"""How a prior describes Eq. 22: as a short list of operations on rows of class weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...errors import PriorError
from ..jit import Floats
from .program import LINK, SPREAD, STAY, Gears, Operation, Program

MAX_CLASSES = 4_000_000


@dataclass
class Transitions:
    """One round of Eq. 22, as operations that run in order and in place.

    Rows from `rows` on are scratch space. Every operation costs as much as the arms or the edges
    that it touches, so a round never costs the square of the arms.
    """

    arms: int
    rows: int
    # The weight of each row in the first round. Rows left out start empty.
    start: Sequence[float] = (1.0,)
    # The prior says nothing of when or where the best arm changes.
    uninformative: bool = False
    # In place of operations: arms lie side by side, and each row slides at its own speed.
    gears: Gears | None = None
    ring: bool = False
    _operations: list[tuple[float, ...]] = field(default_factory=list, init=False)
    _edges: list[tuple[int, int, float]] = field(default_factory=list, init=False)
    _last_row: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.arms * self.rows > MAX_CLASSES:
            raise PriorError(
                f"{self.arms:,} arms with {self.rows:,} states each pass the limit of "
                f"{MAX_CLASSES:,} classes; use fewer, or buckets=True for a long memory"
            )

    def stay(self, target: int, source: int, *, keep: float = 0.0, gain: float = 1.0) -> None:
        """Weight stays on its arm."""
        self._add(STAY, target, source, keep, 0, gain, 0, 0, 0)

    def spread(
        self,
        target: int,
        source: int,
        *,
        keep: float = 0.0,
        gain: float = 1.0,
        keep_slope: float = 0.0,
        gain_slope: float = 0.0,
    ) -> None:
        """Weight goes to all other arms alike. It stays if there is no other."""
        self._add(SPREAD, target, source, keep, keep_slope, gain, gain_slope, 0, 0)

    def link(
        self,
        target: int,
        source: int,
        edges: Sequence[tuple[int, int, float]],
        *,
        keep: float = 0.0,
    ) -> None:
        """Weight follows (from arm, to arm, weight) edges. Rows must differ."""
        self._add(LINK, target, source, keep, 0, 1, 0, len(self._edges), len(edges))
        self._edges.extend(edges)

    def _add(self, move: int, target: int, source: int, *rest: float) -> None:
        """Takes the fields of an `Operation`, in their order."""
        self._operations.append((move, target, source, *rest))
        self._last_row = max(self._last_row, target, source)

    def program(self) -> Floats:
        header = Program(np.zeros(Program.size.fixed), 0, 0, 0)
        operations, edges = np.ravel(self._operations), np.ravel(self._edges)
        scratch = max(0, self._last_row + 1 - self.rows) * self.arms
        if self.gears is not None:
            lane = self.arms + 2 * (1 + math.ceil(self.gears.stride.max()))
            edges, scratch = self.gears.values, 3 * self.arms + (self.rows + 1) * lane
        header.edges_at = header.end + len(self._operations) * Operation.size.fixed
        header.scratch_at, header.ring = header.edges_at + len(edges), self.ring
        return np.concatenate([header.values, operations, edges, np.zeros(scratch)])
