"""A router's two conversations with Kafka: policies in, losses out. Each has a thread."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import repeat
from operator import attrgetter

import msgspec

from .client import Client, KafkaError, Place, Writer, connect
from .ownership import partition_of
from .router_sampling import Wheel, read_policy
from .settings import KafkaSettings

log = logging.getLogger(__name__)

# Seconds between sends: trades how soon a loss is learned against records and wake-ups.
_SEND_INTERVAL = 0.02
_RETRY_INTERVAL = 0.5
_TOPIC_CHECK_INTERVAL = 60.0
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


class _Conversation(threading.Thread):
    """Connects and converses until stopped, and after any failure starts again."""

    def __init__(self, purpose: str, settings: KafkaSettings, stop: threading.Event) -> None:
        super().__init__(name=f"{settings.name}: {purpose}", daemon=True)
        self.settings, self.stop = settings, stop
        self.error: Exception | None = None
        self.connected = False
        self.tried = threading.Event()

    def run(self) -> None:
        while not self.stop.is_set():
            try:
                with closing(connect(self.settings)) as client:
                    self.converse(client)
            except Exception as error:  # If this thread ended, nobody would notice.
                if type(error) is not type(self.error):
                    log.warning("%s failed, and will be retried: %s", self.name, error)
                self.connected, self.error = False, error
                self.tried.set()
                self.stop.wait(_RETRY_INTERVAL)

    def converse(self, client: Client) -> None:
        raise NotImplementedError

    def succeeded(self) -> None:
        if not self.connected:
            if self.error:
                log.info("%s works again", self.name)
            self.connected, self.error = True, None
            self.tried.set()

    def no_workers_yet(self) -> KafkaError:
        return KafkaError(f"no worker named {self.settings.name!r} has made its topics yet")


class Follower(_Conversation):
    """Keeps `wheels` up with the policies topic."""

    def __init__(self, settings: KafkaSettings, stop: threading.Event) -> None:
        super().__init__("reading policies", settings, stop)
        self.wheels: dict[str, Wheel] = {}

    def converse(self, client: Client) -> None:
        topic = self.settings.policies_topic
        if not (count := client.partition_counts([topic]).get(topic)):
            raise self.no_workers_yet()
        places = [Place(topic, number) for number in range(count)]
        firsts, ends = client.first_offsets(places), client.end_offsets(places)
        behind = {place for place in places if firsts[place] < ends[place]}
        # On a second reading, old records must not replace the policies in use on the way.
        reread, latest = bool(self.wheels), dict[bytes | None, bytes | None]()
        with closing(client.reader()) as reader:
            reader.assign(firsts)
            checked = time.monotonic()
            while not self.stop.is_set():
                if time.monotonic() > checked + _TOPIC_CHECK_INTERVAL:
                    if client.partition_counts([topic]).get(topic) != count:
                        return
                    checked = time.monotonic()
                if not (behind and reread):
                    while latest:
                        _apply(*latest.popitem(), self.wheels)
                if not behind:
                    self.succeeded()
                for place, batch in reader.poll(0.2).items():
                    latest.update(zip(batch.keys, batch.values, strict=True))
                    if batch.next_offset >= ends[place]:
                        behind.discard(place)


def _apply(record_key: bytes | None, value: bytes | None, wheels: dict[str, Wheel]) -> None:
    try:
        if value is None:
            wheels.pop((record_key or b"").decode(), None)
        else:
            key, wheel = read_policy(value)
            wheels[key] = wheel
    except ValueError as error:
        log.warning("skipped the policy record of %.100r: %s", record_key, error)


class Sender(_Conversation):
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

    def converse(self, client: Client) -> None:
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
                writer.send(Place(self.settings.events_topic, partition), [(None, value)])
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
