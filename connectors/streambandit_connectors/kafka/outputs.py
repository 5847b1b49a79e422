"""Turn what a shard produced into records, each for its topic and partition."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from streambandit.stream import Settings, json_events

from .client_options import BATCH_BYTES, RECORD_BYTES
from .interface import Record, TopicPartition, Writer
from .ownership import partition_of
from .settings import KafkaSettings
from .shard import Shard
from .topics import Layout

log = logging.getLogger(__name__)

# Kept free in a record for its key, headers and framing.
_MARGIN_BYTES = 12 * 1024
_KEY_BYTES = 1024

_encode = msgspec.json.Encoder().encode


class Outputs:
    """No record that it sends can be too large for its topic, which would stop the stream."""

    def __init__(self, settings: Settings, kafka: KafkaSettings, layout: Layout) -> None:
        self._kafka, self._layout = kafka, layout
        self._array_bytes = min(BATCH_BYTES, settings.max_event_bytes)
        self._oversized: set[str] = set()
        for topic in (kafka.events_topic, kafka.decisions_topic):
            if settings.max_event_bytes > self._room(topic):
                raise ValueError(
                    f"max_event_bytes is {settings.max_event_bytes}, but topic {topic} has room "
                    f"for {self._room(topic)}; lower it, or raise the topic's max.message.bytes"
                )

    def send_decisions(self, writer: Writer, shard: Shard) -> None:
        topic = self._kafka.decisions_topic
        count = self._layout.counts[topic]
        by_partition: dict[int, list[Record]] = defaultdict(list)
        if count != self._layout.partitions:
            for answer in shard.decisions:
                record = answer.key.encode(), _encode(answer)
                by_partition[partition_of(answer.key, count)].append(record)
        elif shard.decisions:
            by_partition[shard.partition] = [(a.key.encode(), _encode(a)) for a in shard.decisions]
        for partition, records in by_partition.items():
            writer.send(TopicPartition(topic, partition), records)

    def send_rejected(self, writer: Writer, shard: Shard) -> None:
        target = self._target(self._kafka.rejected_topic, shard)
        room = self._room(target.topic)
        for rejection, tp, offset, key in shard.rejected:
            notes: dict[str, object] = {
                "code": rejection.code,
                "reason": rejection.reason,
                "topic": tp.topic,
                "partition": tp.partition,
                "offset": offset,
            }
            if len(rejection.payload) > room:
                notes["truncated_from"] = len(rejection.payload)
            headers = [(name, str(note).encode()) for name, note in notes.items()]
            writer.send(target, [(key and key[:_KEY_BYTES], rejection.payload[:room])], headers)

    def send_events(self, writer: Writer, shard: Shard) -> None:
        """Events for the keys of other partitions, and this one's ticks."""
        by_owner: dict[int, list[bytes]] = defaultdict(list)
        for key, payload in shard.foreign:
            by_owner[partition_of(key, self._layout.partitions)].append(payload)
        if shard.ticks:
            by_owner[shard.partition] = list(map(json_events.encode, shard.ticks))
        for owner, payloads in by_owner.items():
            records = [(None, packed) for packed in pack(payloads, self._array_bytes)]
            writer.send(TopicPartition(self._kafka.events_topic, owner), records)

    def send_policies(self, writer: Writer, shard: Shard, keys: Iterable[str]) -> None:
        target = self._target(self._kafka.policies_topic, shard)
        room = self._room(target.topic)
        records: list[Record] = []
        for key in keys:
            policy = shard.engine.policy(key)
            value = None if policy is None else _encode(policy)
            if value is not None and len(value) > room:
                if key not in self._oversized:
                    self._oversized.add(key)
                    log.warning(
                        "key %r has no policy in %s: it needs %d bytes; raise max.message.bytes",
                        *(key, target.topic, len(value)),
                    )
                value = None
            records.append((key.encode(), value))
        if records:
            writer.send(target, records)

    def _target(self, topic: str, shard: Shard) -> TopicPartition:
        return TopicPartition(topic, shard.partition % self._layout.counts[topic])

    def _room(self, topic: str) -> int:
        return min(self._layout.message_bytes[topic], RECORD_BYTES) - _MARGIN_BYTES


def pack(payloads: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """Join events into JSON arrays of at most `limit` bytes. One that is alone stays as it is.

    >>> list(pack([b"1", b"2", b"333", b"4"], limit=5))
    [b'[1,2]', b'333', b'4']
    """
    group: list[bytes] = []
    size = 1
    for payload in payloads:
        if group and size + len(payload) + 1 > limit:
            yield _joined(group)
            group, size = [], 1
        group.append(payload)
        size += len(payload) + 1
    if group:
        yield _joined(group)


def _joined(group: list[bytes]) -> bytes:
    return group[0] if len(group) == 1 else b"[%b]" % b",".join(group)
