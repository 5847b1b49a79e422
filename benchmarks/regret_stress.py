"""The hard cases of benchmarks/regret.py: opponents built against the update, and long uptime."""

import numpy as np

from streambandit import SwitchingBandit, theory

ROUNDS = 20_000
CLOCK = np.arange(ROUNDS)


def against(steady, other):
    return np.c_[np.full(ROUNDS, steady), other]


def swapping(every):
    return np.c_[CLOCK // every % 2, 1 - CLOCK // every % 2]


OPPONENTS = {
    "Bait: an arm is good for 20 rounds, then bad for 20": against(0.4, CLOCK // 20 % 2),
    "Sawtooth: an arm improves until it is chosen": against(0.45, 1 - CLOCK % 60 / 59),
    "Sleeper: the worst arm turns best, beside a good one": against(0.1, CLOCK < 10_000),
    "Windows: an arm is good for 200 rounds in 1,000": against(0.5, CLOCK % 1000 < 800),
    "Scares: the best arm fails for 5 rounds in 20": against(0.5, CLOCK % 20 < 5),
    "Whiplash: two arms swap every 15 rounds": swapping(15),
    "Two arms swap every 100 rounds": swapping(100),
}


def paid_on(table, **options):
    bandits = (SwitchingBandit(range(2), seed=seed, **options) for seed in range(10))
    return np.mean([table[CLOCK, bandit.play(table).arms].mean() for bandit in bandits])


def paid_when_watched(arms, **options):
    """The opponent reads the probabilities, and gives a loss of 1 to the likeliest arm."""
    bandit, paid = SwitchingBandit(range(arms), seed=0, **options), 0
    for _ in range(ROUNDS):
        chances, decision = bandit.probabilities(), bandit.decide()
        paid += (loss := float(decision.arm == max(chances, key=chances.get)))
        bandit.learn(decision, loss)
    return paid / ROUNDS


def opponents():
    """Rows of an opponent, and the mean loss of the default and of exact mode."""
    rate = theory.best_learning_rate(2, ROUNDS, switches=1)
    for name, table in OPPONENTS.items():
        yield name, paid_on(table), paid_on(table, learning_rate=rate)
    for arms in (2, 5):
        rate = theory.best_learning_rate(arms, ROUNDS, switches=1)
        name = f"Watcher: the likeliest of {arms} arms always fails"
        yield name, paid_when_watched(arms), paid_when_watched(arms, learning_rate=rate)


def uptime(trials=100):
    """Rows of calm rounds, and the mean rounds to leave a failed leader and to find a recovery."""
    rng, bandit = np.random.default_rng(0), SwitchingBandit(range(3), seed=0)

    def flips(chances, rounds):
        return rng.random((rounds, 3)) < chances

    def reaction(chances):
        arms = SwitchingBandit.from_bytes(bandit.to_bytes()).play(flips(chances, ROUNDS)).arms
        leads = np.convolve(arms == np.argmin(chances), np.ones(50), "valid") >= 40
        return 50 + leads.argmax() if leads.any() else ROUNDS

    for calm in (10**5, 10**8):
        while bandit.rounds < calm:
            bandit.play(flips([0.2, 0.5, 0.6], min(calm - bandit.rounds, 10**6)))
        needed = []
        for _ in range(trials):
            needed.append([reaction([0.9, 0.5, 0.9]), reaction([0.2, 0.5, 0.05])])
            bandit.play(flips([0.2, 0.5, 0.6], 500))  # Each trial meets another moment.
        yield f"{calm:,}", *np.mean(needed, axis=0)
