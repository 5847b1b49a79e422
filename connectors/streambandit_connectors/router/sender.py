"""The thread that reports a router's losses to the workers."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import repeat
from operator import attrgetter

import msgspec

from ..kafka.interface import Client, TopicPartition, Writer
from ..kafka.ownership import partition_of
from ..kafka.settings import KafkaSettings
from .kafka_thread import KafkaThread

# Seconds between sends: trades how soon a loss is learned against records and wake-ups.
_SEND_INTERVAL = 0.02
# Large records spread the client's cost. These fit the workers' default `max_event_bytes`.
_EVENTS_PER_RECORD = 4000
_RECORD_BYTES = 500_000
# Little enough to be stored within the timeout over a slow link.
_FLUSH_BYTES = 2_000_000


class Report(msgspec.Struct, tag="loss", omit_defaults=True, gc=False):
    """The loss event of a decision that no worker made."""

    key: str
    id: int
    arm: str
    probability: float
    loss: float | None = None
    timed_out: bool = False


class Sender(KafkaThread):
    """Writes `waiting` to the partitions that own the keys. A failed record is sent again."""

    def __init__(
        self,
        settings: KafkaSettings,
        stop: threading.Event,
        max_unsent: int,
        on_writer: Callable[[], None],
    ) -> None:
        super().__init__("sending losses", settings, stop)
        self._on_writer = on_writer
        self.waiting: deque[Report] = deque(maxlen=max_unsent)
        # Records as (partition, value, events in it), kept until they are stored.
        self._packed: list[tuple[int, bytes, int]] = []
        self._waiting_stored = threading.Event()
        self._packed_stored = threading.Event()
        self._packed_stored.set()

    @property
    def unsent(self) -> int:
        return len(self.waiting) + sum(events for _, _, events in self._packed)

    def flush(self, timeout: float) -> bool:
        """Whether all that was waiting at the call got stored in time."""
        if not self.waiting and self._packed_stored.is_set():
            return True
        return self._waiting_stored.wait(timeout)

    def serve(self, client: Client) -> None:
        counts = client.partition_counts([self.settings.events_topic, self.settings.policies_topic])
        if len(counts) < 2:
            raise self.no_workers_yet()
        # Both start with the workers' count, which itself lies in a topic that we may not read.
        # A wrong guess only makes the workers forward.
        partitions = min(counts.values())
        with closing(client.writer()) as writer:
            self._on_writer()
            if not self._packed:
                self.succeeded()
            while True:
                self._write(writer)
                if self.stop.wait(_SEND_INTERVAL):
                    return
                self._packed = list(self._pack(partitions))

    def _pack(self, partitions: int) -> Iterator[tuple[int, bytes, int]]:
        self._packed_stored, self._waiting_stored = self._waiting_stored, threading.Event()
        taken = list(map(deque.popleft, repeat(self.waiting, len(self.waiting))))
        for partition, reports in _by_partition(taken, partitions).items():
            for start in range(0, len(reports), _EVENTS_PER_RECORD):
                for value, events in _encode(reports[start : start + _EVENTS_PER_RECORD]):
                    yield partition, value, events

    def _write(self, writer: Writer) -> None:
        while self._packed:
            sent = size = 0
            while sent < len(self._packed) and size < _FLUSH_BYTES:
                partition, value, _ = self._packed[sent]
                writer.send(TopicPartition(self.settings.events_topic, partition), [(None, value)])
                sent, size = sent + 1, size + len(value)
            writer.flush()
            self._packed = self._packed[sent:]
            self.succeeded()
        self._packed_stored.set()


def _by_partition(reports: list[Report], partitions: int) -> dict[int, list[Report]]:
    owners = {key: partition_of(key, partitions) for key in set(map(attrgetter("key"), reports))}
    if len(found := set(owners.values())) == 1:
        return {found.pop(): reports}
    grouped: dict[int, list[Report]] = {partition: [] for partition in found}
    for report in reports:
        grouped[owners[report.key]].append(report)
    return grouped


def _encode(reports: list[Report]) -> Iterator[tuple[bytes, int]]:
    value = msgspec.json.encode(reports)
    if len(value) <= _RECORD_BYTES:
        yield value, len(reports)
    else:
        yield from _encode(reports[: len(reports) // 2])
        yield from _encode(reports[len(reports) // 2 :])
