"""The embedded worker: read, decide, commit, and only then print."""

import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import msgspec

from streambandit.errors import StateError
from streambandit.stream import Answer, Engine, Settings, feed
from streambandit_connectors.monitor import Monitor

from .bookmarks import Bookmark
from .lines import LineReader
from .store import StateFile

# While input keeps coming, longer batches make commits cheaper and decisions later.
BATCH_SECONDS = 0.2
# A commit holds several copies of the learners that changed, so this bounds its memory.
BATCH_KEYS = 2000
# How soon an idle worker notices `stop`.
IDLE_SECONDS = 0.25
_ARRIVAL = "arrival time"


class LocalWorker:
    """Runs an engine over JSON lines, from standard input or a file, until they end or `stop`.

    Decisions go to standard output, and rejected events to standard error.
    """

    def __init__(
        self,
        settings: Settings,
        state: str | os.PathLike[str],
        input: str | os.PathLike[str] | None = None,
        monitor: Monitor | None = None,
    ) -> None:
        self._settings, self._store = settings, StateFile(state)
        self._input = None if input is None else Path(input)
        self._monitor = monitor or Monitor()
        self._stopping = False
        self._bookmark: Bookmark | None = None
        self._decisions: list[Answer] = []
        self._rejected = bytearray()
        self._encoder = msgspec.json.Encoder()

    def stop(self) -> None:
        """Make `run` commit and return. Safe from a signal handler or another thread."""
        self._stopping = True

    def run(self) -> None:
        with ExitStack() as cleanup:
            source = cleanup.enter_context(self._input.open("rb")) if self._input else sys.stdin
            cleanup.enter_context(self._store)
            self._restore()
            reader = self._open(source.fileno())
            for output in self._store.unprinted():
                _print(*output)
                self._store.printed()
            self._monitor.set_ready(True)
            self._serve(reader)

    def _restore(self) -> None:
        started, records = time.monotonic(), self._store.read()
        try:
            self._engine = Engine(self._settings, records)
        except StateError as error:
            raise StateError(f"{self._store.path}: {error}") from error
        self._monitor.restored(0, self._engine, time.monotonic() - started)
        # Arrival times stand still while we are down, since losses may be waiting in the input.
        self._epoch = self._engine.positions.get(_ARRIVAL, time.time()) - time.monotonic()

    def _now(self) -> float:
        return self._epoch + time.monotonic()

    def _open(self, descriptor: int) -> LineReader:
        limit = self._settings.max_event_bytes
        if self._input is None or not self._input.is_file():
            return LineReader(descriptor, limit)
        self._bookmark = Bookmark(self._engine.positions, descriptor, str(self._input))
        os.lseek(descriptor, self._bookmark.offset, os.SEEK_SET)
        return LineReader(descriptor, limit, self._bookmark.offset, self._bookmark.line)

    def _serve(self, reader: LineReader) -> None:
        interval = self._settings.tick_interval
        next_tick = self._now() + interval
        if self._engine.changed_keys:
            self._commit(reader)  # The settings have changed the arms.
        while not (self._stopping or reader.ended):
            self._monitor.heartbeat()
            if self._now() >= next_tick and not reader.ready():
                next_tick = self._now() + interval
                if tick := self._engine.tick(self._now()):
                    self._decisions += self._engine.apply([tick], self._now()).decisions
                    self._commit(reader)
            elif reader.ready(min(IDLE_SECONDS, max(0.0, next_tick - self._now()))):
                self._read_batch(reader)
                self._commit(reader)

    def _read_batch(self, reader: LineReader) -> None:
        deadline = time.monotonic() + BATCH_SECONDS
        while True:
            line = reader.line
            self._feed(reader.read(), line)
            full = time.monotonic() > deadline or len(self._engine.changed_keys) > BATCH_KEYS
            if reader.ended or full or not reader.ready():
                break
        if reader.ended and reader.tail:
            if self._bookmark is None or _is_json(reader.tail):
                self._feed(reader.take_tail(), reader.line)
            elif reader.tail.strip():
                # Its writer may not have finished, and the rest alone would be unreadable.
                reason = "the last line is not whole; it will be read again by the next run"
                self._reject(reader.line + 1, "malformed", reason, reader.tail)

    def _feed(self, lines: list[bytes], lines_before: int) -> None:
        output = feed(self._engine, lines, self._now())
        self._decisions += output.decisions
        for bad in output.rejected:
            self._reject(lines_before + bad.index + 1, bad.code, bad.reason, bad.payload)

    def _reject(self, line: int, code: str, reason: str, payload: bytes) -> None:
        self._rejected += f"rejected\tline {line}\t{code}\t{reason}\t".encode() + payload + b"\n"

    def _commit(self, reader: LineReader) -> None:
        started = time.monotonic()
        output = self._encoder.encode_lines(self._decisions), bytes(self._rejected)
        self._engine.positions[_ARRIVAL] = self._now()
        # A file's events will not come again, so its output is kept until it has been printed.
        # Over a pipe, the caller repeats the event whose answer it lacks.
        keep = self._bookmark is not None and any(output)
        if self._bookmark is not None:
            self._bookmark.move(reader.offset, reader.line)
        self._store.write(self._engine.checkpoint(), output if keep else None)
        self._monitor.commit_took(time.monotonic() - started)
        self._monitor.committed(0, self._engine, self._decisions)
        self._decisions, self._rejected = [], bytearray()
        _print(*output)
        if keep:
            self._store.printed()


def _print(decisions: bytes, rejected: bytes) -> None:
    for stream, data in ((sys.stderr, rejected), (sys.stdout, decisions)):
        unwritten = memoryview(data)
        while unwritten:  # A signal can cut a write short.
            unwritten = unwritten[os.write(stream.fileno(), unwritten) :]


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True
