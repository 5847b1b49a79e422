"""Turns an engine's changes into pages, and keeps their total close to the size of the state.

When most of what the pages hold is out of date, a *rewrite* begins: each commit carries along about
as much unchanged state as it changed itself. When all is carried, the earlier pages are deleted.
So a commit costs what changed, and none pauses to write everything.
"""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile

from ..checkpoint import SavedModel, state_to_bytes
from . import pages
from .keys import Key, Keys
from .ledger import Ledger
from .pages import Head, Page, PagedKey, Setup

# Rough sizes, which only steer when and how fast to rewrite.
ENTRY_BYTES = 64
PAGE_BYTES = 1024
# Small states are rewritten once in about this many bytes of commits.
SLACK_BYTES = 64 * PAGE_BYTES
# Pages of tiny commits can be many, and each deletion is a record.
DELETIONS_PER_COMMIT = 256


@dataclass
class _Rewrite:
    """What has yet to be carried, and the records that will then be dead."""

    first_page: int
    keys: dict[str, None]
    open: list[int]
    closed: range
    old_records: int
    old_bytes: int


class Journal:
    def __init__(
        self, setup: Setup, keys: Keys, ledger: Ledger, records: Mapping[str, bytes], live: range
    ) -> None:
        self._setup, self._keys, self._ledger = setup, keys, ledger
        self._oldest, self._next = live.start, live.stop
        self._setup_saved = False
        self._closed_saved = ledger.closed_ever
        # Oldest first, of which the first `_dead` no longer count.
        self._records = deque(sorted(records))
        self._dead = sum(pages.page_of(name) not in live for name in self._records)
        self._bytes = sum(len(data) for n, data in records.items() if pages.page_of(n) in live)
        self._key_bytes = self._measure_keys()
        self._rewrite: _Rewrite | None = None

    @property
    def oldest_record(self) -> str:
        return pages.record_name(self._oldest)

    def _measure_keys(self) -> int:
        return sum(_size(key) for key in self._keys.by_name.values())

    def write(self, head: Head) -> dict[str, bytes | None]:
        page, keys = self._changes(head)
        self._carry(page, keys)
        models: dict[tuple[int, int], int] = {}
        for key in keys:
            model, state = key.learner.model, key.learner.state
            # Under one model, states differ in length by their queues.
            if (place := models.get(kind := (id(model), len(state)))) is None:
                place = models[kind] = len(page.models)
                page.models.append(SavedModel.of(model, state))
            page.keys.append(PagedKey(key.name, place, key.seen, state_to_bytes(state)))
            key.changed = False
        if not self._setup_saved:
            page.setup, self._setup_saved = self._setup, True
        page.oldest = self._oldest
        written = pages.to_records(page)
        self._next += 1
        self._records.extend(written)
        self._bytes += sum(map(len, written.values()))
        deleted = min(self._dead, DELETIONS_PER_COMMIT + 4 * len(written))
        self._dead -= deleted
        return {**written, **dict.fromkeys(self._records.popleft() for _ in range(deleted))}

    def _changes(self, head: Head) -> tuple[Page, list[Key]]:
        ledger, changes = self._ledger, self._keys.changes
        page = Page(self._next, self._oldest, head, closed_ever=ledger.closed_ever)
        page.retired = [name for name, key in changes.items() if key is None]
        keys = [key for key in changes.values() if key is not None]
        newest_first = reversed(ledger.open.values())
        page.opened = list(takewhile(lambda e: e.number > ledger.saved_through, newest_first))
        page.settled, ledger.settled = ledger.settled, []
        self._add_closed(page, range(self._closed_saved, ledger.closed_ever))
        ledger.saved_through, self._closed_saved = ledger.progress.decided, ledger.closed_ever
        self._keys.changes = {}
        return page, keys

    def _add_closed(self, page: Page, places: range) -> None:
        forgotten = self._ledger.progress.forgotten
        first = max(places.start, forgotten)
        if first < places.stop:
            run = self._ledger.closed[first - forgotten : places.stop - forgotten]
            page.closed.append((first, run))

    def _state_bytes(self) -> int:
        return self._key_bytes + ENTRY_BYTES * (len(self._ledger.open) + len(self._ledger.closed))

    def _carry(self, page: Page, keys: list[Key]) -> None:
        """Add this commit's part of a rewrite to `page` and `keys`."""
        if self._rewrite is None and not self._begin(page):
            return
        rewrite, ledger = self._rewrite, self._ledger
        assert rewrite is not None
        entries = len(page.opened) + sum(len(run) for _, run in page.closed)
        budget: float = 4 * PAGE_BYTES + ENTRY_BYTES * entries + _total_size(keys)
        if self._bytes > 6 * self._state_bytes() + 2 * SLACK_BYTES:
            budget = math.inf  # Runs too short to finish a rewrite must not let the pages pile up.

        for changed in keys:
            rewrite.keys.pop(changed.name, None)
        while rewrite.keys and budget > 0:
            if (key := self._keys.by_name.get(rewrite.keys.popitem()[0])) is not None:
                keys.append(key)
                budget -= _size(key)
        while rewrite.open and budget > 0:
            if (entry := ledger.open.get(rewrite.open.pop())) is not None:
                page.opened.append(entry)
                budget -= ENTRY_BYTES
        # Newest first, since the oldest may be forgotten before their turn comes.
        left = range(max(rewrite.closed.start, ledger.progress.forgotten), rewrite.closed.stop)
        stay = len(left) - int(min(len(left), max(budget, 0) / ENTRY_BYTES))
        self._add_closed(page, left[stay:])
        rewrite.closed = left[:stay]

        if not (rewrite.keys or rewrite.open or rewrite.closed):
            self._oldest, self._dead = rewrite.first_page, self._dead + rewrite.old_records
            self._bytes -= rewrite.old_bytes
            self._rewrite = None

    def _begin(self, page: Page) -> bool:
        def mostly_dead() -> bool:
            return self._bytes > 2 * self._state_bytes() + SLACK_BYTES

        if not mostly_dead():
            return False
        self._key_bytes = self._measure_keys()  # Too costly to keep exact at every commit.
        if not mostly_dead():
            return False
        ledger = self._ledger
        already = page.closed[0][0] if page.closed else ledger.closed_ever
        self._rewrite = _Rewrite(
            first_page=page.number,
            keys=dict.fromkeys(self._keys.by_name),
            open=list(ledger.open)[: len(ledger.open) - len(page.opened)],
            closed=range(ledger.progress.forgotten, already),
            old_records=len(self._records) - self._dead,
            old_bytes=self._bytes,
        )
        self._setup_saved = False
        return True


def _size(key: Key) -> int:
    return key.learner.state.nbytes + ENTRY_BYTES


def _total_size(keys: Iterable[Key]) -> int:
    return sum(map(_size, keys))
