"""The stream engine: typed events in, decisions and checkpoint records out."""

import secrets
from collections.abc import Callable, Iterable, KeysView, Mapping
from typing import Any

from ..checkpoint import SavedOptions
from ..core.advice import NO_LEADER
from . import pages
from .events import DEFAULT_KEY, KINDS, Event, Tick, Unreadable, digits
from .journal import Journal
from .keys import Foreign, Keys
from .ledger import Ledger
from .outputs import Fallback, Policy, Refusal, Refused, Results
from .rules import Rules
from .settings import Settings

COUNTS = ("decisions", "losses", "expiries", "repeats", "retired", "rejected:prior")


class Engine:
    """A learner for each key, joined to a log of events. It does no I/O, and is given the time.

    Call `apply`, then commit `checkpoint()` atomically with the output and the input's position.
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
    >>> from streambandit.stream.events import Loss, Request
    >>> engine = Engine(Settings(arms=["a", "b"], seed=1))
    >>> [answer] = engine.apply([Request(id="r1")], time=0.0).decisions
    >>> answer.id, answer.probability
    ('r1', 0.5)
    >>> restarted = Engine(Settings(arms=["a", "b"], seed=1), engine.checkpoint())
    >>> restarted.apply([Loss(id="r1", loss=83.0)], time=1.0).refused
    []
    """

    def __init__(
        self,
        settings: Settings,
        records: Mapping[str, bytes] | None = None,
        owns: Callable[[str], bool] | None = None,
    ) -> None:
        self.settings = settings
        blank = settings.blank_learner()
        options, seed = blank.model.options, str(settings.seed)
        saved = pages.read(records or {})
        if settings.seed is None:
            seed = saved.setup.seed if saved else secrets.token_hex(8)
        setup = pages.Setup(SavedOptions.of(options), tuple(settings.arms), seed)
        saved = saved or pages.Snapshot(setup)
        saved.setup.options.check_fits(options)

        self._head = saved.head
        self._head.counts = dict.fromkeys(COUNTS, 0) | self._head.counts
        self._keys = Keys(blank, settings.max_keys, seed, owns)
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
        self._rule_for: dict[type | None, Callable[[Any, str, float | None], None]] = {
            kind: getattr(self._rules, tag) for tag, kind in KINDS.items()
        }
        self._rule_for[Unreadable] = self._rules.unreadable

    def apply(self, events: Iterable[Event], time: float | None) -> Results:
        """Apply events in order. One that is refused or foreign changes no learner.

        `time` is their arrival in seconds, and stands in where an event has no `time`. None keeps
        them from moving the clock at all, since they may be ahead of losses that wait elsewhere.
        """
        results, rule_for = Results(), self._rule_for
        self._rules.answers = results.decisions
        for index, event in enumerate(events):
            try:
                key: Any = event.key
                if key.__class__ is not str:
                    key = DEFAULT_KEY if key is None else digits(key)
                # A decoder may subclass an event, to read it in its own way.
                rule = rule_for.get(event.__class__) or rule_for[event.__class__.__base__]
                rule(event, key, time if event.time is None or time is None else event.time)
            except Refusal as refusal:
                results.refused.append(Refused(index, refusal.code, refusal.reason))
                counter = f"rejected:{refusal.code}"
                self.counts[counter] = self.counts.get(counter, 0) + 1
            except Foreign:
                results.foreign.append((index, key))
        return results

    def checkpoint(self) -> dict[str, bytes | None]:
        """The records that changed since the last call. None deletes one."""
        return self._journal.write(self._head)

    def tick(self, now: float) -> Tick | None:
        """A tick to append to the engine's log, or None if nothing waits for time to pass.

        It vouches that all decisions so far were delivered, so call it after a commit.
        """
        may_retire = self.settings.retire_after is not None and self._keys.by_name
        if not (self._ledger.open or self._ledger.closed or may_retire):
            return None
        return Tick(time=now, delivered=self._head.progress.decided)

    @property
    def positions(self) -> dict[str, float]:
        """For the connector to fill with its position in the input. It is saved with the state."""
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
        learner = found.learner
        arms: list[Any] = learner.arms
        probabilities, advice = list(learner.probabilities().values()), learner.parts().advice
        policy = Policy(key, arms, probabilities, float(self.settings.min_share), learner.rounds)
        if (leader := advice.leader) != NO_LEADER:
            forecasts, variances = advice.forecasts.tolist(), advice.variances.tolist()
            policy.fallback = Fallback(arms[leader], forecasts, variances)
        return policy
