"""Families of problems for benchmarks/regret.py. Each draws a table of rounds by arms."""

from dataclasses import dataclass

import numpy as np

ROUNDS = 20_000


@dataclass(frozen=True)
class Problem:
    losses: np.ndarray
    expected: np.ndarray
    delay: int = 0

    def regrets(self, arms):
        """What each round's choice cost above the arm that was then best in expectation."""
        return np.take_along_axis(self.expected, arms[:, None], 1)[:, 0] - self.expected.min(1)


def flips(rng, chances, delay=0):
    return Problem(rng.binomial(1, chances).astype(float), chances, delay)


def blurred(rng, means, noise):
    return Problem(rng.normal(means, noise), means)


def as_seen(losses):
    """A table whose every value is taken as real, so the best arm is picked anew in each round."""
    return Problem(losses, losses)


def levels(rng, arms, low, high, spell=np.inf, together=False, rounds=ROUNDS):
    """Levels that are drawn anew after `spell` rounds on average, arm by arm or all at once."""
    spells = np.cumsum(rng.random((rounds, 1 if together else arms)) < 1 / spell, axis=0)
    return rng.uniform(low, high, (spells.max() + 1, arms))[spells, np.arange(arms)]


def wander(rng, arms, memory):
    """Standard normal paths that forget their past in `memory` rounds."""
    kept, paths = np.exp(-1 / memory), rng.normal(size=(ROUNDS, arms))
    for t in range(1, ROUNDS):
        paths[t] = kept * paths[t - 1] + np.sqrt(1 - kept**2) * paths[t]
    return paths


def down(rng, arms, uptime, downtime):
    """Whether each arm is down, in spells of these mean lengths."""
    ends = np.cumsum(
        rng.geometric([1 / uptime, 1 / downtime], (arms, ROUNDS, 2)).reshape(arms, -1), 1
    )
    return np.column_stack([np.searchsorted(each, np.arange(ROUNDS)) % 2 == 1 for each in ends])


def outages(rng, delay=0):
    chances = np.where(down(rng, 4, 6000, 2000), 0.7, rng.uniform(0.02, 0.2, 4))
    return flips(rng, chances, delay)


def timeouts(rng):
    usual, risk = levels(rng, 5, 0.03, 0.1, 7000), levels(rng, 5, 0, 0.5, 7000) ** 3
    losses = np.where(rng.binomial(1, risk), 1, usual * rng.gamma(8, 1 / 8, usual.shape))
    return Problem(losses, risk + (1 - risk) * usual)


def daily_cycle(rng):
    load = 1.8 + 0.8 * np.sin(np.arange(ROUNDS) / 400)
    return blurred(rng, load[:, None] * levels(rng, 5, 0.1, 0.3, 5000), 0.05)


def quiet_gains(rng):
    chances = np.where(down(rng, 5, 12_000, 3000), 0.15, 0.65)
    chances[:, 0] = 0.4
    return flips(rng, chances)


def radio_links(rng):
    strength = levels(rng, 4, -1, 1, 500) + 0.6 * wander(rng, 4, 30)
    return as_seen(1 - np.minimum(0.2 * rng.lognormal(strength, 0.3), 1))


def duel(rng):
    first_leads = np.arange(ROUNDS) // 2000 % 2
    return flips(rng, 0.4 + 0.2 * np.c_[first_leads, 1 - first_leads])


def ageing_news(rng):
    age = np.arange(ROUNDS)[:, None] - rng.uniform(-0.2, 1, 8) * ROUNDS
    return flips(rng, 0.99 - (age > 0) * rng.uniform(0.1, 0.4, 8) * np.exp(-abs(age) / 8000))


def heavy_tails(rng):
    means = levels(rng, 5, 0.02, 0.08, 5000, together=True)
    return Problem(0.6 * means * (1 + rng.pareto(2.5, means.shape)), means)


def revenue(rng):
    buys = levels(rng, 4, 0.03, 0.2, 10_000, together=True)
    return Problem(1 - rng.binomial(1, buys) * rng.gamma(3, 0.1, buys.shape), 1 - 0.3 * buys)


def queues(rng):
    work = np.cumsum(rng.normal(-rng.uniform(0.05, 0.4, 6), 1, (ROUNDS, 6)), axis=0)
    waiting = work - np.minimum.accumulate(work)
    return as_seen(np.minimum(waiting / 40 + rng.uniform(0, 0.1, 6), 1))


# The constants of the update were fitted on problems of these kinds.
FITTED = {
    "No change, 10 arms": lambda rng: flips(rng, levels(rng, 10, 0.2, 0.7)),
    "A switch in 3,000 rounds": lambda rng: flips(rng, levels(rng, 8, 0.1, 0.9, 3000, True)),
    "A switch in 200 rounds": lambda rng: flips(rng, levels(rng, 4, 0.1, 0.9, 200, True)),
    "50 arms": lambda rng: blurred(rng, levels(rng, 50, 0.1, 0.9, 8000), 0.1),
    "Rare clicks": lambda rng: flips(rng, levels(rng, 5, 0.9, 0.99, 10_000)),
    "Outages": outages,
    "Outages, 300 rounds late": lambda rng: outages(rng, delay=300),
    "Latency with timeouts": timeouts,
    "Slow drift": lambda rng: flips(rng, 1 / (1 + np.exp(wander(rng, 5, 4000)))),
    "Daily cycle": daily_cycle,
    "Unplayed arms improve": quiet_gains,
    "Radio links": radio_links,
    "Flapping zones": lambda rng: as_seen(down(rng, 6, 100, 60).astype(float)),
}
# These kinds had no part in the fit.
HELD_OUT = {
    "Two arms take turns": duel,
    "Ageing news": ageing_news,
    "Pareto latency": heavy_tails,
    "Revenue per visit": revenue,
    "Queues": queues,
}


def besson(lengths, *rewards_by_arm):
    chances = 1 - np.repeat(np.transpose(rewards_by_arm), lengths, axis=0) / 10
    return lambda rng: flips(rng, chances)


# From L. Besson's thesis (2019, chapter 6): mean rewards in tenths, and the regret that it reports
# for GLR-klUCB with local restarts.
PUBLISHED = {
    "Problem 1": (besson(1000, [3, 3, 3, 7, 7], [5, 2, 2, 2, 5], [9, 9, 1, 1, 1]), 74),
    "Problem 2": (besson(1000, [4, 5, 6, 7, 8], [5, 4, 3, 2, 1], [9, 7, 5, 3, 1]), 113),
    "Problem 4": (
        besson([2500] + [625] * 4, [1, 3, 5, 7, 1], [5, 4, 3, 4, 5], [9, 1, 2, 3, 2]),
        99,
    ),
}

# Recorded tables, by file name: 1 if lower values are better, and -1 if higher ones are.
TRACES = {
    "beam_deepsense_s9": -1,
    "link_starlink_cellular_udp": -1,
    "rtt_train_3operators": 1,
    "zone_aws_spot": -1,
    "rtt_ripe_atlas": 1,
    "channel_802154": -1,
}


def recorded(folder):
    """The traces found in a folder, scaled from the 1st to the 99th percentile. Gaps are worst."""
    found = {}
    for name, sign in TRACES.items():
        for path in folder.glob(f"{name}.csv*"):
            values = sign * np.genfromtxt(path, delimiter=",", skip_header=1)
            low, high = np.nanpercentile(values, [1, 99])
            losses = np.nan_to_num(((values - low) / (high - low)).clip(0, 1), nan=1)
            found[f"`{name}`"] = lambda rng, losses=losses: as_seen(losses)
    return found
