"""`Client` on confluent-kafka."""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import wait
from typing import Any

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka import KafkaError as Code
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    OffsetSpec,
)
from confluent_kafka.cimpl import NewTopic

from ..client import Committed, KafkaError, Member, Place, Reader, Writer
from ..client_options import unreachable
from ..settings import KafkaSettings
from .consumers import ConfluentMember, ConfluentReader
from .opening import open_client, translate, translated
from .writer import ConfluentWriter

# What a broker says of a topic that is seconds old, or whose leader has just moved.
_PASSING = (
    Code.UNKNOWN_TOPIC_OR_PART,
    Code.LEADER_NOT_AVAILABLE,
    Code.NOT_LEADER_FOR_PARTITION,
    Code.FENCED_LEADER_EPOCH,
    Code.UNKNOWN_LEADER_EPOCH,
    Code.OFFSET_NOT_AVAILABLE,
    Code.COORDINATOR_LOAD_IN_PROGRESS,
    Code.COORDINATOR_NOT_AVAILABLE,
    Code.NOT_COORDINATOR,
    Code._TRANSPORT,
)


class ConfluentClient:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._group = settings.name
        complaints: deque[Any] = deque(maxlen=16)
        self._admin = open_client(AdminClient, settings, {"error_cb": complaints.append})
        answer = self._admin.describe_cluster(request_timeout=settings.timeout)
        while not wait([answer], 0.05).done:
            self._admin.poll(0)
            for complaint in complaints:
                if isinstance(refusal := translate("connect", complaint), PermissionError):
                    self.close()
                    raise refusal
        if answer.exception():
            self.close()
            causes = [c.str() for c in complaints if c.code() != Code._ALL_BROKERS_DOWN]
            raise KafkaError(unreachable(settings, causes))

    def partition_counts(self, topics: Collection[str]) -> dict[str, int]:
        wanted = TopicCollection(list(topics))
        found = self._ask(
            "describe topics", AdminClient.describe_topics, wanted, skip=Code.UNKNOWN_TOPIC_OR_PART
        )
        return {topic: len(description.partitions) for topic, description in found.items()}

    def create_topic(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        copies = self._settings.replication_factor or -1
        wanted = [NewTopic(topic, partitions, copies, config=dict(config))]
        create = AdminClient.create_topics
        self._ask(f"create topic {topic}", create, wanted, skip=Code.TOPIC_ALREADY_EXISTS)

    def topic_config(self, topic: str) -> dict[str, str]:
        wanted = [ConfigResource("topic", topic)]
        action = f"read the settings of topic {topic}"
        (found,) = self._ask(action, AdminClient.describe_configs, wanted).values()
        return {name: entry.value for name, entry in found.items()}

    def first_offsets(self, places: Collection[Place]) -> dict[Place, int]:
        return self._offsets(places, OffsetSpec.earliest())  # type: ignore[no-untyped-call]

    def end_offsets(self, places: Collection[Place]) -> dict[Place, int]:
        return self._offsets(places, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def committed(self, places: Collection[Place]) -> dict[Place, Committed]:
        partitions = [TopicPartition(*place) for place in places]
        found = self._group_offsets("read", AdminClient.list_consumer_group_offsets, partitions)
        return {
            Place(saved.topic, saved.partition): Committed(saved.offset, saved.metadata or "")
            for saved in found
            if saved.offset >= 0
        }

    def set_committed(self, offsets: Mapping[Place, int]) -> None:
        partitions = [TopicPartition(*place, offset) for place, offset in offsets.items()]
        self._group_offsets("set", AdminClient.alter_consumer_group_offsets, partitions)

    def member_count(self) -> int:
        describe = AdminClient.describe_consumer_groups
        groups = self._ask("list workers", describe, [self._group], skip=Code.GROUP_ID_NOT_FOUND)
        return sum(len(group.members) for group in groups.values())

    def reader(self, wait: float = 0.5) -> Reader:
        return ConfluentReader(self._settings, wait)

    def writer(self, transactional_id: str | None = None) -> Writer:
        return ConfluentWriter(self._settings, transactional_id)

    def member(self, topic: str) -> Member:
        return ConfluentMember(self._settings, topic)

    def close(self) -> None:
        self._admin = None

    def _offsets(self, places: Collection[Place], which: Any) -> dict[Place, int]:
        wanted = {TopicPartition(*place): which for place in places}
        level = IsolationLevel.READ_UNCOMMITTED
        found = self._ask("list offsets", AdminClient.list_offsets, wanted, isolation_level=level)
        return {Place(at.topic, at.partition): entry.offset for at, entry in found.items()}

    def _group_offsets(self, verb: str, call: Callable[..., Any], partitions: list[Any]) -> Any:
        wanted = [ConsumerGroupTopicPartitions(self._group, partitions)]
        found = self._ask(f"{verb} offsets", call, wanted)[self._group].topic_partitions
        for partition in found:
            if partition.error:
                raise translate(f"{verb} offsets", partition.error)
        return found

    def _ask(
        self, action: str, call: Callable[..., Any], wanted: Any, skip: int = 0, **options: Any
    ) -> dict[Any, Any]:
        """The results of an admin call, without those that failed with the code `skip`."""
        timeout = self._settings.timeout
        deadline = time.monotonic() + timeout
        with translated(action):
            while True:
                futures = call(self._admin, wanted, request_timeout=timeout, **options)
                failures = {item: future.exception() for item, future in futures.items()}
                self._admin.poll(0)  # Hands on its log lines, which would pile up.
                serious = [e for e in failures.values() if e and e.args[0].code() != skip]
                if not serious:
                    return {item: futures[item].result() for item in futures if not failures[item]}
                # After a broker restart, an admin client may never find the coordinator again.
                self._admin = open_client(AdminClient, self._settings, {})
                if serious[0].args[0].code() not in _PASSING or time.monotonic() > deadline:
                    raise serious[0]
                time.sleep(0.1)
