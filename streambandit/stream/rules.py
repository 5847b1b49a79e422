"""What each event does. Every rule checks first, so a refused event changes nothing.

    request  -> OPEN -> loss -> LEARNED -> forgotten a window later
                     -> no loss within the window -> EXPIRED -> forgotten a window later

A request with a known id gets the same decision again, and a loss with one is not learned again.
"""

import math
from typing import Any

from msgspec import UNSET

from ..decision import Decision
from ..errors import PriorError
from ..learner import Learner, Played
from .events import DEFAULT_KEY, Arms, Loss, Request, Reset, Tick, Unreadable, digits, names
from .keys import Key, Keys
from .ledger import EXPIRED, LEARNED, OPEN, Entry, Ledger
from .outputs import Answer, Refusal
from .pages import Head
from .settings import Settings

# Looking for idle keys visits them all, so it is done this often in each `retire_after`.
RETIREMENT_SCANS = 8


class Rules:
    """Applies events to keys and a ledger, and adds the decisions to `answers`.

    Each rule takes the event, its key's name, and its time or None if that is not to be trusted.
    """

    def __init__(self, settings: Settings, head: Head, keys: Keys, ledger: Ledger) -> None:
        self.answers: list[Answer] = []
        self._settings, self._head, self._keys, self._ledger = settings, head, keys, ledger
        self._clock, self._progress, self._counts = head.clock, head.progress, head.counts
        self._by_name, self._window = keys.by_name, settings.expire_after

    def request(self, event: Request, name: str, time: float | None) -> None:
        key = self._by_name.get(name) or self._keys.draft(name)
        id: Any = event.id
        if id.__class__ is not str:
            if id is None and not self._settings.closed_loop:
                raise Refusal("malformed", "a request needs an id, by which its loss will name it")
            id = None if id is None else digits(id)
        if (entry := key.entries.get(id)) is not None:
            self._repeat(entry, event.meta, time)
            return
        if len(self._ledger.open) >= self._settings.max_open:
            reason = f"{len(self._ledger.open):,} decisions await a loss, which is max_open"
            raise Refusal("too_many_open", reason)
        arms = None if event.arms is None else self._eligible(key, event.arms)
        self._pass_time(time)
        key.seen = self._clock.now
        self._decide(key, id, arms, event.meta)

    def _eligible(self, key: Key, arms: tuple[str | int, ...]) -> tuple[str, ...]:
        listed = self._arm_names(arms)
        try:
            key.learner.model.eligible(listed)
        except ValueError as error:
            raise Refusal("unknown_arm", error) from error
        return listed

    def _arm_names(self, arms: tuple[str | int, ...]) -> tuple[str, ...]:
        if len(arms) > self._settings.max_arms:
            raise Refusal("too_large", f"{len(arms):,} arms are more than max_arms")
        return names(arms)

    def _decide(self, key: Key, id: str | None, arms: tuple[str, ...] | None, meta: Any) -> str:
        if id is None or id in key.entries:
            id = _fresh_id(key)
        decision: Any = key.learner.decide(arms)
        name, arm, probability = key.name, decision.arm, decision.probability
        number = self._progress.decided = self._progress.decided + 1
        entry = Entry(
            number, name, id, arm, probability, self._clock.latest, OPEN, None, decision.serial
        )
        key.entries[id] = self._ledger.open[number] = entry
        self.answers.append(Answer(name, id, arm, probability, meta))
        self._counts["decisions"] += 1
        if not key.changed:
            self._keys.mark(key)
        return id

    def _repeat(self, answer: Entry | None, meta: Any, time: float | None) -> None:
        if answer is not None:
            self.answers.append(Answer(answer.key, answer.id, answer.arm, answer.probability, meta))
        self._counts["repeats"] += 1
        self._pass_time(time)

    def loss(self, event: Loss, name: str, time: float | None) -> None:
        if (event.loss is None) is not event.timed_out:
            raise Refusal("bad_loss", 'a loss event needs either a "loss" or "timed_out": true')
        id: Any = event.id
        if id.__class__ is not str and id is not None:
            id = digits(id)
        key = self._by_name.get(name)
        if key is None or (entry := key.entries.get(id)) is None:
            self._reported_loss(event, name, id, time)
            return
        if event.arm is not None and names((event.arm,))[0] != entry.arm:
            raise Refusal("unknown_arm", f"decision {id!r} chose {entry.arm!r}, not {event.arm!r}")
        if entry.status != OPEN:
            if entry.status == EXPIRED and not event.timed_out:
                raise Refusal("expired", f"decision {id!r} had expired; see expire_after")
            # Whoever repeats a loss in a closed loop may have missed its answer.
            self._repeat(key.entries.get(entry.next_id or ""), event.meta, time)
            return
        self._learn(key.learner, entry, event.loss)
        self._ledger.close(entry, EXPIRED if event.timed_out else LEARNED)
        self._pass_time(time)
        if entry.number > self._progress.delivered:
            self._progress.delivered = entry.number
        key.seen = self._clock.now
        if not key.changed:
            self._keys.mark(key)
        if self._settings.closed_loop:
            entry.next_id = self._decide(key, None, None, event.meta)

    def _reported_loss(self, event: Loss, name: str, id: str | None, time: float | None) -> None:
        """Learn the loss of a decision that was drawn elsewhere."""
        if event.arm is None or event.probability is None:
            if name not in self._by_name:
                self._keys.check_owned(name)
            if id is None:
                raise Refusal("malformed", "a loss needs an id, or an arm and its probability")
            hint = "; a loss needs the key of its request" if name == DEFAULT_KEY else ""
            raise Refusal("unknown_id", f"key {name!r} has no decision {id!r}{hint}")
        key = self._by_name.get(name) or self._keys.draft(name)
        arm = event.arm if isinstance(event.arm, str) else digits(event.arm)
        try:
            key.learner.model.position(arm)
        except ValueError as error:
            raise Refusal("unknown_arm", error) from error
        self._learn(key.learner, Decision(arm, event.probability), event.loss)
        self._touch(key, time)
        if id is not None and id not in key.entries:
            entry = Entry(0, key.name, id, arm, event.probability, self._clock.latest)
            key.entries[id] = entry
            self._ledger.close(entry, EXPIRED if event.timed_out else LEARNED)

    def _learn(self, learner: Learner, decision: Played, loss: float | None) -> None:
        """Learn a loss, or for None what the settings say of an expiry."""
        try:
            if decision.arm not in learner.model.index:
                pass  # The arm has gone.
            elif loss is not None:
                learner.learn(decision, loss)
            elif (outcome := self._settings.expired_loss) == "bad":
                learner.expire(decision)
            elif outcome != "ignore":
                learner.learn(decision, outcome)
        except ValueError as error:
            raise Refusal(
                "prior" if isinstance(error, PriorError) else "bad_loss", error
            ) from error
        self._counts["expiries" if loss is None else "losses"] += 1

    def arms(self, event: Arms, name: str, time: float | None) -> None:
        key = self._by_name.get(name) or self._keys.draft(name)
        arms = self._arm_names(event.arms)
        try:
            key.learner.move_to(self._keys.model_with(key, arms))
        except ValueError as error:
            raise Refusal("bad_arms", error) from error
        self._touch(key, time)

    def reset(self, event: Reset, name: str, time: float | None) -> None:
        if (key := self._by_name.get(name)) is None:
            self._keys.check_owned(name)
            raise Refusal("unknown_key", f"there is no key {name!r} to reset")
        key.learner.forget()
        self._touch(key, time)

    def unreadable(self, event: Unreadable, name: str, time: float | None) -> None:
        raise Refusal(event.code, event.reason)

    def _touch(self, key: Key, time: float | None) -> None:
        self._pass_time(time)
        key.seen = self._clock.now
        self._keys.mark(key)

    def tick(self, event: Tick, name: str, time: float | None) -> None:
        before, decided = self._clock.now, self._progress.decided
        # A tick is written in order to move time, so its own time counts wherever it came from.
        time = time if event.time is None else event.time
        if event.delivered is not None:
            if time is not None:
                self._clock.tick(time, self._window)
                self._sweep(before)
            decided = min(event.delivered, decided)
        elif time is not None:
            self._clock.set(time)
            self._sweep(before)
            self._expire(self._ledger.requested_by(time - self._window))
        self._progress.delivered = max(self._progress.delivered, decided)

    def _pass_time(self, time: float | None) -> None:
        if time is not None and time != self._clock.latest:
            before = self._clock.now
            self._clock.observe(time, self._window)
            self._sweep(before)

    def _sweep(self, before: float) -> None:
        now, retire_after = self._clock.now, self._settings.retire_after
        if now < self._progress.next_mark:
            return
        self._expire(self._ledger.advance(before, now, self._window))
        if retire_after is not None and now >= self._head.next_retirement:
            self._head.next_retirement = now + retire_after / RETIREMENT_SCANS
            self._counts["retired"] += self._keys.retire(now - retire_after)

    def _expire(self, overdue: list[Entry]) -> None:
        idle_since = self._clock.now - (self._settings.retire_after or math.inf)
        for entry in overdue:
            key = self._by_name[entry.key]
            try:
                self._learn(key.learner, entry, None)
            except Refusal:
                self._counts["rejected:prior"] += 1  # There is no event to set aside.
            self._ledger.close(entry, EXPIRED)
            self._keys.mark(key)
            if self._settings.closed_loop and key.seen > idle_since:
                entry.next_id = self._decide(key, None, None, UNSET)


def _fresh_id(key: Key) -> str:
    id = f"{key.name}#{key.learner.decisions + 1}"
    while id in key.entries:
        id += "+"
    return id
