"""`Writer` on kafka-python."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer, OffsetAndMetadata, errors
from kafka import TopicPartition as KafkaPythonPartition

from ..client_options import BATCH_BYTES, RECORD_BYTES
from ..interface import Assignment, Committed, Headers, Record, TopicPartition
from ..settings import KafkaSettings
from .bulk import fill_batch
from .opening import open_client, translated


class KafkaPythonWriter:
    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        self._timeout = settings.timeout
        self._unchecked: list[Any] = []
        self._producer = open_client(
            KafkaProducer,
            settings,
            transactional_id=transactional_id,
            enable_idempotence=True,
            transaction_timeout_ms=int(2000 * settings.timeout),
            max_block_ms=int(1000 * settings.timeout),
            batch_size=BATCH_BYTES,
            max_request_size=RECORD_BYTES,
            # A flush ends the wait. Until then, fewer requests carry more.
            linger_ms=50,
            # A transaction often begins while the last one's markers are still being written.
            retry_backoff_ms=2 if transactional_id else 100,
        )
        # A batch that the broker finds too large must fail whole: its parts would have no futures.
        self._producer._sender._can_split = lambda *_: False
        if transactional_id:
            try:
                with translated(f"take transactional id {transactional_id}"):
                    self._producer.init_transactions()
            except BaseException:
                self.close()
                raise

    def send(self, tp: TopicPartition, records: Iterable[Record], headers: Headers = ()) -> None:
        unsent = iter(list(records))  # No caller's code may run under the producer's lock.
        record, producer = next(unsent, None), self._producer
        with translated(f"write to {tp}"):
            while record is not None:
                key, value = record
                future = producer.send(tp.topic, value, key, list(headers), tp.partition)
                self._unchecked.append(future)
                record = next(unsent, None) if headers else fill_batch(producer, future, unsent)

    def flush(self) -> None:
        # The producer's flush and commit both succeed although a record was never delivered.
        deadline = time.monotonic() + self._timeout
        unchecked, self._unchecked = self._unchecked, []
        accumulator = self._producer._accumulator
        accumulator.begin_flush()
        try:
            self._producer._sender.wakeup()
            with translated("write"):
                for future in unchecked:
                    if not future.succeeded():
                        future.get(max(deadline - time.monotonic(), 0))
        finally:
            # Its own flush gives every batch the whole timeout anew.
            accumulator._flushes_in_progress.decrement()

    def begin(self) -> None:
        with translated("begin a transaction"):
            self._producer.begin_transaction()

    def send_offsets(
        self, offsets: Mapping[TopicPartition, Committed], assignment: Assignment
    ) -> None:
        converted = {
            KafkaPythonPartition(*tp): OffsetAndMetadata(offset, metadata, -1)
            for tp, (offset, metadata) in offsets.items()
        }
        with translated("commit offsets"):
            manager = self._producer._transaction_manager
            self._await(manager.send_offsets_to_transaction(converted, assignment.group_metadata))

    def commit(self) -> None:
        self.flush()
        with translated("commit"):
            self._await(self._producer._transaction_manager.begin_commit())

    def close(self) -> None:
        # Closed by force first, as `close` gives up halfway when its flush times out.
        sender = self._producer._sender
        sender.force_close()
        sender.join(self._timeout)
        with suppress(errors.KafkaError):
            self._producer.close(timeout=0)

    def _await(self, result: Any) -> None:
        """The producer's own methods wait for ever while the broker is down."""
        self._producer._sender.wakeup()
        if not result.wait(self._timeout * 1000):
            raise errors.KafkaTimeoutError(f"no answer within {self._timeout:g} s")
