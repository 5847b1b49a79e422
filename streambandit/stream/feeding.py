"""The layer in front of an engine: records in, and its results traced back to those records."""

from collections.abc import Sequence

import msgspec

from .decoding import Decoded, Decoder
from .engine import Engine
from .events import Name, Unreadable
from .json_events import JsonDecoder, encode
from .outputs import Answer, Code


class Rejection(msgspec.Struct, gc=False):
    """An event that was set aside, unchanged. `index` is that of its record in the batch."""

    index: int
    payload: bytes
    code: Code
    reason: str


class Output(msgspec.Struct):
    """The result of a batch. `foreign` holds (key, JSON event) for keys that other engines own."""

    decisions: list[Answer]
    rejected: list[Rejection]
    foreign: list[tuple[str, bytes]]


def feed(
    engine: Engine,
    payloads: Sequence[bytes],
    time: float | None,
    keys: Sequence[bytes | None] | None = None,
    decoder: Decoder | None = None,
) -> Output:
    """Decode records, by default from our own JSON, and apply their events.

    `time` is as in `Engine.apply`. The records' `keys` stand in where an event has no `key`.

    Examples
    --------
    >>> from streambandit.stream import Settings
    >>> engine = Engine(Settings(arms=["a", "b"]))
    >>> output = feed(engine, [b'{"type": "request", "id": "r1"}', b"[7]"], time=0.0)
    >>> output.decisions[0].id, output.rejected[0].index, output.rejected[0].payload
    ('r1', 1, b'7')
    """
    settings = engine.settings
    decoder = decoder or JsonDecoder(settings.max_event_bytes, settings.ignore_unknown_fields)
    decoded = decoder.decode(payloads)
    keyed = _fill_in_keys(decoded, keys) if keys else ()
    results = engine.apply(decoded.events, time)
    rejected = [
        Rejection(
            decoded.indices[bad.index], bytes(decoded.payloads[bad.index]), bad.code, bad.reason
        )
        for bad in results.refused
    ]
    foreign = []
    for at, key in results.foreign:
        event = decoded.events[at]
        # It needs its key where it is going, and its time may overtake losses on the way.
        if event.time is not None or at in keyed or not decoded.verbatim:
            event.key, event.time = key, None
            foreign.append((key, encode(event)))
        else:
            foreign.append((key, bytes(decoded.payloads[at])))
    return Output(results.decisions, rejected, foreign)


def _fill_in_keys(decoded: Decoded, keys: Sequence[bytes | None]) -> set[int]:
    """Give each event that has no key its record's, and return which events got one."""
    keyed = set()
    for at, event in enumerate(decoded.events):
        if event.key is None and (key := keys[decoded.indices[at]]):
            try:
                event.key = msgspec.convert(key.decode(), Name)
                keyed.add(at)
            except (UnicodeDecodeError, msgspec.ValidationError) as error:
                if not isinstance(event, Unreadable):
                    reason = f"the record's key cannot name a learner: {error}"
                    decoded.events[at] = Unreadable(code="malformed", reason=reason)
    return keyed
