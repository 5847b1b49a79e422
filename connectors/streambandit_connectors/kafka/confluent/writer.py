"""`Writer` on confluent-kafka."""

from collections.abc import Iterable, Mapping
from typing import Any

from confluent_kafka import Producer
from confluent_kafka import TopicPartition as ConfluentPartition

from ..client_options import BATCH_BYTES, RECORD_BYTES
from ..interface import Assignment, Committed, Headers, KafkaError, Record, TopicPartition
from ..settings import KafkaSettings
from .opening import call_within_limit, close_within_limit, open_client, translate, translated


class ConfluentWriter:
    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        self._timeout = settings.timeout
        self._topics: set[str] = set()
        failures: list[Any] = []
        self._failures = failures
        config = {
            "enable.idempotence": True,
            "batch.size": BATCH_BYTES,
            "message.max.bytes": RECORD_BYTES,
            "queue.buffering.max.messages": 0,
            "linger.ms": 50,
            "retry.backoff.ms": 5,
            "socket.nagle.disable": True,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: failures.append(error),
        }
        if transactional_id:
            config["transactional.id"] = transactional_id
            config["transaction.timeout.ms"] = int(2000 * settings.timeout)
        self._producer = open_client(Producer, settings, config)
        if transactional_id:
            try:
                with translated(f"take transactional id {transactional_id}"):
                    # Asked before it has a connection, librdkafka tries again half a second later.
                    self._producer.list_topics(settings.checkpoints_topic, self._timeout)
                    call_within_limit(self._timeout, self._producer.init_transactions)
            except BaseException:
                self.close()
                raise

    def send(self, tp: TopicPartition, records: Iterable[Record], headers: Headers = ()) -> None:
        topic, partition = tp
        with translated(f"write to {tp}"):
            if topic not in self._topics:
                # Left alone, librdkafka may take a second to look a new topic up.
                self._producer.list_topics(topic, self._timeout)
                self._topics.add(topic)
            if headers:
                for key, value in records:
                    self._producer.produce(topic, value, key, partition, headers=list(headers))
            else:
                for key, value in records:
                    self._producer.produce(topic, value, key, partition)

    def flush(self) -> None:
        with translated("write"):
            waiting = self._producer.flush(self._timeout)
        if self._failures:
            raise translate("write", self._failures[0])
        if waiting:
            raise KafkaError(f"could not write: no answer within {self._timeout:g} s")

    def begin(self) -> None:
        with translated("begin a transaction"):
            self._producer.begin_transaction()

    def send_offsets(
        self, offsets: Mapping[TopicPartition, Committed], assignment: Assignment
    ) -> None:
        converted = [ConfluentPartition(*tp, *saved) for tp, saved in offsets.items()]
        with translated("commit offsets"):
            call_within_limit(
                self._timeout,
                self._producer.send_offsets_to_transaction,
                converted,
                assignment.group_metadata,
            )

    def commit(self) -> None:
        self.flush()
        with translated("commit"):
            call_within_limit(self._timeout, self._producer.commit_transaction)

    def close(self) -> None:
        close_within_limit(self._destroy)

    def _destroy(self) -> None:
        # Its own `close` would flush. Dropping this, the only reference, ends its threads.
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.purge()
