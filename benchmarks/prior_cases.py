"""For each prior, a problem of the kind that it is meant for, beside the default prior.

    python benchmarks/prior_cases.py

It prints mean regret for both updates. The exact update gets its best rate from a grid, for the
prior and for the default alike.
"""

import numpy as np

from streambandit import SwitchingBandit, priors

SEEDS = 10
RATES = [0.003, 0.01, 0.03, 0.1, 0.3, 1.0]


def best_in_turn(arms, lengths, rng, step=None, gap=0.3):
    """One good arm for each segment: the next in a ring if `step`, or else any other."""
    steps = np.full(len(lengths), step) if step else rng.integers(1, arms, len(lengths))
    best = np.repeat(np.cumsum(steps) % arms, lengths)
    return 0.6 - gap * (np.arange(arms) == best[:, None])


def sliding(rng, arms=32, rounds=10_000):
    position = np.cumsum(np.repeat(rng.normal(0, 0.1, 10), rounds // 10)) % arms
    distance = np.abs(np.arange(arms) - position[:, None])
    return 0.9 - 0.8 * np.exp(-(np.minimum(distance, arms - distance) ** 2) / 8)


CASES = [
    (
        "Static()",
        priors.Static(),
        "10 arms that never change",
        lambda rng: best_in_turn(10, [30_000], rng, gap=0.1),
    ),
    (
        "FixedShare(0.003)",
        priors.FixedShare(0.003),
        "10 arms, a switch every 330 rounds or so",
        lambda rng: best_in_turn(10, rng.geometric(0.003, 100), rng),
    ),
    (
        "LastSwitch([0] * 99 + [1])",
        priors.LastSwitch([0] * 99 + [1]),
        "3 arms, in shifts of exactly 100 rounds",
        lambda rng: best_in_turn(3, [100] * 200, rng),
    ),
    (
        "MinDwell(400, 0.05)",
        priors.MinDwell(400, 0.05),
        "4 arms, in spells of 400 rounds and a little",
        lambda rng: best_in_turn(4, 399 + rng.geometric(0.05, 50), rng),
    ),
    (
        "SwitchCount(2)",
        priors.SwitchCount(2),
        "10 arms, two early switches and then none",
        lambda rng: best_in_turn(10, [2000, 2000, 60_000], rng),
    ),
    (
        "Graph(ring, 0.003)",
        priors.Graph({arm: [(arm + 1) % 30] for arm in range(30)}, 0.003),
        "30 cells that a train passes in order",
        lambda rng: best_in_turn(30, rng.integers(200, 500, 60), rng, step=1),
    ),
    (
        "Moving(ring=True)",
        priors.Moving(ring=True),
        "32 beams, a target that changes speed",
        sliding,
    ),
]


def regret(make, prior, learning_rate):
    total = 0.0
    for seed in range(SEEDS):
        means = make(rng := np.random.default_rng(seed))
        arms = range(means.shape[1])
        bandit = SwitchingBandit(arms, prior=prior, learning_rate=learning_rate, seed=seed)
        played = bandit.play(rng.random(means.shape) < means).arms
        total += (means[np.arange(len(means)), played] - means.min(axis=1)).sum()
    return total / SEEDS


if __name__ == "__main__":
    print("| Prior | Problem | Exact | Exact, default | Self-tuning | Self-tuning, default |")
    print("| --- | --- | --: | --: | --: | --: |")
    for name, prior, problem, make in CASES:
        exact = [min(regret(make, each, rate) for rate in RATES) for each in (prior, None)]
        tuned = [regret(make, each, None) for each in (prior, None)]
        figures = " | ".join(f"{figure:,.0f}" for figure in exact + tuned)
        print(f"| `{name}` | {problem} | {figures} |", flush=True)
