"""`Client` on confluent-kafka.

What a running worker asks is asked through a consumer. When brokers come and go, the admin client
can spin on a dead address, lose its coordinator for good, or crash the process. So one is opened
only for the rare calls that need it.
"""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    OFFSET_INVALID,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
)
from confluent_kafka import KafkaError as Code
from confluent_kafka import TopicPartition as ConfluentPartition
from confluent_kafka.admin import AdminClient, ConfigResource  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from ..client_options import unreachable
from ..interface import Committed, KafkaError, Member, Reader, TopicPartition, Writer
from ..settings import KafkaSettings
from .consumers import ConfluentMember, ConfluentReader
from .opening import close_within_limit, open_client, translate, translated
from .writer import ConfluentWriter

T = TypeVar("T")

# What is said of a topic that is seconds old, or while a leader or coordinator moves.
_PASSING = (
    "UNKNOWN_TOPIC_OR_PART",
    "LEADER_NOT_AVAILABLE",
    "NOT_LEADER_FOR_PARTITION",
    "FENCED_LEADER_EPOCH",
    "UNKNOWN_LEADER_EPOCH",
    "OFFSET_NOT_AVAILABLE",
    "COORDINATOR_LOAD_IN_PROGRESS",
    "COORDINATOR_NOT_AVAILABLE",
    "NOT_COORDINATOR",
    "_UNKNOWN_PARTITION",
    "_ALL_BROKERS_DOWN",
    "_TRANSPORT",
    "_TIMED_OUT",
    "_DESTROY_BROKER",
)
# The first wait for a connection. It doubles, and between waits we look for a refusal.
_FIRST_WAIT = 0.25


class ConfluentClient:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._group, self._timeout = settings, settings.name, settings.timeout
        self._complaints: deque[Any] = deque(maxlen=16)
        config = {
            "group.id": self._group,
            "enable.auto.commit": False,
            "isolation.level": "read_uncommitted",  # For high watermarks. It reads no records.
            "error_cb": self._complaints.append,
        }
        self._consumer = open_client(Consumer, settings, config)
        try:
            self._await_connection()
        except BaseException:
            self.close()
            raise

    def partition_counts(self, topics: Collection[str]) -> dict[str, int]:
        def count() -> dict[str, int]:
            counts = {}
            for name in topics:
                topic = self._consumer.list_topics(name, self._timeout).topics[name]
                if topic.error is None:
                    counts[name] = len(topic.partitions)
                elif topic.error.code() != Code.UNKNOWN_TOPIC_OR_PART:
                    raise KafkaException(topic.error)
            return counts

        return self._retried("describe topics", count)

    def create_topic(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        copies = self._settings.replication_factor or -1
        wanted = NewTopic(topic, partitions, copies, config=dict(config))
        create, exists = AdminClient.create_topics, Code.TOPIC_ALREADY_EXISTS
        self._administer(f"create topic {topic}", create, wanted, harmless=exists)

    def topic_config(self, topic: str) -> dict[str, str]:
        action, wanted = f"read the settings of topic {topic}", ConfigResource("topic", topic)
        found = self._administer(action, AdminClient.describe_configs, wanted)
        return {name: entry.value for name, entry in found.items()}

    def first_offsets(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, int]:
        return self._offsets(topic_partitions, OFFSET_BEGINNING)

    def end_offsets(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, int]:
        return self._offsets(topic_partitions, OFFSET_END)

    def committed(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, Committed]:
        found = self._look_up("read offsets", self._consumer.committed, topic_partitions)
        return {
            tp: Committed(saved.offset, _metadata(saved))
            for tp, saved in found.items()
            if saved.offset >= 0
        }

    def set_committed(self, offsets: Mapping[TopicPartition, int]) -> None:
        partitions = [ConfluentPartition(*tp, offset) for tp, offset in offsets.items()]
        wanted = ConsumerGroupTopicPartitions(self._group, partitions)
        answer = self._administer("set offsets", AdminClient.alter_consumer_group_offsets, wanted)
        with translated("set offsets"):
            _checked(answer.topic_partitions)

    def member_count(self) -> int:
        describe, missing = AdminClient.describe_consumer_groups, Code.GROUP_ID_NOT_FOUND
        group = self._administer("list workers", describe, self._group, harmless=missing)
        return len(group.members) if group else 0

    def reader(self, wait: float = 0.5) -> Reader:
        return ConfluentReader(self._settings, wait)

    def writer(self, transactional_id: str | None = None) -> Writer:
        return ConfluentWriter(self._settings, transactional_id)

    def member(self, topic: str) -> Member:
        return ConfluentMember(self._settings, topic)

    def close(self) -> None:
        close_within_limit(self._consumer.close)

    def _await_connection(self) -> None:
        deadline, wait = time.monotonic() + self._timeout, _FIRST_WAIT
        while (left := deadline - time.monotonic()) > 0:
            try:
                self._consumer.list_topics(self._settings.events_topic, min(wait, left))
                return
            except KafkaException:
                wait *= 2
            self._consumer.poll(0.01)
            for complaint in self._complaints:
                if isinstance(refusal := translate("connect", complaint), PermissionError):
                    raise refusal
        causes = [c.str() for c in self._complaints if c.code() != Code._ALL_BROKERS_DOWN]
        raise KafkaError(unreachable(self._settings, causes))

    def _offsets(
        self, topic_partitions: Collection[TopicPartition], which: int
    ) -> dict[TopicPartition, int]:
        found = self._look_up(
            "list offsets", self._consumer.offsets_for_times, topic_partitions, which
        )
        return {tp: entry.offset for tp, entry in found.items()}

    def _look_up(
        self,
        action: str,
        call: Callable[..., Any],
        topic_partitions: Collection[TopicPartition],
        offset: int = OFFSET_INVALID,
    ) -> dict[TopicPartition, Any]:
        wanted = [ConfluentPartition(*tp, offset) for tp in topic_partitions]
        return (
            self._retried(action, lambda: _checked(call(wanted, self._timeout))) if wanted else {}
        )

    def _administer(
        self, action: str, call: Callable[..., Any], wanted: Any, harmless: int | None = None
    ) -> Any:
        """The result of an admin call on one item, or None if it fails with the code `harmless`."""

        def ask() -> Any:
            admin = open_client(AdminClient, self._settings, {})
            (future,) = call(admin, [wanted], request_timeout=self._timeout).values()
            error = future.exception()
            return None if error and error.args[0].code() == harmless else future.result()

        return self._retried(action, ask)

    def _retried(self, action: str, call: Callable[[], T]) -> T:
        deadline = time.monotonic() + self._timeout
        with translated(action):
            while True:
                self._consumer.poll(0)  # Hands on its log lines, which would pile up.
                try:
                    return call()
                except KafkaException as error:
                    if error.args[0].name() not in _PASSING or time.monotonic() > deadline:
                        raise
                time.sleep(0.1)


def _metadata(partition: Any) -> str:
    """The binding takes the metadata for a C string, and so reads on past its end."""
    try:
        return str(partition.metadata or "")
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def _checked(partitions: list[Any]) -> dict[TopicPartition, Any]:
    for partition in partitions:
        if partition.error:
            raise KafkaException(partition.error)
    return {
        TopicPartition(partition.topic, partition.partition): partition for partition in partitions
    }
