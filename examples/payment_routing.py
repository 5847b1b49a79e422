"""Route card payments to three acquirers. Outcomes come late, and the best acquirer goes down."""

import random
from collections import Counter, defaultdict

from conversation import conversation, options

APPROVAL = {"atlas": 0.93, "borealis": 0.85, "cobalt": 0.72}
TAKES_AMEX = ["atlas", "cobalt"]
PAYMENTS_PER_STEP = 50
# Outcomes take up to this many steps. The shop then gives up on those that it has not heard of.
LONGEST_WAIT = 3
PHASES = ["before", "outage", "after"]


def requests(step, dice):
    for number in range(PAYMENTS_PER_STEP):
        request = {"type": "request", "key": "eu", "id": f"pay-{step}-{number}"}
        yield request | {"arms": TAKES_AMEX} if dice.random() < 0.1 else request


def outcome(decision, phase, dice):
    """How many steps the shop waits, and the loss event that it then sends."""
    event = {"type": "loss", "key": decision["key"], "id": decision["id"]}
    if phase == "outage" and decision["arm"] == "atlas":
        return LONGEST_WAIT, event | {"timed_out": True}
    declined = dice.random() > APPROVAL[decision["arm"]]
    return dice.randint(1, LONGEST_WAIT), event | {"loss": int(declined)}


def main():
    given = options(__doc__, steps=150)
    flags = ["--arms", ",".join(APPROVAL), "--loss-range", "0,1", "--seed", "1"]
    dice, due, tally = random.Random(1), defaultdict(list), defaultdict(Counter)
    with conversation(flags, given.kafka) as exchange:
        for step in range(given.steps):
            phase = PHASES[len(PHASES) * step // given.steps]
            events = [*due.pop(step, []), *requests(step, dice)]
            for decision in exchange(events, answers=PAYMENTS_PER_STEP):
                wait, event = outcome(decision, phase, dice)
                due[step + wait].append(event)
                tally[phase].update(["payments", decision["arm"]])
                tally[phase]["approved"] += event.get("loss") == 0

    columns = [*APPROVAL, "approved"]
    print(" " * 6 + "".join(f"{column:>10}" for column in columns))
    for phase, counts in tally.items():
        print(f"{phase:6}" + "".join(f"{counts[c] / counts['payments']:10.0%}" for c in columns))


if __name__ == "__main__":
    main()
