"""The hard cases of benchmarks/regret.py: opponents built against the update, and long uptime."""

import numpy as np

from streambandit import SwitchingBandit, theory

ROUNDS = 20_000


def against(steady, other):
    return np.c_[np.full(len(other), steady), other]


def swapping(t, every):
    return np.c_[t // every % 2, 1 - t // every % 2]


# Each makes a table of losses from the rounds' numbers.
TABLES = {
    "Bait: an arm is good for 20 rounds, then bad for 20": lambda t: against(0.4, t // 20 % 2),
    "Sawtooth: an arm improves until it is chosen": lambda t: against(0.45, 1 - t % 60 / 59),
    "Sleeper: the worst arm turns best, beside a good one": lambda t: against(0.1, t < len(t) / 2),
    "Windows: an arm is good for 200 rounds in 1,000": lambda t: against(0.5, t % 1000 < 800),
    "Scares: the best arm fails for 5 rounds in 20": lambda t: against(0.5, t % 20 < 5),
    "Whiplash: two arms swap every 15 rounds": lambda t: swapping(t, 15),
    "Two arms swap every 100 rounds": lambda t: swapping(t, 100),
}
WATCHERS = {f"Watcher: the likeliest of {arms} arms always fails": arms for arms in (2, 5)}


def meet(opponent, rounds, **options):
    """The losses that a bandit paid, and the table of all arms' losses."""
    if opponent in TABLES:
        table = TABLES[opponent](np.arange(rounds))
        return table[
            np.arange(rounds), SwitchingBandit(range(2), **options).play(table).arms
        ], table
    # A watcher reads the probabilities, and gives a loss of 1 to the likeliest arm.
    bandit, paid, failing = SwitchingBandit(range(WATCHERS[opponent]), **options), [], []
    for _ in range(rounds):
        chances, decision = bandit.probabilities(), bandit.decide()
        failing.append(max(chances, key=chances.get))
        paid.append(float(decision.arm == failing[-1]))
        bandit.learn(decision, paid[-1])
    return np.array(paid), np.eye(WATCHERS[opponent])[failing]


def opponents(lengths=(ROUNDS, 1_000_000)):
    """Rows of an opponent, and for each length the mean loss of the default and of exact mode."""
    for name in (*TABLES, *WATCHERS):
        row = [name]
        for rounds in lengths:
            seeds = range(10 if rounds == ROUNDS else 2)
            for rate in (None, theory.best_learning_rate(WATCHERS.get(name, 2), rounds, 1)):
                paid = [meet(name, rounds, learning_rate=rate, seed=seed)[0] for seed in seeds]
                row.append(np.mean(paid))
        yield row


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
