"""An engine's saved form: numbered pages, each holding what one commit changed.

A page is sealed like any checkpoint, and cut into records named `PAGE.PART`. The newest page says
which is the oldest that still counts. State is what those pages add up to, the newest winning.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter

import msgspec

from ..arms import Arm
from ..checkpoint import SavedModel, SavedOptions, seal, unseal
from ..errors import StateError
from .clock import Clock
from .ledger import Entry, Progress

_MAGIC = b"SBpg"
# Half of a Kafka broker's default limit on a record.
PART_BYTES = 512 * 1024
_RECORD_NAME = re.compile(r"(\d{12})\.\d{6}")


class Setup(msgspec.Struct, array_like=True):
    """The settings under which the state was saved."""

    options: SavedOptions
    arms: tuple[Arm, ...]
    seed: str


class Head(msgspec.Struct, array_like=True):
    """The small part of an engine's state, which every page holds whole."""

    clock: Clock = msgspec.field(default_factory=Clock)
    progress: Progress = msgspec.field(default_factory=Progress)
    counts: dict[str, int] = {}
    positions: dict[str, float] = {}
    next_retirement: float = 0.0


class PagedKey(msgspec.Struct, array_like=True, gc=False):
    name: str
    model: int  # In the page's `models`.
    seen: float
    state: bytes


class Page(msgspec.Struct, array_like=True):
    number: int
    oldest: int
    head: Head
    setup: Setup | None = None
    models: list[SavedModel] = []
    keys: list[PagedKey] = []
    retired: list[str] = []
    opened: list[Entry] = []
    # The numbers of open entries in earlier pages that have closed since.
    settled: list[int] = []
    # Runs of closed entries, each with its first entry's place in the order of closing.
    closed: list[tuple[int, list[Entry]]] = []
    closed_ever: int = 0


class SavedKey(msgspec.Struct, gc=False):
    model: SavedModel
    seen: float
    state: bytes


@dataclass
class Snapshot:
    """The sum of an engine's pages, as plain data."""

    setup: Setup
    head: Head = field(default_factory=Head)
    keys: dict[str, SavedKey] = field(default_factory=dict)
    open: list[Entry] = field(default_factory=list)
    closed: list[Entry] = field(default_factory=list)
    pages: range = range(0)


def record_name(page: int, part: int = 0) -> str:
    return f"{page:012d}.{part:06d}"


def page_of(name: str) -> int:
    if not (match := _RECORD_NAME.fullmatch(name)):
        raise StateError(f"the state holds a record that is not ours, {name[:50]!r}")
    return int(match[1])


def to_records(page: Page) -> dict[str, bytes]:
    data = seal(_MAGIC, page)
    return {
        record_name(page.number, part): data[start : start + PART_BYTES]
        for part, start in enumerate(range(0, len(data), PART_BYTES))
    }


def read(records: Mapping[str, bytes]) -> Snapshot | None:
    """Add up the pages that count, or return None if there are no records."""
    parts: dict[int, list[bytes]] = defaultdict(list)
    for name in sorted(records):
        parts[page_of(name)].append(records[name])
    if not parts:
        return None

    def load(number: int) -> Page:
        if number not in parts:
            raise StateError(f"the state is damaged: page {number} is missing")
        page = unseal(_MAGIC, b"".join(parts[number]), Page)
        if page.number != number:
            raise StateError(f"the state is damaged: page {page.number} lies in place of {number}")
        return page

    newest = load(max(parts))
    pages, forgotten = range(newest.oldest, newest.number + 1), newest.head.progress.forgotten
    setup = None
    keys: dict[str, SavedKey] = {}
    opened: dict[int, Entry] = {}
    closed: list[Entry] = [None] * (newest.closed_ever - forgotten)  # type: ignore[list-item]
    for number in pages:
        page = newest if number == newest.number else load(number)
        setup = page.setup or setup
        for name in page.retired:
            keys.pop(name, None)
        for key in page.keys:
            keys[key.name] = SavedKey(page.models[key.model], key.seen, key.state)
        for settled in page.settled:
            opened.pop(settled, None)
        opened.update((entry.number, entry) for entry in page.opened)
        for first, run in page.closed:
            skipped = max(0, forgotten - first)
            start, kept = first + skipped - forgotten, run[skipped:]
            closed[start : start + len(kept)] = kept
    if setup is None or not all(closed):
        raise StateError("the state is damaged: its pages do not add up")
    in_order = sorted(opened.values(), key=attrgetter("number"))
    return Snapshot(setup, newest.head, keys, in_order, closed, pages)
