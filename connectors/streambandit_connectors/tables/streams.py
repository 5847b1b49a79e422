"""Our own decision and loss streams, joined into a log."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated

import msgspec
import polars as pl

from streambandit.stream.events import DEFAULT_KEY

_SCHEMA = {"key": pl.String, "arm": pl.String, "probability": pl.Float64, "loss": pl.Float64}


class _Event(msgspec.Struct, gc=False):
    """The fields of any event that a log needs."""

    type: str
    key: str | int | None = None
    id: str | int | None = None
    arm: str | int | None = None
    probability: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    loss: float | None = None
    timed_out: bool = False


_decode = msgspec.json.Decoder(_Event | list[_Event]).decode
_Name = tuple[object, object]


def is_stream(data: bytes) -> bool:
    """Whether one of the first lines starts a JSON object, or an array of them."""
    return re.search(rb'(?m)^\s*\[?\s*\{\s*"', data[:1000]) is not None


def join_streams(streams: Iterable[bytes]) -> tuple[pl.DataFrame, list[str]]:
    """Join decisions to losses by key and id. Returns a row a decision, and what was left out."""
    faults: list[str] = []
    left_out: Counter[str] = Counter()
    decisions = _join(list(_events(streams, faults)), left_out)
    if faults:
        left_out[f"lines that are not one valid event (first, {faults[0]})"] = len(faults)
    frame = pl.DataFrame(
        {
            "key": [decision.key for decision in decisions],
            "arm": [decision.arm for decision in decisions],
            "probability": [decision.probability for decision in decisions],
            "loss": [decision.loss for decision in decisions],
        },
        schema=_SCHEMA,
    )
    # Decisions after the last one with a loss were still waiting for theirs when the log ended.
    settled = frame.filter(pl.col("loss").is_not_null().cum_sum(reverse=True) > 0)
    left_out["decisions still open at the end"] = frame.height - settled.height
    counts = ", ".join(f"{kind}: {count:,}" for kind, count in left_out.items() if count)
    if settled.is_empty():
        raise ValueError(
            f"no decision has a loss ({counts or 'there are neither'}); "
            "give both the file of decisions and the file of events"
        )
    return settled, [f"Left out: {counts}."] if counts else []


def _join(events: list[_Event], left_out: Counter[str]) -> list[_Event]:
    """Each decision once, in order, with its first loss. Some losses bring their own decision."""
    by_name: dict[_Name, _Event] = {}
    reused: set[_Name] = set()
    for event in events:
        if event.type == "decision":
            first = by_name.setdefault((event.key, event.id), event)
            if (first.arm, first.probability) != (event.arm, event.probability):
                reused.add((event.key, event.id))
    decisions = []
    for event in events:
        name = event.key, event.id
        decision = by_name.get(name)
        if name in reused:
            left_out["events whose id names two decisions"] += 1
        elif decision is event:
            decisions.append(event)
        elif decision is not None:
            if event.type == "loss" and decision.loss is None:
                decision.loss = event.loss
            else:
                left_out["repeats"] += 1
        elif event.arm is None or event.probability is None:
            left_out["losses with no decision"] += 1
        else:
            decisions.append(event)
            if event.id is not None:
                by_name[name] = event
    return decisions


def _events(streams: Iterable[bytes], faults: list[str]) -> Iterator[_Event]:
    """The decisions and losses. A stream may hold lines that the worker rejected too."""
    for data in streams:
        for number, line in enumerate(data.split(b"\n"), start=1):
            try:
                decoded = _decode(line) if line.strip() else []
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                faults.append(f"line {number}: {error}")
                continue
            for event in decoded if isinstance(decoded, list) else [decoded]:
                if event.type not in ("decision", "loss"):
                    continue
                if _is_complete(event):
                    event.key = DEFAULT_KEY if event.key is None else str(event.key)
                    event.id = None if event.id is None else str(event.id)
                    event.arm = None if event.arm is None else str(event.arm)
                    event.loss = math.nan if event.timed_out else event.loss
                    yield event
                else:
                    faults.append(f"line {number}: a field of the {event.type} is missing or wrong")


def _is_complete(event: _Event) -> bool:
    played = event.arm is not None and event.probability is not None
    if event.type == "decision":
        return played and event.id is not None
    return (played or event.id is not None) and (event.loss is None) is event.timed_out
