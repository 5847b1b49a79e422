"""How much time the log shows to have passed, when any producer's clock may be wrong.

`now` counts seconds from the log's start and never runs back. The rules:

1. An event that is at most a *step* ahead moves the clock to its time. Older events move nothing.
2. An event further ahead is a stray, and moves nothing either. After a run of strays the clock
   follows them, but the jump counts for one step only.
3. The timeline that was left stays valid for a while, so a wrong producer's burst is harmless.
4. A worker's ticks add the time between them, a step at most, whatever the events say.
"""

import math

import msgspec

# Of the expiry window. A wrong clock can take this much of a decision's wait.
STEP_FRACTION = 1 / 4
STRAYS_TO_FOLLOW = 3
# The year 5138. Later times are in another unit, and would run the clock too fast.
LATEST_TIME = 1e11


class Clock(msgspec.Struct, array_like=True):
    now: float = 0.0
    # A timeline is the event time at which `now` was 0.
    timeline: float | None = None
    other_timeline: float = 0.0
    other_valid_until: float = -math.inf
    strays: int = 0
    # The last event's time. Seeing it again says nothing new.
    latest: float = math.inf
    # The last worker's tick, as (its time, `now` after it).
    last_tick: tuple[float, float] | None = None

    def observe(self, time: float, window: float) -> None:
        """Take an event's time into account."""
        self.latest, step = time, window * STEP_FRACTION
        if not abs(time) < LATEST_TIME:
            return
        if self.timeline is None:
            self.timeline = time - self.now
        ahead = time - self.timeline - self.now
        if not -step <= ahead <= step:
            on_other = time - self.other_timeline - self.now
            if abs(on_other) <= step and self.now <= self.other_valid_until:
                self._follow(self.other_timeline, self.timeline, window)
                ahead = on_other
            elif ahead > 0:
                self.strays += 1
                if self.strays >= STRAYS_TO_FOLLOW:
                    self.now += step
                    self._follow(time - self.now, self.timeline - step, window)
                return
            elif self.now == 0:
                self.timeline = time  # The very first time was the wrong one.
        self.strays = 0
        if ahead > 0:
            self.now += ahead

    def _follow(self, timeline: float, other: float, window: float) -> None:
        self.timeline, self.other_timeline = timeline, other
        self.other_valid_until = self.now + window

    def tick(self, time: float, window: float) -> None:
        """Take a worker's tick into account."""
        if self.last_tick is not None:
            then, now_then = self.last_tick
            self.now = max(self.now, now_then + min(time - then, window * STEP_FRACTION))
        self.last_tick = time, self.now

    def set(self, time: float) -> None:
        """Move to `time` however far ahead it is, as a tick that a user wrote asks."""
        self.latest, self.strays = time, 0
        if abs(time) < LATEST_TIME:
            if self.timeline is None:
                self.timeline = time - self.now
            self.now = max(self.now, time - self.timeline)
