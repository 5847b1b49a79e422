"""`Reader` and `Member` on kafka-python."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from kafka import (
    ConsumerRebalanceListener,
    KafkaConsumer,
    errors,
)
from kafka import TopicPartition as KafkaPythonPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor

from ..client_options import HEARTBEAT_MS
from ..interface import Assignment, Batch, TopicPartition
from ..settings import KafkaSettings
from .fetched import FetchedBatch
from .opening import open_client, translated

# After a batch this large more is likely to wait, so the next fetch overlaps our work. After a
# smaller one it would come back at once, and leave later records waiting for another turn.
_PREFETCH_AFTER = 2000
# A fetch leaves out the partitions whose records have just arrived. If the rest are quiet it waits
# in full, and holds up the busy ones. So while records flow, fetches wait only this long.
_BUSY_WAIT_MS = 20
_JOIN_WAIT_MS = 1000
_LEAVE_WAIT_MS = 2000


class KafkaPythonReader:
    def __init__(self, settings: KafkaSettings, wait: float) -> None:
        self._idle_wait_ms = int(wait * 1000)
        self._consumer = open_client(
            KafkaConsumer,
            settings,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=self._idle_wait_ms,
            fetch_max_bytes=4 * 1024 * 1024,
            retry_backoff_ms=20,
        )
        self._consumer._fetcher.PartitionRecords = FetchedBatch

    def assign(self, offsets: Mapping[TopicPartition, int]) -> None:
        with translated("choose partitions"):
            self._consumer.assign([KafkaPythonPartition(*tp) for tp in offsets])
            for tp, offset in offsets.items():
                self._consumer.seek(KafkaPythonPartition(*tp), offset)

    def poll(self, timeout: float) -> dict[TopicPartition, Batch]:
        with translated("read"):
            polled = self._consumer.poll(timeout * 1000)
            batches = {TopicPartition(*tp): batch for tp, (batch,) in polled.items()}
            if batches or timeout * 1000 > _BUSY_WAIT_MS:
                wait_ms = min(_BUSY_WAIT_MS, self._idle_wait_ms) if batches else self._idle_wait_ms
                self._consumer._fetcher.config["fetch_max_wait_ms"] = wait_ms
            if sum(len(batch.offsets) for batch in batches.values()) > _PREFETCH_AFTER:
                self._consumer._fetcher.send_fetches()
        return batches

    def close(self) -> None:
        self._consumer.close(autocommit=False)


class KafkaPythonMember(ConsumerRebalanceListener):  # type: ignore[misc]
    """Its listener methods run on the I/O thread and hold up heartbeats, so they only take note."""

    def __init__(self, settings: KafkaSettings, topic: str) -> None:
        self._assignment: Assignment | None = None
        self._consumer = open_client(
            KafkaConsumer,
            settings,
            group_id=settings.name,
            enable_auto_commit=False,
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=HEARTBEAT_MS,
        )
        self._consumer.subscribe([topic], listener=self)
        # A leader that joins before it has the topic's metadata assigns nothing, and must rejoin.
        with suppress(errors.KafkaError):
            manager = self._consumer._manager
            manager.run(manager.wait_for, manager.cluster.request_update(), _JOIN_WAIT_MS)

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        self._assignment = None

    def on_partitions_lost(self, lost: Collection[Any]) -> None:
        self._assignment = None

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        # Taken now: asked for later, it may be a newer generation's, or the blank one of an
        # evicted member, and the broker accepts both.
        group = self._consumer.group_metadata()
        if group.member_id and group.generation_id > 0:
            self._assignment = Assignment(frozenset(p.partition for p in assigned), group)

    def poll(self) -> Assignment | None:
        # The public `poll` would also fetch, and wait out its timeout after joining.
        with translated("join the workers' group"):
            stable = self._consumer._coordinator.poll(timeout_ms=_JOIN_WAIT_MS)
        return self._assignment if stable else None

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._consumer._coordinator.close(autocommit=False, timeout_ms=_LEAVE_WAIT_MS)
        self._consumer._client.close()
