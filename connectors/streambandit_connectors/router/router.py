"""Decisions without a round trip: draw from the policies that the workers publish."""

import atexit
import logging
import math
import os
import random
import secrets
import threading
import time
from bisect import bisect
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Self
from weakref import WeakSet

from streambandit.names import unknown_name
from streambandit.stream.events import DEFAULT_KEY, MAX_NAME_LENGTH

from ..kafka.settings import KafkaSettings
from .follower import Follower
from .sampling import Wheel
from .sender import Report, Sender
from .values import (
    RouterDecision,
    checked_arms,
    checked_decision,
    checked_loss,
    checked_name,
)

log = logging.getLogger(__name__)

# Past this many open decisions the oldest time out early, so that memory is bounded.
MAX_OPEN = 2_000_000


class Router:
    """Chooses in this process, and reports losses to the workers. Threads may share one.

    `decide` and `learn` never wait for Kafka. While it is away, the last policies stay in use.

    Parameters
    ----------
    arms
        The workers' arms. A key with no policy yet chooses evenly among them.
    kafka
        `HOST:PORT`, or the workers' `KafkaSettings`.
    name
        The workers' name, where `kafka` is an address.
    expire_after
        Seconds after which a decision with no loss is reported as timed out. With None the router
        keeps no decisions, and so takes losses for those of other routers too.
    max_unsent
        The most reports that queue for Kafka. Past it the oldest are dropped, and counted.
    wait
        Seconds to wait at the start for the policies, and at the close for the last reports.
    seed
        Fixes the draws. Give each process its own, or none.
    """

    def __init__(
        self,
        arms: Iterable[str | int],
        *,
        kafka: str | KafkaSettings,
        name: str | None = None,
        expire_after: float | None = 600.0,
        max_unsent: int = 500_000,
        wait: float = 10.0,
        seed: int | None = None,
    ) -> None:
        if isinstance(kafka, str):
            kafka = (
                KafkaSettings(servers=kafka, name=name) if name else KafkaSettings(servers=kafka)
            )
        elif name not in (None, kafka.name):
            raise ValueError(f"name {name!r} differs from the settings' {kafka.name!r}; give one")
        if expire_after is not None and not 0 < expire_after < math.inf:
            raise ValueError(f"expire_after is {expire_after}; give seconds above 0, or None")
        if max_unsent < 1:
            raise ValueError(f"max_unsent is {max_unsent}; it must be 1 or more")
        self.dropped = 0
        self._uniform = Wheel.uniform(checked_arms(arms))
        self._random = random.Random(seed).random
        # Ids tell repeats apart, so no two routers may count through the same ones.
        self._next_id = count(secrets.randbits(62)).__next__
        self._open: dict[int, RouterDecision] | None = None if expire_after is None else {}
        self._wait, self._max_unsent = wait, max_unsent
        self._unusable: str | None = None
        self._stop = threading.Event()
        self._follower = Follower(kafka, self._stop)
        self._sender = Sender(kafka, self._stop, max_unsent, self._close_at_exit)
        self._waiting = self._sender.waiting
        self._start(expire_after)

    def _start(self, expire_after: float | None) -> None:
        threading.Thread(target=self._keep_time, args=(expire_after,), daemon=True).start()
        self._follower.start()
        self._sender.start()
        deadline = time.monotonic() + self._wait
        for thread in (self._follower, self._sender):
            thread.tried.wait(max(deadline - time.monotonic(), 0))
            # No retry mends wrong settings or credentials.
            if isinstance(error := thread.error, ValueError | PermissionError):
                self.close()
                raise error
        if self._wait and not self._follower.connected:
            log.warning("starting before the policies are read; keys without one choose evenly")
        _ROUTERS.add(self)
        self._close_at_exit()

    def _close_at_exit(self) -> None:
        """Exit handlers run newest first, and each new producer adds one that closes it."""
        atexit.unregister(self.close)
        atexit.register(self.close)

    def decide(
        self, key: str | int = DEFAULT_KEY, arms: Iterable[str | int] | None = None
    ) -> RouterDecision:
        """Choose an arm for `key`, among `arms` if given."""
        if type(key) is not str:
            key = checked_name("key", key)
        if (wheel := self._follower.wheels.get(key)) is None:
            wheel = self._uniform
            if not (key.isascii() and 0 < len(key) <= MAX_NAME_LENGTH):
                checked_name("key", key)
        if arms is not None:
            eligible = arms if isinstance(arms, str) else tuple(arms)
            wheel = wheel.subsets.get(eligible) or self._among(wheel, eligible)
        if self._unusable:
            raise RuntimeError(self._unusable)
        index, id = bisect(wheel.edges, self._random()), self._next_id()
        decision = RouterDecision(key, id, wheel.arms[index], wheel.probabilities[index])
        if self._open is not None:
            self._open[id] = decision
        return decision

    def _among(self, wheel: Wheel, eligible: Sequence[str | int]) -> Wheel:
        names, current = checked_arms(eligible), set(wheel.arms)
        # An arm that the workers took away must not break callers that still offer it.
        if unknown := set(names).difference(current, self._uniform.arms):
            raise ValueError(unknown_name("arm", min(unknown), wheel.arms))
        if not (names := [name for name in names if name in current]):
            raise ValueError(f"the workers have none of the arms {eligible!r:.200} for this key")
        wheel.remember(eligible, subset := wheel.among(names))
        return subset

    def learn(self, decision: RouterDecision, loss: float) -> bool:
        """Report a loss. False, and nothing is sent, if the decision is no longer open."""
        if type(loss) is not float or not math.isfinite(loss):
            loss = checked_loss(loss)
        return self._report(decision, loss, False)

    def time_out(self, decision: RouterDecision) -> bool:
        """Give up on a decision. The workers count it as they count their own expiries."""
        return self._report(decision, None, True)

    def _report(self, decision: RouterDecision, loss: float | None, timed_out: bool) -> bool:
        if self._unusable:
            raise RuntimeError(self._unusable)
        # Only one thread can take a decision out, so it is reported once.
        made = (
            checked_decision(decision) if self._open is None else self._open.pop(decision.id, None)
        )
        if made is None:
            return False
        if len(self._waiting) == self._max_unsent:
            self.dropped += 1
        self._waiting.append(Report(made.key, made.id, made.arm, made.probability, loss, timed_out))
        return True

    def probabilities(self, key: str | int = DEFAULT_KEY) -> dict[str, float]:
        """The policy that `decide` draws from now."""
        wheel = self._follower.wheels.get(checked_name("key", key), self._uniform)
        return dict(zip(wheel.arms, wheel.probabilities, strict=True))

    @property
    def unsent(self) -> int:
        """About how many reports Kafka has yet to store."""
        return self._sender.unsent

    def flush(self, timeout: float = 10.0) -> None:
        """Wait until Kafka has stored all that was reported before this call."""
        if not self._sender.flush(timeout):
            cause = self._sender.error or "Kafka is slow or away"
            raise TimeoutError(f"{self.unsent:,} losses are unsent after {timeout:g} s: {cause}")

    def close(self) -> None:
        """Send what waits, and stop. Decisions still open are forgotten, not punished."""
        if self._unusable:
            return
        self._unusable = "this Router is closed"
        try:
            self.flush(self._wait)
        except TimeoutError as error:
            log.warning("closing, although %s", error)
        self._stop.set()
        for thread in (self._follower, self._sender):
            thread.join(self._wait if thread.connected else 0)
        atexit.unregister(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _keep_time(self, expire_after: float | None) -> None:
        """Time decisions out. Ids rise with time, so `decide` need not read a clock."""
        marks: deque[tuple[float, int]] = deque()
        warned_of = 0
        while not self._stop.wait(min((expire_after or math.inf) / 20, 5.0)):
            if self.dropped > warned_of:
                log.warning("the queue for Kafka is full; %d losses dropped so far", self.dropped)
                warned_of = self.dropped
            if self._open is None or expire_after is None:
                continue
            marks.append((time.monotonic() + expire_after, self._next_id()))
            due = 0
            while marks and marks[0][0] <= time.monotonic():
                due = marks.popleft()[1]
            opened = self._open.copy()
            for index, (id, decision) in enumerate(opened.items()):
                if id > due and len(opened) - index <= MAX_OPEN:
                    break
                try:
                    self.time_out(decision)
                except RuntimeError:
                    return  # Closed meanwhile.


_ROUTERS: WeakSet[Router] = WeakSet()


def _disown_all() -> None:
    for router in _ROUTERS:
        router._unusable = "a Router's threads do not survive a fork; make one in each process"


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
