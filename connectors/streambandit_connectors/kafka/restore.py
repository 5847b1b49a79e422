"""Rebuild shards from the checkpoint topic, and find where their input goes on."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from streambandit.errors import StateError
from streambandit.stream import Engine, Settings

from ..monitor import Monitor
from .checkpoints import Saved, read_checkpoints
from .interface import Client, TopicPartition
from .ownership import inputs_of, partition_of
from .settings import KafkaSettings
from .shard import OFFSET_METADATA, Shard

log = logging.getLogger(__name__)


@dataclass
class Restorer:
    """`on_wait` is called often while it works, and may raise to give up."""

    client: Client
    settings: Settings
    kafka: KafkaSettings
    partitions: int
    monitor: Monitor
    on_wait: Callable[[], None]

    def outdated(self, shards: Mapping[int, Shard]) -> list[int]:
        """Those whose partition another worker has written to since we last did."""
        ends = {partition: shard.log_end for partition, shard in shards.items()}
        return [partition for partition, saved in self._read(ends).items() if saved.records]

    def restore(self, partitions: Collection[int]) -> Iterator[Shard]:
        began = time.monotonic()
        hints = self._hints(partitions)
        found = self._read({partition: hints.get(partition, 0) for partition in partitions})
        for partition in sorted(partitions):
            self.on_wait()
            shard = self._build(partition, found.pop(partition), hints.get(partition))
            engine, seconds = shard.engine, time.monotonic() - began
            self.monitor.restored(partition, engine, seconds)
            sizes = len(engine.keys()), engine.open_decisions, seconds
            log.info(
                "partition %d: restored %d keys, %d open decisions in %.2f s", partition, *sizes
            )
            yield shard

    def seek_inputs(self, shards: Collection[Shard], counts: Mapping[str, int]) -> None:
        """Give each shard a position in each of its input partitions."""
        topics = {topic: counts[topic] for topic in self.kafka.input_topics}
        owners = {
            tp: shard
            for shard in shards
            for tp in inputs_of(shard.partition, self.partitions, topics)
        }
        committed = self.client.committed(owners)
        firsts, ends = self.client.first_offsets(owners), self.client.end_offsets(owners)
        for tp, shard in owners.items():
            first, position = firsts[tp], shard.saved_position(tp)
            if position is None:
                position = committed[tp].offset if tp in committed else first
            if position < first:
                log.warning(
                    "%s: offsets %d to %d aged out of the log unread; going on from the oldest",
                    *(tp, position, first - 1),
                )
                self.monitor.skipped(first - position)
            elif position > ends[tp]:
                log.warning(
                    "%s ends at %d, before our offset %d: it was made anew or cut short; "
                    "going on from its oldest event",
                    *(tp, ends[tp], position),
                )
                position = first
            shard.move_to(tp, max(position, first))

    def _read(self, starts: Mapping[int, int]) -> dict[int, Saved]:
        return read_checkpoints(self.client, self.kafka, starts, self.on_wait) if starts else {}

    def _hints(self, partitions: Collection[int]) -> dict[int, int]:
        """Where live records began at the last commit. With this, restore needs no compaction."""
        topic_partitions = [
            TopicPartition(self.kafka.events_topic, partition) for partition in partitions
        ]
        return {
            tp.partition: int(found[1])
            for tp, (_, metadata) in (
                self.client.committed(topic_partitions) if topic_partitions else {}
            ).items()
            if (found := OFFSET_METADATA.match(metadata))
        }

    def _build(self, partition: int, saved: Saved, hint: int | None) -> Shard:
        with suppress(StateError):
            if saved.records or hint is None:
                return self._shard(partition, saved)
        # Offsets change when a topic is copied, so a hint is never the last word.
        saved = self._read({partition: 0})[partition]
        tp = TopicPartition(self.kafka.checkpoints_topic, partition)
        if hint is not None and not saved.records:
            raise StateError(
                f"{tp} is empty, but group {self.kafka.name} has saved state there before; "
                "bring the topic back, or delete the group to start afresh"
            )
        try:
            return self._shard(partition, saved)
        except StateError as error:
            raise StateError(f"{tp}: {error}") from error

    def _shard(self, partition: int, saved: Saved) -> Shard:
        partitions = self.partitions

        def owns(key: str) -> bool:
            return partition_of(key, partitions) == partition

        engine = Engine(self.settings, saved.records, owns if partitions > 1 else None)
        return Shard(partition, engine, saved, self.kafka)
