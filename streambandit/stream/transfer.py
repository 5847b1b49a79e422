"""Saved state without a running engine: look inside it, or deal it out to other partitions."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import msgspec
import numpy as np

from ..checkpoint import SavedModel
from ..core.allocation.probabilities import allocate
from ..errors import StateError
from . import pages
from .pages import Head, Page, PagedKey


class KeySummary(msgspec.Struct):
    """One key. `rounds` counts learned losses and expiries, and `open` decisions that wait."""

    key: str
    probabilities: dict[str, float]
    decisions: int
    rounds: int
    open: int


class Summary(msgspec.Struct):
    prior: str
    keys: list[KeySummary]
    counts: dict[str, int]
    positions: dict[str, float]


def describe(records: Mapping[str, bytes]) -> Summary | None:
    """Summarise an engine's records, or return None if there are none. No prior is needed."""
    if (saved := pages.read(records)) is None:
        return None
    waiting = Counter(entry.key for entry in saved.open)
    keys = []
    for name, key in sorted(saved.keys.items()):
        parts = key.model.peek(key.state)
        chances = np.empty(len(key.model.arms))
        allocate(parts.shares.by_arm, saved.setup.options.min_share, chances)
        by_arm = dict(zip(map(str, key.model.arms), chances.tolist(), strict=True))
        decisions, rounds = parts.allocation.progress()[1], parts.feedback.learned()
        keys.append(KeySummary(name, by_arm, decisions, rounds, waiting[name]))
    return Summary(str(saved.setup.options.prior), keys, saved.head.counts, saved.head.positions)


def repartition(
    sources: Iterable[Mapping[str, bytes]],
    count: int,
    partition_of: Callable[[str], int],
    positions: Mapping[int, Mapping[str, float]] | None = None,
) -> list[dict[str, bytes]]:
    """Merge engines' records, and split them by key into `count` new ones.

    Open and remembered decisions follow their keys, and their waits start again. The totals go to
    partition 0. Input positions are replaced by `positions`, given by partition.
    """
    snapshots = [saved for records in sources if (saved := pages.read(records))]
    if not snapshots:
        raise StateError("there is no state to move")
    setup = snapshots[0].setup
    targets = [Page(0, 0, Head(), setup) for _ in range(count)]
    models: list[dict[SavedModel, int]] = [{} for _ in targets]
    homes: dict[str, Page] = {}
    totals: Counter[str] = Counter()
    for page in targets:
        page.closed.append((0, []))
    for saved in snapshots:
        if (saved.setup.options, saved.setup.arms) != (setup.options, setup.arms):
            raise StateError(
                "the partitions were saved under different settings; "
                "run the workers once with one set of settings, then try again"
            )
        totals.update(saved.head.counts)
        for name, key in saved.keys.items():
            if name in homes:
                raise StateError(f"key {name!r} has a learner in two partitions")
            partition = partition_of(name)
            homes[name], known = targets[partition], models[partition]
            model = known.setdefault(key.model, len(known))
            homes[name].keys.append(PagedKey(name, model, 0.0, key.state))
        for entry in saved.open:
            page = homes[entry.key]
            page.opened.append(entry)
            entry.number = page.head.progress.decided = len(page.opened)
        for entry in saved.closed:
            homes[entry.key].closed[0][1].append(entry)
    targets[0].head.counts = dict(totals)
    for partition, page in enumerate(targets):
        page.models, page.closed_ever = list(models[partition]), len(page.closed[0][1])
        page.head.positions = dict((positions or {}).get(partition, {}))
    return [pages.to_records(page) for page in targets]
