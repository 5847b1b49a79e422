"""How well `Moving` follows a target, on simulated scenes and on a recorded table of beam powers.

    python benchmarks/beams.py [--table beams.csv.gz] [--full-power 0.5]

The table has a header, a row for each round and a column for each beam, in the beams' order. Regret
is the loss paid above that of each round's best arm, as a mean over seeds.
"""

import argparse

import numpy as np

from streambandit import SwitchingBandit, priors

SEEDS = 10


def lobes(arms, width, place, ring=False):
    """The gain of each arm in each round. On a line, the target turns back at the ends."""
    if ring:
        distance = (np.arange(arms) - place[:, None] + arms / 2) % arms - arms / 2
    else:
        distance = np.arange(arms) - np.abs(place[:, None] % (2 * arms - 2) - arms + 1)
    return np.exp(-((distance / width) ** 2) / 2)


def scene(arms, width, speed, *, steady=False, ring=False, rounds=6000, spell=500, strength=None):
    """A target that takes a new speed after each spell, with `speed` as its deviation."""

    def means(rng):
        speeds = np.repeat(rng.normal(0, speed, rounds // spell), spell)
        place = rng.uniform(0, arms) + np.cumsum(np.full(rounds, speed) if steady else speeds)
        height = 1 if strength is None else strength(rng, rounds)[:, None]
        return 0.85 - 0.65 * height * lobes(arms, width, place, ring)

    return means


def blocked(rng, rounds):
    return np.repeat(rng.random(rounds // 20) > 0.2, 20)


def fading(rng, rounds):
    wander = np.convolve(rng.normal(size=rounds + 99), np.full(100, 0.1), "valid")
    return np.exp(0.7 * (wander - 1.5))


def gaussian(means, rng):
    return means + rng.normal(0, 0.06, means.shape)


def coin_flips(means, rng):
    return rng.random(means.shape) < means


def simulated():
    slow = scene(32, 1.2, 0.004, ring=True, rounds=30_000, spell=2500)
    return [
        ("32 arms, still", scene(32, 1.5, 0), gaussian, {}),
        ("32 in a ring, 0.004 a round, `ring=True`", slow, gaussian, {"ring": True}),
        ("The same, taken for a line", slow, gaussian, {}),
        ("8 arms, 0.05 a round", scene(8, 0.7, 0.05), gaussian, {}),
        ("64 arms, 0.3 a round", scene(64, 2.5, 0.3), gaussian, {}),
        ("The same, 20% blocked", scene(64, 2.5, 0.3, strength=blocked), gaussian, {}),
        ("The same, fading", scene(64, 2.5, 0.3, strength=fading), gaussian, {}),
        ("The same, losses 5 rounds late", scene(64, 2.5, 0.3), gaussian, {"delay": 5}),
        ("The same, losses 20 rounds late", scene(64, 2.5, 0.3), gaussian, {"delay": 20}),
        ("The same, losses of 0 or 1", scene(64, 2.5, 0.3), coin_flips, {}),
        ("The same, a lobe 4 times as wide", scene(64, 10, 0.3), gaussian, {}),
        ("The same, a lobe a third as wide", scene(64, 0.8, 0.3), gaussian, {}),
        ("64 arms, 3 a round", scene(64, 3, 3, steady=True), gaussian, {}),
        ("64 arms, 5 a round", scene(64, 3, 5, steady=True), gaussian, {}),
        ("64 arms, 8 a round", scene(64, 3, 8, steady=True), gaussian, {}),
        ("256 arms, 3 a round", scene(256, 8, 3), gaussian, {}),
    ]


def passes_of(power):
    """Cut a recording where the next pass starts: the power leaps from one end to the other."""
    quarter, level = power.shape[1] // 4, np.log(power)
    tilt = level[:, :quarter].mean(axis=1) - level[:, -quarter:].mean(axis=1)
    leap, cuts = np.abs(np.diff(tilt, prepend=tilt[0])), [0]
    while cuts[-1] + 80 < len(power):
        cuts.append(cuts[-1] + 25 + int(leap[cuts[-1] + 25 :][:42].argmax()))
    return np.split(power, cuts[1:])


def slowed(power, times):
    moments = np.arange(0, len(power) - 1, 1 / times)
    return np.column_stack([np.interp(moments, np.arange(len(power)), beam) for beam in power.T])


def recorded(path, full_power):
    power = np.loadtxt(path, delimiter=",", skiprows=1)
    passes = passes_of(power)
    both_ways = [each[:: (-1) ** (i * i // 3)] for i, each in enumerate(passes)]

    def unchanged(means, rng):
        return means

    for name, table, observe in [
        ("As recorded", power, unchanged),
        ("Odd passes (1st, 3rd, ...)", np.vstack(passes[::2]), unchanged),
        ("Even passes", np.vstack(passes[1::2]), unchanged),
        ("Backwards in time", power[::-1], unchanged),
        ("Mirrored", power[:, ::-1], unchanged),
        ("Passes in both directions", np.vstack(both_ways), unchanged),
        ("2 times as fast", power[::2], unchanged),
        ("3 times as fast", power[::3], unchanged),
        ("2 times as slow, rows repeated", power.repeat(2, axis=0), unchanged),
        ("5 times as slow, interpolated", slowed(power, 5), unchanged),
        ("Every 4th beam", power[:, ::4], unchanged),
        ("A third of the power", power / 3, unchanged),
        ("With noise of 0.06", power, gaussian),
    ]:
        losses = np.clip(1 - table / full_power, 0, 1)
        yield name, lambda rng, losses=losses: losses, observe, {}


def regrets(make, observe, ring=False, delay=0):
    """Of uniform play, the default prior and `Moving`."""
    totals = np.zeros(3)
    for seed in range(SEEDS):
        means = make(rng := np.random.default_rng(seed))
        losses, gaps = observe(means, rng), means - means.min(axis=1, keepdims=True)
        totals[0] += gaps.mean(axis=1).sum()
        for column, prior in enumerate([None, priors.Moving(ring)], 1):
            bandit = SwitchingBandit(range(means.shape[1]), prior=prior, seed=seed)
            totals[column] += gaps[
                np.arange(len(gaps)), bandit.play(losses, delay=delay).arms
            ].sum()
    return totals / SEEDS


def report(title, cases):
    print(f"| {title} | Uniform | Default prior | `Moving` | Share of uniform |")
    print("| --- | --: | --: | --: | --: |")
    for name, make, observe, options in cases:
        figures = regrets(make, observe, **options)
        cells = " | ".join(f"{figure:,.0f}" for figure in figures)
        print(f"| {name} | {cells} | {figures[2] / figures[0]:.0%} |", flush=True)
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", help="a CSV file of received powers, which may be gzipped")
    parser.add_argument("--full-power", type=float, default=0.5, help="the power whose loss is 0")
    arguments = parser.parse_args()
    report("Scene", simulated())
    if arguments.table:
        report("Recording", recorded(arguments.table, arguments.full_power))
