"""`Client` on kafka-python."""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from kafka import (
    KafkaAdminClient,
    OffsetAndMetadata,
    errors,
)
from kafka import TopicPartition as KafkaPythonPartition
from kafka.admin import ConfigResource, OffsetSpec

from ..interface import Committed, KafkaError, Member, Reader, TopicPartition, Writer
from ..settings import KafkaSettings
from .consumers import KafkaPythonMember, KafkaPythonReader
from .opening import open_client, translated
from .writer import KafkaPythonWriter

T = TypeVar("T")


class KafkaPythonClient:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._group = settings.name
        self._admin = open_client(KafkaAdminClient, settings)

    def partition_counts(self, topics: Collection[str]) -> dict[str, int]:
        def count() -> dict[str, int]:
            counts = {}
            for topic in self._admin.describe_topics(list(topics)):
                error = errors.for_code(topic["error_code"])
                if error is errors.NoError:
                    counts[topic["name"]] = len(topic["partitions"])
                elif error is not errors.UnknownTopicOrPartitionError:
                    raise error(topic["name"])
            return counts

        return self._retried("describe topics", count)

    def create_topic(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        shape = {
            "num_partitions": partitions,
            "replication_factor": self._settings.replication_factor or -1,
            "configs": dict(config),
        }

        def create() -> None:
            with suppress(errors.TopicAlreadyExistsError):
                self._admin.create_topics({topic: shape})

        self._retried(f"create topic {topic}", create)

    def topic_config(self, topic: str) -> dict[str, str]:
        def describe() -> dict[str, str]:
            resource = ConfigResource("topic", topic)
            found = self._admin.describe_configs([resource], config_filter="all")["topic"][topic]
            if not found:  # The admin client drops the error code.
                raise errors.UnknownTopicOrPartitionError("no such topic, or no DescribeConfigs")
            return {name: entry["value"] for name, entry in found.items()}

        return self._retried(f"read the settings of topic {topic}", describe)

    def first_offsets(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, int]:
        return self._offsets(topic_partitions, OffsetSpec.EARLIEST)

    def end_offsets(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, int]:
        return self._offsets(topic_partitions, OffsetSpec.LATEST)

    def committed(
        self, topic_partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, Committed]:
        wanted = {self._group: [KafkaPythonPartition(*tp) for tp in topic_partitions]}
        found = self._retried("read offsets", lambda: self._admin.list_group_offsets(wanted))
        return {
            TopicPartition(*tp): Committed(saved.offset, saved.metadata or "")
            for tp, saved in found[self._group].items()
            if saved.offset >= 0
        }

    def set_committed(self, offsets: Mapping[TopicPartition, int]) -> None:
        wanted = {
            KafkaPythonPartition(*p): OffsetAndMetadata(at, "", -1) for p, at in offsets.items()
        }

        def alter() -> None:
            for tp, error in self._admin.alter_group_offsets(self._group, wanted).items():
                if error is not errors.NoError:
                    raise error(tp)

        self._retried("set offsets", alter)

    def member_count(self) -> int:
        groups = self._retried("list workers", lambda: self._admin.describe_groups([self._group]))
        return len(groups[self._group]["members"])

    def reader(self, wait: float = 0.5) -> Reader:
        return KafkaPythonReader(self._settings, wait)

    def writer(self, transactional_id: str | None = None) -> Writer:
        return KafkaPythonWriter(self._settings, transactional_id)

    def member(self, topic: str) -> Member:
        return KafkaPythonMember(self._settings, topic)

    def close(self) -> None:
        self._admin.close()

    def _offsets(
        self, topic_partitions: Collection[TopicPartition], which: Any
    ) -> dict[TopicPartition, int]:
        wanted = {KafkaPythonPartition(*tp): which for tp in topic_partitions}
        found = self._retried("list offsets", lambda: self._admin.list_partition_offsets(wanted))
        return {TopicPartition(*tp): entry.offset for tp, entry in found.items()}

    def _retried(self, action: str, call: Callable[[], T]) -> T:
        """The admin client retries nothing, and never forgets a coordinator that has moved."""
        deadline = time.monotonic() + self._settings.timeout
        while True:
            try:
                with translated(action):
                    return call()
            except KafkaError as error:
                if not getattr(error.__cause__, "retriable", False) or time.monotonic() > deadline:
                    raise
            time.sleep(0.1)
            fresh = open_client(KafkaAdminClient, self._settings)
            self._admin.close()
            self._admin = fresh
