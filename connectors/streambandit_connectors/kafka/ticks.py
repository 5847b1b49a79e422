"""Ticks, the only events that move an engine's clock on Kafka.

A tick for time T is held back until the whole group has committed all input that was in the log at
T. By then every earlier loss is learned, or forwarded to the partition ahead of the tick. So lag
in any topic, partition or worker delays expiry, and never causes one.
"""

import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import NamedTuple

from streambandit.stream.events import Tick

from .interface import Client, TopicPartition
from .shard import Shard

_SHORTEST_INTERVAL = 0.05
# Under lasting lag, newer ticks are not taken until older ones have gone out.
_MOST_HELD = 1000


class _Held(NamedTuple):
    ends: dict[TopicPartition, int]
    ticks: dict[int, Tick]


class Ticker:
    """`inputs` lists all input partitions as they are now."""

    def __init__(
        self, client: Client, interval: float, inputs: Callable[[], list[TopicPartition]]
    ) -> None:
        self._client, self._inputs = client, inputs
        self._interval = max(interval, _SHORTEST_INTERVAL)
        self._held: deque[_Held] = deque()
        self._next_take = self._next_check = 0.0

    @property
    def due(self) -> float:
        """When `advance` next has work, on the monotonic clock."""
        return min(self._next_take, self._next_check) if self._held else self._next_take

    def advance(self, shards: Mapping[int, Shard]) -> None:
        """Hand the shards the ticks that may go out. Call it when all they did is committed."""
        now = time.monotonic()
        if now >= self._next_take:
            self._next_take = now + self._interval
            self._take(shards)
        if self._held and now >= self._next_check:
            self._next_check = now + min(self._interval / 2, 1.0)
            self._release(shards)

    def _take(self, shards: Mapping[int, Shard]) -> None:
        now = time.time()
        ticks = {number: tick for number, s in shards.items() if (tick := s.engine.tick(now))}
        if ticks and len(self._held) < _MOST_HELD:
            self._held.append(_Held(self._client.end_offsets(self._inputs()), ticks))

    def _release(self, shards: Mapping[int, Shard]) -> None:
        done = {tp: at for shard in shards.values() for tp, at in shard.positions.items()}
        if others := self._held[-1].ends.keys() - done.keys():
            done |= {tp: at.offset for tp, at in self._client.committed(others).items()}
        while self._held and all(done.get(p, 0) >= end for p, end in self._held[0].ends.items()):
            for partition, tick in self._held.popleft().ticks.items():
                shards[partition].ticks.append(tick)
