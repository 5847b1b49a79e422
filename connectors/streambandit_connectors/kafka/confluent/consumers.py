"""`Reader` and `Member` on confluent-kafka."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from confluent_kafka import Consumer, Message
from confluent_kafka import KafkaError as Code
from confluent_kafka import TopicPartition as ConfluentPartition

from ..client_options import HEARTBEAT_MS
from ..interface import Assignment, Batch, TopicPartition
from ..settings import KafkaSettings
from .opening import close_within_limit, open_client, translate, translated

_RECORDS_PER_POLL = 20_000
_JOIN_WAIT = 0.02


class ConfluentReader:
    def __init__(self, settings: KafkaSettings, wait: float) -> None:
        config = {
            "group.id": settings.name,  # Required, though never joined.
            "enable.auto.commit": False,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed",
            # The end-of-partition event tells how far markers have moved the position.
            "enable.partition.eof": True,
            "check.crcs": True,
            "fetch.wait.max.ms": int(wait * 1000),
            "queued.max.messages.kbytes": 8192,
            # By default a full queue stops fetching for a second, long after it has drained.
            "fetch.queue.backoff.ms": 5,
            "fetch.error.backoff.ms": 50,
        }
        self._consumer = open_client(Consumer, settings, config)

    def assign(self, offsets: Mapping[TopicPartition, int]) -> None:
        with translated("choose partitions"):
            self._consumer.assign([ConfluentPartition(*tp, at) for tp, at in offsets.items()])

    def poll(self, timeout: float) -> dict[TopicPartition, Batch]:
        with translated("read"):
            # `consume` would wait out its timeout for a full batch.
            if (first := self._consumer.poll(timeout)) is None:
                return {}
            messages = [first, *self._consumer.consume(_RECORDS_PER_POLL, 0)]
        batches: dict[TopicPartition, Batch] = {}
        for topic, of_topic in groupby(messages, Message.topic):
            for partition, of_partition in groupby(of_topic, Message.partition):
                tp = TopicPartition(topic, partition)  # type: ignore[arg-type]
                if run := _without_errors(list(of_partition)):
                    batches[tp] = _extended(batches.get(tp) or Batch([], [], [], 0), run)
        return batches

    def close(self) -> None:
        close_within_limit(self._consumer.close)


def _without_errors(messages: list[Any]) -> list[Any]:
    """Records, and perhaps a last end-of-partition event. Real errors are raised."""
    if not (errors := [error for error in map(Message.error, messages) if error is not None]):
        return messages
    for error in errors:
        # A reader needs no rights on the group that it must name.
        if error.code() not in (Code._PARTITION_EOF, Code.GROUP_AUTHORIZATION_FAILED):
            raise translate("read", error)
    last = messages[-1]
    at_end = last.error() is not None and last.error().code() == Code._PARTITION_EOF
    return [message for message in messages if message.error() is None] + [last] * at_end


def _extended(batch: Batch, messages: list[Any]) -> Batch:
    at_end = messages[-1].error() is not None
    next_offset = messages.pop().offset() if at_end else messages[-1].offset() + 1
    batch.offsets.extend(map(Message.offset, messages))  # type: ignore[arg-type]
    batch.keys.extend(map(Message.key, messages))
    batch.values.extend(map(Message.value, messages))
    return batch._replace(next_offset=next_offset)


class ConfluentMember:
    def __init__(self, settings: KafkaSettings, topic: str) -> None:
        self._assignment: Assignment | None = None
        config = {
            "group.id": settings.name,
            "enable.auto.commit": False,
            "partition.assignment.strategy": "range",
            "session.timeout.ms": int(settings.session_timeout * 1000),
            "heartbeat.interval.ms": HEARTBEAT_MS,
        }
        self._consumer = open_client(Consumer, settings, config)
        self._consumer.subscribe([topic], on_assign=self._assigned, on_revoke=self._revoked)

    def poll(self) -> Assignment | None:
        with translated("join the workers' group"):
            message = self._consumer.poll(0 if self._assignment else _JOIN_WAIT)
        if message is not None:
            raise translate("join the workers' group", message.error())
        return self._assignment

    def close(self) -> None:
        close_within_limit(self._consumer.close)

    def _assigned(self, consumer: Any, assigned: list[Any]) -> None:
        consumer.assign([])
        partitions = frozenset(tp.partition for tp in assigned)
        self._assignment = Assignment(partitions, consumer.consumer_group_metadata())

    def _revoked(self, consumer: Any, revoked: list[Any]) -> None:
        self._assignment = None
