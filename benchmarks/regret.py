"""Regret of the untuned default, beside River, Vowpal Wabbit and GLR-klUCB.

    python benchmarks/regret.py [--traces FOLDER] [--plot docs/images/regret.png]

It prints the tables of docs/regret.md, and needs the vowpalwabbit package.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import regret_stress
from markdown_tables import cells, show
from regret_peers import PLAYERS
from regret_problems import FITTED, HELD_OUT, PUBLISHED, recorded


def measure(families, draws):
    """Each family's mean regret for each player. All players meet the same draws."""
    table = {}
    for name, make in families.items():
        problems = [make(np.random.default_rng([7, seed])) for seed in range(draws)]
        table[name] = [
            np.mean([each.regrets(play(each, seed)).sum() for seed, each in enumerate(problems)])
            for play in PLAYERS.values()
        ]
    return table


def show_regret(title, table):
    ratios = [
        geometric_mean(row[0] / row[i] for row in table.values()) for i in range(len(PLAYERS))
    ]
    rows = [[name, *cells(row)] for name, row in table.items()]
    show([title, *PLAYERS], [*rows, ["Ours as a part of theirs", *(f"{r:.2f}" for r in ratios)]])


def plot(table, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1.2 + 0.22 * len(table)), layout="constrained")
    axes, regrets = figure.subplots(), np.array(list(table.values()))
    names = [name.strip("`") for name in table]
    for name, marker, column in zip(list(PLAYERS)[1:], "ov^sPD", regrets.T[1:], strict=True):
        axes.plot(column / regrets[:, 0], names, marker, markersize=4.5, label=name)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlabel("Regret as a multiple of ours (left of the line, we lose)")
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--traces", type=Path, help="a folder of recorded tables")
    parser.add_argument("--plot", type=Path, help="where to write the picture")
    parser.add_argument("--draws", type=int, default=4, help="draws of each family")
    options = parser.parse_args()

    suites, everything = {"Fitted kinds": FITTED, "Held-out kinds": HELD_OUT}, {}
    if options.traces:
        suites["Recorded"] = recorded(options.traces)
        if not suites["Recorded"]:
            parser.error(f"{options.traces} holds none of the traces named in docs/regret.md")
    for title, families in suites.items():
        show_regret(title, table := measure(families, options.draws))
        everything |= table
    if options.plot:
        plot(everything, options.plot)

    table = measure({name: make for name, (make, _) in PUBLISHED.items()}, 5 * options.draws)
    rows = [[name, *cells([*row, PUBLISHED[name][1]])] for name, row in table.items()]
    show(["Besson", *PLAYERS, "Published"], rows)
    rows = [
        [name, *cells(paid[:2], ".3f"), *cells(paid[2:], ".3f")]
        for name, *paid in regret_stress.opponents()
    ]
    show(["Opponent", "Default, short", "Exact, short", "Default, long", "Exact, long"], rows)
    rows = [[calm, *(f"{x:,.0f}" for x in needed)] for calm, *needed in regret_stress.uptime()]
    show(["Calm rounds", "Rounds to leave a failed leader", "Rounds to find a recovered arm"], rows)


if __name__ == "__main__":
    main()
