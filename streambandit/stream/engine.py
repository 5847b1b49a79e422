"""The stream engine: bytes in, decisions and checkpoint records out."""

import functools
import operator
import secrets
from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence
from itertools import count, repeat
from typing import Any

import msgspec
from msgspec import UNSET

from ..checkpoint import SavedOptions
from ..step import layout, tuning
from . import events, pages
from .journal import Journal
from .keys import Foreign, Keys
from .ledger import Ledger
from .outputs import Fallback, Output, Policy, Refusal, Rejection
from .rules import Rules
from .settings import Settings

COUNTS = ("decisions", "losses", "expiries", "repeats", "retired", "rejected:prior")


class Engine:
    """A learner for each key, joined to a log of events. It does no I/O, and is given the time.

    Call `feed`, then commit `checkpoint()` atomically with the output and the input's position.
    The same seed and log give the same decisions, whatever the batches and the restarts.

    Parameters
    ----------
    settings
        Arms may differ from those of the saved state, which is carried over to them.
    records
        All records of earlier checkpoints that were not deleted. If they are damaged, newer, or
        made under another prior or learning rate, `StateError` is raised.
    owns
        Says whether a key belongs to this engine. Other keys' events come back in `foreign`.

    Examples
    --------
    >>> engine = Engine(Settings(arms=["a", "b"], seed=1))
    >>> [answer] = engine.feed([b'{"type": "request", "id": "r1"}'], times=0.0).decisions
    >>> answer.id, answer.probability
    ('r1', 0.5)
    >>> restarted = Engine(Settings(arms=["a", "b"], seed=1), engine.checkpoint())
    >>> restarted.feed([b'{"type": "loss", "id": "r1", "loss": 83}'], times=1.0).rejected
    []
    """

    def __init__(
        self,
        settings: Settings,
        records: Mapping[str, bytes] | None = None,
        owns: Callable[[str], bool] | None = None,
    ) -> None:
        self.settings = settings
        options, seed = settings.options(), str(settings.seed)
        saved = pages.read(records or {})
        if settings.seed is None:
            seed = saved.setup.seed if saved else secrets.token_hex(8)
        setup = pages.Setup(SavedOptions.of(options), tuple(settings.arms), seed)
        saved = saved or pages.Snapshot(setup)
        saved.setup.options.check_fits(options)

        self._head = saved.head
        self._head.counts = dict.fromkeys(COUNTS, 0) | self._head.counts
        self._keys = Keys(settings, seed, owns)
        self._keys.restore(saved)
        self._ledger = Ledger(
            saved.head.progress,
            saved.open,
            saved.closed,
            settings.max_remembered,
            self._keys.forget,
        )
        self._journal = Journal(setup, self._keys, self._ledger, records or {}, saved.pages)
        self._rules = Rules(settings, self._head, self._keys, self._ledger)
        kinds, self._decode = _decoding(settings.ignore_unknown_fields)
        self._rule_for = {kind: getattr(self._rules, tag) for tag, kind in kinds.items()}

    def feed(
        self,
        payloads: Sequence[bytes],
        times: float | Sequence[float | None] | None,
        keys: Sequence[bytes | None] | None = None,
    ) -> Output:
        """Apply records, each one event or a JSON array of them. Blank ones are skipped.

        `times` is each record's timestamp in seconds, or one for all. It stands in where an event
        has no `time`. None keeps a record from moving the clock at all, for one that may be ahead
        of losses that wait elsewhere. `keys` stand in where an event has no `key`.
        """
        output = Output()
        self._rules.answers = output.decisions
        stamps = times if isinstance(times, Sequence) else repeat(times)
        self._apply(zip(count(), payloads, stamps, keys or repeat(None)), output, nested=False)
        return output

    def _apply(
        self, records: Iterable[tuple[int, Any, Any, Any]], out: Output, nested: bool
    ) -> None:
        decode, rule_for, limit = self._decode, self._rule_for, self.settings.max_event_bytes
        for index, payload, time, record_key in records:
            try:
                if len(payload) > limit:
                    raise Refusal("too_large", f"the event is longer than {limit:,} bytes")
                try:
                    event = decode(payload)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                    if not bytes(payload).strip():
                        continue
                    raise events.explain(payload, error) from error
                if event.__class__ is list:
                    if nested:
                        raise Refusal("malformed", "an array of events cannot hold another array")
                    self._apply([(index, item, time, record_key) for item in event], out, True)
                    continue
                name = event.key
                if name.__class__ is not str:
                    name = _name_of(name, record_key)
                if event.meta is not UNSET:
                    events.check_meta(event.meta)
                if event.time is not None and time is not None:
                    time = event.time
                rule_for[event.__class__](event, name, time)
            except Refusal as refusal:
                out.rejected.append(Rejection(index, bytes(payload), refusal.code, refusal.reason))
                counter = f"rejected:{refusal.code}"
                self.counts[counter] = self.counts.get(counter, 0) + 1
            except Foreign:
                # It needs its key where it is going, and its time may overtake losses on the way.
                if event.time is not None or (event.key is None and record_key):
                    event.key, event.time = name, None
                    payload = msgspec.json.encode(event)
                out.foreign.append((name, bytes(payload)))

    def checkpoint(self) -> dict[str, bytes | None]:
        """The records that changed since the last call. None deletes one."""
        return self._journal.write(self._head)

    def tick(self, now: float) -> bytes | None:
        """A tick to append to the engine's log, or None if nothing waits for time to pass.

        It vouches that all decisions so far were delivered, so call it after a commit.
        """
        may_retire = self.settings.retire_after is not None and self._keys.by_name
        if not (self._ledger.open or self._ledger.closed or may_retire):
            return None
        return msgspec.json.encode(events.Tick(time=now, delivered=self._head.progress.decided))

    @property
    def positions(self) -> dict[str, float]:
        """For the connector to fill with its place in the input. It is saved with the state."""
        return self._head.positions

    @property
    def counts(self) -> dict[str, int]:
        """Totals over the state's whole life, with `rejected:CODE` for each kind of bad event."""
        return self._head.counts

    @property
    def open_decisions(self) -> int:
        return len(self._ledger.open)

    @property
    def oldest_record(self) -> str:
        """The name of the oldest record that a restore needs, as of the last checkpoint."""
        return self._journal.oldest_record

    @property
    def changed_keys(self) -> KeysView[str]:
        """The keys that changed or went since the last checkpoint."""
        return self._keys.changes.keys()

    def keys(self) -> KeysView[str]:
        return self._keys.by_name.keys()

    def policy(self, key: str) -> Policy | None:
        if (found := self._keys.by_name.get(key)) is None:
            return None
        learner, min_share = found.learner, float(self.settings.min_share)
        probabilities = layout.probabilities(learner.state, min_share).tolist()
        arms: list[Any] = learner.arms
        policy = Policy(key, arms, probabilities, min_share, learner.rounds)
        if leader := int(learner.state[layout.LEADER]):
            policy.fallback = Fallback(arms[leader - 1], *tuning.outlook(learner.state))
        return policy


@functools.cache
def _decoding(lenient: bool) -> tuple[dict[str, type[events.Event]], Callable[[Any], Any]]:
    kinds = events.event_types(lenient)
    any_event = functools.reduce(operator.or_, kinds, list[msgspec.Raw])
    return dict(zip(events.KINDS, kinds, strict=True)), msgspec.json.Decoder(any_event).decode


def _name_of(key: int | None, record_key: bytes | None) -> str:
    if key is not None:
        return events.digits(key)
    if not record_key:
        return events.DEFAULT_KEY
    try:
        return msgspec.convert(record_key.decode(), events.Name)  # type: ignore[no-any-return]
    except (UnicodeDecodeError, msgspec.ValidationError) as error:
        raise Refusal("malformed", f"the record's key cannot name a learner: {error}") from error
