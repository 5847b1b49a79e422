"""A worker's time with one assignment of partitions: read, feed, commit, and again."""

import logging
import time
from contextlib import ExitStack, closing

from ..monitor import Monitor
from .commit import commit, take_writer
from .interface import Assignment, KafkaError, TopicPartition
from .outputs import Outputs
from .policy_queue import PolicyQueue
from .restore import Restorer
from .shard import Shard
from .ticks import Ticker

log = logging.getLogger(__name__)

# How long a turn waits for input, and so how soon an idle worker notices a stop or a rebalance.
IDLE_WAIT = 0.25
# With policies to publish, this much silence counts as idle.
POLICY_WAIT = 0.03
# A poll this large means a backlog. Then a transaction gathers more input, to spread its cost.
BACKLOG_BYTES = 128 * 1024
BACKLOG_SECONDS = 0.25
# How often to look for new input partitions, and report lag and rejections.
REFRESH_SECONDS = 5.0
# Brokers forget an offset that is not committed again, and other workers' ticks wait on ours.
RECOMMIT_SECONDS = 30.0


class Session:
    """`shards` holds what earlier sessions left in memory, and is brought up to date in place."""

    def __init__(
        self, restorer: Restorer, outputs: Outputs, shards: dict[int, Shard], policies: PolicyQueue
    ) -> None:
        self._restorer, self._outputs = restorer, outputs
        self._shards, self._policies = shards, policies
        self._client, self._kafka = restorer.client, restorer.kafka
        self._monitor: Monitor = restorer.monitor
        self._ticker = Ticker(self._client, restorer.settings.tick_interval, self._all_inputs)
        self._owners: dict[TopicPartition, Shard] = {}
        self._counts: dict[str, int] = {}
        self._next_refresh = self._next_recommit = 0.0
        self._rejections, self._last_rejection = 0, ""
        self._opened = ExitStack()

    def begin(self, assignment: Assignment, partitions: set[int]) -> None:
        self._assignment, shards = assignment, self._shards
        writer = take_writer(self._client, self._kafka, partitions)
        self._writer = self._opened.enter_context(closing(writer))
        for partition in self._restorer.outdated(shards):
            del shards[partition]
        for shard in self._restorer.restore(partitions - shards.keys()):
            shards[shard.partition] = shard
            self._policies.add_restored(shard)
        self._reader = self._opened.enter_context(closing(self._client.reader()))
        self._refresh()
        self._commit(idle=False)

    def close(self) -> None:
        self._report_rejections()
        self._opened.close()

    def turn(self) -> None:
        """All that a turn reads is committed when it returns."""
        self._ticker.advance(self._shards)
        if any(shard.ticks for shard in self._shards.values()):
            wait = 0.0
        else:
            wait = POLICY_WAIT if self._policies else IDLE_WAIT
            wait = min(wait, max(self._ticker.due - time.monotonic(), 0))
        size = self._read(wait)
        idle, until = size is None, time.monotonic() + BACKLOG_SECONDS
        while (size or 0) > BACKLOG_BYTES and time.monotonic() < until:
            size = self._read(0.005)
        if time.monotonic() >= self._next_refresh:
            self._refresh()
        self._commit(idle)

    def _read(self, wait: float) -> int | None:
        """Feed one poll to the engines. Return about how many bytes it had, or None for nothing."""
        batches = self._reader.poll(wait)
        for tp, batch in batches.items():
            self._owners[tp].feed(tp, batch)
        sizes = [len(b.values) * len(b.values[0] or b"") for b in batches.values() if b.values]
        return sum(sizes) if sizes else None

    def _commit(self, idle: bool) -> None:
        began, shards = time.monotonic(), self._shards
        gone = {p: self._policies.add_changed(s) for p, s in shards.items() if s.moved}
        due = self._policies.take(shards, idle)
        keys = {p: [*gone.get(p, ()), *due.get(p, ())] for p in shards}
        everything = began >= self._next_recommit
        active = [s for p, s in shards.items() if everything or s.moved or s.ticks or keys[p]]
        if not active:
            return
        commit(self._writer, self._outputs, self._kafka, self._assignment, active, keys)
        if everything:
            self._next_recommit = began + RECOMMIT_SECONDS
        self._monitor.commit_took(time.monotonic() - began)
        for shard in active:
            self._monitor.committed(shard.partition, shard.engine, shard.decisions)
            self._monitor.forwarded(len(shard.foreign))
            if shard.rejected:
                rejection, tp, offset, _ = shard.rejected[-1]
                self._rejections += len(shard.rejected)
                self._last_rejection = f"{tp} offset {offset}: {rejection.reason}"
            shard.clear()

    def _input_counts(self) -> dict[str, int]:
        counts = self._client.partition_counts(self._kafka.input_topics)
        for topic in self._kafka.input_topics:
            if topic not in counts:
                raise KafkaError(f"topic {topic} has gone")
        return counts

    def _all_inputs(self) -> list[TopicPartition]:
        return [
            TopicPartition(t, n) for t, count in self._input_counts().items() for n in range(count)
        ]

    def _refresh(self) -> None:
        self._next_refresh = time.monotonic() + REFRESH_SECONDS
        shards = self._shards.values()
        if (counts := self._input_counts()) != self._counts:
            if self._counts:
                log.info("the input topics now have these partitions: %s", counts)
            self._restorer.seek_inputs(shards, counts)
            self._counts = counts
            self._owners = {tp: shard for shard in shards for tp in shard.positions}
            self._reader.assign({tp: s.positions[tp] for tp, s in self._owners.items()})
        ends = self._client.end_offsets(self._owners)
        for shard in shards:
            lag = sum(max(ends[tp] - at, 0) for tp, at in shard.positions.items())
            self._monitor.lag(shard.partition, lag)
        self._report_rejections()

    def _report_rejections(self) -> None:
        if self._rejections:
            log.warning(
                "set %d events aside in %s; the last, %s",
                *(self._rejections, self._kafka.rejected_topic, self._last_rejection),
            )
            self._rejections = 0
