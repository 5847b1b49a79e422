"""Keep each radio's beam on a moving receiver, from nothing but the power that gets through."""

import math
import random
from statistics import fmean

from conversation import conversation, options

BEAMS = range(16)
# Where each receiver starts, and how fast it crosses the beams, in beams per step.
RECEIVERS = {"r1": (3, 0.02), "r2": (12, -0.02), "r3": (1, 0.03), "r4": (8, -0.01)}


def gain(beam, radio, step):
    start, speed = RECEIVERS[radio]
    # At the edge of the sector the receiver turns back.
    position = abs((start + speed * step + BEAMS[-1]) % (2 * BEAMS[-1]) - BEAMS[-1])
    return math.exp(-((beam - position) ** 2) / 2)


def main():
    given = options(__doc__, steps=400)
    flags = ["--arms", ",".join(map(str, BEAMS)), "--prior", "Moving()", "--seed", "1"]
    dice, gains = random.Random(1), {radio: [] for radio in RECEIVERS}
    with conversation([*flags, "--closed-loop"], given.kafka) as exchange:
        # One request starts a radio. From then on, each loss is answered with the next beam.
        events = [{"type": "request", "key": radio} for radio in RECEIVERS]
        for step in range(given.steps):
            decisions, events = exchange(events, answers=len(RECEIVERS)), []
            for decision in decisions:
                radio = decision["key"]
                gains[radio].append(gain(int(decision["arm"]), radio, step))
                loss = 1 - gains[radio][-1] + dice.gauss(0, 0.05)
                events.append({"type": "loss", "key": radio, "id": decision["id"], "loss": loss})

    print("mean gain   scheduled   best fixed beam   sweep")
    for radio, scheduled in gains.items():
        fixed = [fmean(gain(beam, radio, step) for step in range(given.steps)) for beam in BEAMS]
        print(f"{radio:9}{fmean(scheduled):12.2f}{max(fixed):18.2f}{fmean(fixed):8.2f}")


if __name__ == "__main__":
    main()
