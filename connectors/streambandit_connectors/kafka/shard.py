"""One partition's share of the keys: its engine, its inputs, and what it has yet to commit."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from streambandit.stream import Answer, Engine, Rejection, feed
from streambandit.stream.events import Tick

from .checkpoints import Saved
from .interface import Batch, Committed, Record, TopicPartition
from .settings import KafkaSettings

OFFSET_METADATA = re.compile(r"state-from:(\d+);")
"""Beside the events offset in the group: where a restore may start in the checkpoint partition."""


class Rejected(NamedTuple):
    """A bad event, and the record that it came in."""

    rejection: Rejection
    tp: TopicPartition
    offset: int
    key: bytes | None


class Shard:
    """Its positions are saved inside the engine's state. The group's offsets only mirror them."""

    def __init__(self, partition: int, engine: Engine, saved: Saved, kafka: KafkaSettings) -> None:
        self.partition, self.engine = partition, engine
        self.positions: dict[TopicPartition, int] = {}
        self.decisions: list[Answer] = []
        self.rejected: list[Rejected] = []
        self.foreign: list[tuple[str, bytes]] = []
        self.ticks: list[Tick] = []
        self.moved = bool(engine.changed_keys)
        # Counted, not asked for. Aborted records of other workers can only make these too low.
        self.log_end, self._record_offsets = saved.end, saved.offsets
        self._kafka = kafka

    def saved_position(self, tp: TopicPartition) -> int | None:
        position = self.engine.positions.get(str(tp))
        return None if position is None else int(position)

    def move_to(self, tp: TopicPartition, offset: int) -> None:
        self.positions[tp] = offset
        if offset != self.saved_position(tp):
            self.engine.positions[str(tp)] = offset
            self.moved = True

    def feed(self, tp: TopicPartition, batch: Batch) -> None:
        payloads = [value or b"" for value in batch.values]
        # No record moves the clock: any may be ahead of losses that wait in another partition.
        out = feed(self.engine, payloads, None, batch.keys if self._kafka.use_record_key else None)
        self.decisions += out.decisions
        self.foreign += out.foreign
        self.rejected += [
            Rejected(bad, tp, batch.offsets[bad.index], batch.keys[bad.index])
            for bad in out.rejected
        ]
        self.move_to(tp, batch.next_offset)

    def checkpoint(self) -> list[Record]:
        """The changes to the state, as the records of one transaction."""
        changes = self.engine.checkpoint()
        for offset, (name, value) in enumerate(changes.items(), self.log_end):
            if value is None:
                self._record_offsets.pop(name, None)
            else:
                self._record_offsets[name] = offset
        self.log_end += len(changes) + 1  # The transaction's marker takes an offset too.
        return [(name.encode(), value) for name, value in changes.items()]

    def offsets(self) -> Mapping[TopicPartition, Committed]:
        offsets = {tp: Committed(offset) for tp, offset in self.positions.items()}
        events = TopicPartition(self._kafka.events_topic, self.partition)
        oldest = self._record_offsets.get(self.engine.oldest_record or "", 0)
        offsets[events] = Committed(self.positions[events], f"state-from:{oldest};")
        return offsets

    def clear(self) -> None:
        """All of it is committed."""
        self.decisions, self.rejected, self.foreign, self.ticks = [], [], [], []
        self.moved = False
