"""Our own decision and loss streams, joined into a log."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec
import polars as pl

from streambandit.evaluation.log import DEFAULT_KEY

_SCHEMA = {"key": pl.String, "arm": pl.String, "probability": pl.Float64, "loss": pl.Float64}


class _Event(msgspec.Struct, gc=False):
    """The fields of any event that a log needs."""

    type: str
    key: str | int = DEFAULT_KEY
    id: str | int | None = None
    arm: str | int | None = None
    probability: float | None = None
    loss: float | None = None


_decode = msgspec.json.Decoder(_Event | list[_Event]).decode
_Name = tuple[str, str]


def is_stream(data: bytes) -> bool:
    """Whether one of the first lines starts a JSON object, or an array of them."""
    return re.search(rb'(?m)^\s*\[?\s*\{\s*"', data[:1000]) is not None


def join_streams(streams: Iterable[bytes]) -> tuple[pl.DataFrame, list[str]]:
    """Join decisions to losses by key and id. Returns a row a decision, and what was left out."""
    left_out: Counter[str] = Counter()
    decisions: list[_Event] = []
    by_name: dict[_Name, _Event] = {}
    losses: dict[_Name, float] = {}
    reused: set[_Name] = set()
    faults: list[str] = []
    for event in _events(streams, faults):
        name = (str(event.key), str(event.id))
        if event.arm is None:
            assert event.loss is not None
            left_out["repeats"] += name in losses
            losses.setdefault(name, event.loss)
        elif event.id is None or (first := by_name.setdefault(name, event)) is event:
            decisions.append(event)
        elif (str(first.arm), first.probability) == (str(event.arm), event.probability):
            left_out["repeats"] += 1
            first.loss = event.loss if first.loss is None else first.loss
        else:
            reused.add(name)
            left_out["decisions that share an id"] += 1
    left_out["decisions that share an id"] += len(reused)
    if faults:
        left_out[f"lines that are not one JSON event (first, {faults[0]})"] = len(faults)
    left_out["losses with no decision"] = len(losses.keys() - by_name.keys())
    for name, decision in by_name.items():
        if decision.loss is None:
            decision.loss = losses.get(name)
    if reused:
        decisions = [d for d in decisions if (str(d.key), str(d.id)) not in reused]
    frame = pl.DataFrame(
        {
            "key": [str(decision.key) for decision in decisions],
            "arm": [str(decision.arm) for decision in decisions],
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
                    yield event
                else:
                    faults.append(f"line {number}: a field of the {event.type} is missing or wrong")


def _is_complete(event: _Event) -> bool:
    if event.type == "loss" and event.loss is None:
        return False
    if event.type == "loss" and event.arm is None:
        return event.id is not None
    return event.arm is not None and event.probability is not None and 0 < event.probability <= 1
