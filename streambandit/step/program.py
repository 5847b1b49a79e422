"""A prior's transition operator, written as a short list of operations on rows of class weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import PriorError
from . import layout
from .layout import Floats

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
    # The slopes multiply a rate, which is 1/t after t rounds unless the update tunes it.
    tuned_rate: bool = False
    # Arms lie side by side, so a loss also says something about the arm's neighbours.
    nearby: bool = False
    ring: bool = False
    operations: list[tuple[float, ...]] = field(default_factory=list, init=False)
    edges: list[tuple[int, int, float]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if self.arms * self.rows > MAX_CLASSES:
            raise PriorError(
                f"{self.arms:,} arms with {self.rows:,} states each pass the limit of "
                f"{MAX_CLASSES:,} classes; use fewer, or buckets=True for a long memory"
            )

    def stay(self, target: int, source: int, *, keep: float = 0.0, gain: float = 1.0) -> None:
        """Weight stays on its arm."""
        self.operations.append((layout.STAY, target, source, keep, 0, gain, 0, 0, 0))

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
        self.operations.append(
            (layout.SPREAD, target, source, keep, keep_slope, gain, gain_slope, 0, 0)
        )

    def glide(self, gears: Floats) -> None:
        """Each row slides at its own speed, by a table of rows by `GEAR`. This excludes `link`."""
        lane = self.arms + 2 * (1 - int(gears[0, layout.STRIDE]))
        scratch_rows = 1 + math.ceil((self.rows + 1) * lane / self.arms)
        self.operations.append((layout.GLIDE, self.rows + scratch_rows - 1, 0, 0, 0, 1, 0, 0, 0))
        self.edges.extend(map(tuple, gears.reshape(-1, layout.EDGE)))

    def link(
        self,
        target: int,
        source: int,
        edges: Sequence[tuple[int, int, float]],
        *,
        keep: float = 0.0,
    ) -> None:
        """Weight follows (from arm, to arm, weight) edges. Rows must differ."""
        first = len(self.edges)
        self.operations.append((layout.LINK, target, source, keep, 0, 1, 0, first, len(edges)))
        self.edges.extend(edges)

    def update(self, exact: bool) -> int:
        if exact:
            return layout.EXACT
        return (
            layout.NEARBY if self.nearby else layout.TUNING if self.tuned_rate else layout.POSTERIOR
        )

    @property
    def glides(self) -> bool:
        """Whether this is a glide, which is then the only operation."""
        return any(operation[layout.MOVE] == layout.GLIDE for operation in self.operations)

    def program(self, learning_rate: float | None, loss_range: tuple[float, float]) -> Floats:
        """Pack the operator and the update's settings for the compiled step."""
        operations = np.array(self.operations, float).reshape(-1, layout.OPERATION)
        edges = np.array(self.edges, float).ravel()
        last_row = int(operations[:, [layout.TARGET, layout.SOURCE]].max(initial=0))
        scratch = np.zeros(max(0, last_row + 1 - self.rows) * self.arms)
        header = np.zeros(layout.PROGRAM_HEADER)
        if learning_rate is not None:
            header[layout.LEARNING_RATE] = learning_rate
            header[layout.LOSS_LOW] = loss_range[0]
            header[layout.LOSS_SPAN] = loss_range[1] - loss_range[0]
        header[layout.RING] = self.ring
        header[layout.EDGES_AT] = len(header) + operations.size
        header[layout.SCRATCH_AT] = header[layout.EDGES_AT] + edges.size
        return np.concatenate([header, operations.ravel(), edges, scratch])
