"""A worker: it joins the group, serves the partitions that it gets, and recovers from failures."""

import logging
import math
import time
from contextlib import closing

from streambandit.stream import Settings

from ..monitor import Monitor
from .client import connect
from .interface import Assignment, Client, KafkaError, Member
from .outputs import Outputs
from .policy_queue import PolicyQueue
from .restore import Restorer
from .session import IDLE_WAIT, Session
from .settings import KafkaSettings
from .shard import Shard
from .topics import prepare_topics

log = logging.getLogger(__name__)

# Two heartbeats, so that a worker that was evicted finds out before it fences its successor.
RETRY_SECONDS = 1.0
# Asking the group costs a trip to another thread, which a busy worker need not make every turn.
GROUP_POLL_SECONDS = 0.1


class _Interrupted(Exception):
    """The worker was stopped, or its assignment has ended. Nothing uncommitted is in memory."""


class Worker:
    """Turns a name's events into decisions, exactly once, beside any other workers of that name.

    It keeps nothing on disk. `run` raises if Kafka cannot be reached at the start, if it refuses
    our rights, or if settings or saved state do not fit. It outlasts every other failure.
    """

    def __init__(
        self, settings: Settings, kafka_settings: KafkaSettings, monitor: Monitor | None = None
    ) -> None:
        self._settings, self._kafka = settings, kafka_settings
        self._monitor = monitor or Monitor()
        self._stopping = False
        self._shards: dict[int, Shard] = {}
        self._policies = PolicyQueue(kafka_settings.policies_per_second)
        self._member: Member | None = None
        self._assignment: Assignment | None = None
        self._next_group_poll, self._unassigned_since = 0.0, math.inf

    def stop(self) -> None:
        """Make `run` commit what it has read and return. Safe from any thread or signal handler."""
        self._stopping = True

    def run(self) -> None:
        """Serve until `stop` is called."""
        with closing(connect(self._kafka)) as client:
            layout = prepare_topics(client, self._kafka)
            outputs = Outputs(self._settings, self._kafka, layout)
            # A first start compiles here, while it holds no partitions.
            self._settings.blank_learner()
            restorer = Restorer(
                client, self._settings, self._kafka, layout.partitions, self._monitor, self._check
            )
            log.info(
                "%s reads %s at %s; partitions: %d",
                *(self._kafka.name, ", ".join(self._kafka.input_topics), self._kafka.servers),
                layout.partitions,
            )
            try:
                while not self._stopping:
                    try:
                        self._serve(client, restorer, outputs)
                    except _Interrupted:
                        pass
                    except KafkaError as error:
                        self._recover(error)
            finally:
                self._keep_only(set())
                self._leave()
        log.info("stopped")

    def _serve(self, client: Client, restorer: Restorer, outputs: Outputs) -> None:
        """Serve one assignment, until `_check` or a failure ends it."""
        self._monitor.heartbeat()
        self._member = self._member or client.member(self._kafka.checkpoints_topic)
        self._assignment = self._poll_group()
        if self._assignment is None:
            return
        # Partitions added to the checkpoint topic later own no keys.
        partitions = {p for p in self._assignment.partitions if p < restorer.partitions}
        self._keep_only(partitions)
        with closing(Session(restorer, outputs, self._shards, self._policies)) as session:
            if partitions:
                session.begin(self._assignment, partitions)
                log.info("serving partitions %s", ", ".join(map(str, sorted(partitions))))
            else:
                log.info("standing by: other workers have all partitions")
            self._monitor.set_ready(True)
            try:
                while True:
                    self._check()
                    if partitions:
                        session.turn()
                    else:
                        time.sleep(IDLE_WAIT)
            finally:
                self._monitor.set_ready(False)

    def _check(self) -> None:
        self._monitor.heartbeat()
        if self._stopping:
            raise _Interrupted
        if time.monotonic() >= self._next_group_poll and self._poll_group() is not self._assignment:
            raise _Interrupted

    def _poll_group(self) -> Assignment | None:
        assert self._member is not None
        now = time.monotonic()
        self._next_group_poll = now + GROUP_POLL_SECONDS
        try:
            if assignment := self._member.poll():
                self._unassigned_since = math.inf
                return assignment
            self._unassigned_since = min(self._unassigned_since, now)
            # A rebalance may have to wait out a dead worker's session.
            patience = self._kafka.timeout + self._kafka.session_timeout
            if now - self._unassigned_since > patience:
                servers = self._kafka.servers
                raise KafkaError(
                    f"could not join the workers' group at {servers} in {patience:g} s"
                )
            return None
        except KafkaError:
            self._leave()
            raise

    def _recover(self, error: KafkaError) -> None:
        """Memory may be ahead of the log, and a failed commit may yet have succeeded."""
        log.warning("%s; starting again from the committed state", error)
        self._monitor.failed()
        self._keep_only(set())
        self._policies = PolicyQueue(self._kafka.policies_per_second)
        until = time.monotonic() + RETRY_SECONDS
        while not self._stopping and time.monotonic() < until:
            time.sleep(0.05)

    def _keep_only(self, partitions: set[int]) -> None:
        for partition in self._shards.keys() - partitions:
            del self._shards[partition]
            self._monitor.dropped(partition)

    def _leave(self) -> None:
        member, self._member, self._unassigned_since = self._member, None, math.inf
        if member is not None:
            member.close()
