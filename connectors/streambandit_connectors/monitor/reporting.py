"""The calls that a connector makes as it works. Without a port they do nothing."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

import msgspec

if TYPE_CHECKING:
    from streambandit.stream import Answer, Engine
    from streambandit_connectors.monitor.metrics import Metrics

log = logging.getLogger(__name__)


class MonitorSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[monitor]` table.

    Attributes
    ----------
    port
        Where `/metrics`, `/live` and `/ready` are served. None serves nothing; 0 takes a free port.
    host
        The address to listen on.
    stalled_after
        Seconds without a heartbeat after which `/live` fails.
    """

    port: int | None = None
    host: str = "127.0.0.1"
    stalled_after: float = 120.0

    def __post_init__(self) -> None:
        if self.port is not None and not 0 <= self.port <= 65535:
            raise ValueError(f"metrics port {self.port} is not a port; give 0 to 65535")
        if not self.host:
            raise ValueError("metrics host is empty; give 127.0.0.1, or 0.0.0.0 for all addresses")
        if not self.stalled_after > 0:
            raise ValueError(f"stalled_after {self.stalled_after} must be above 0 seconds")


class Monitor:
    """Serves metrics and health for the length of a `with` block.

    Call it from the thread that owns the engines. The embedded connector has one partition, 0.
    """

    def __init__(self, settings: MonitorSettings | None = None) -> None:
        self._settings = settings or MonitorSettings()
        self._metrics: Metrics | None = None
        self._last_heartbeat = time.monotonic()
        self._ready = False
        self._cleanup = ExitStack()
        self.port: int | None = None

    def __enter__(self) -> Self:
        if self._settings.port is not None:
            from streambandit_connectors.monitor.metrics import Metrics
            from streambandit_connectors.monitor.server import serving

            self._metrics = Metrics(self.is_ready)
            checks = {"/live": self.is_live, "/ready": self.is_ready}
            host, port = self._settings.host, self._settings.port
            self.port = self._cleanup.enter_context(
                serving(host, port, self._metrics.registry, checks)
            )
            log.info("serving /metrics, /live and /ready on %s port %d", host, self.port)
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def is_live(self) -> bool:
        return time.monotonic() - self._last_heartbeat < self._settings.stalled_after

    def is_ready(self) -> bool:
        return self._ready and self.is_live()

    def heartbeat(self) -> None:
        """The main loop still turns. Call it while idle, restoring or retrying too."""
        self._last_heartbeat = time.monotonic()

    def set_ready(self, ready: bool) -> None:
        """Whether all state is restored and input is being served."""
        self._ready = ready

    def restored(self, partition: int, engine: Engine, seconds: float) -> None:
        """`engine` was just built from saved state, or afresh. Counting starts from here."""
        if self._metrics:
            self._metrics.restored(partition, engine, seconds)

    def committed(self, partition: int, engine: Engine, decisions: Iterable[Answer] = ()) -> None:
        """All that `engine` has been fed is now durable, with these decisions."""
        if self._metrics:
            self._metrics.committed(partition, engine, decisions)

    def commit_took(self, seconds: float) -> None:
        """One commit, of however many partitions, succeeded."""
        if self._metrics:
            self._metrics.commit_seconds.observe(seconds)

    def lag(self, partition: int, records: int) -> None:
        """Input records that wait in this partition, summed over the input topics."""
        if self._metrics:
            self._metrics.lag.labels(partition).set(records)

    def dropped(self, partition: int) -> None:
        """The partition's engine is gone: revoked, or thrown away after a failure."""
        if self._metrics:
            self._metrics.dropped(partition)

    def failed(self) -> None:
        """A commit or connection failed, and the worker starts again from committed state."""
        if self._metrics:
            self._metrics.failures.inc()

    def skipped(self, records: int) -> None:
        """This many input offsets had aged out of the log before they were read."""
        if self._metrics:
            self._metrics.skipped.inc(records)

    def forwarded(self, events: int) -> None:
        """This many events were committed to the partition that owns their key."""
        if self._metrics:
            self._metrics.forwarded.inc(events)
