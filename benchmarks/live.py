"""Mean loss of the untuned default on simulated live traffic, beside the rules of gateways.

    python benchmarks/live.py [SUITE_OR_SCENE ...] [--plot docs/images/live.png]

The suites are `fitted` and `held_out`. The peers take most of the time, so their results are kept
in `__pycache__` until one of the `live_*.py` files changes.
"""

import argparse
import hashlib
import json
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from live_peers import PEERS, PLAYERS, ours
from live_services import BROWNOUTS, FITTED, HELD_OUT
from live_simulation import simulate
from markdown_tables import cells, show

SUITES = {"fitted": ("Fitted services", FITTED), "held_out": ("Held-out services", HELD_OUT)}
DRAWN = "Ours", "Peak EWMA of all", "Window of 20", "Window of 200"
REGIONS = "nearest region", "second", "third"
COLOURS = "#3b75af", "#f0b35b", "#b5483a"


def mean_loss(make_scene, make_player, draws=3):
    return np.mean([simulate(make_scene, make_player, seed).loss.mean() for seed in range(draws)])


def peer_losses(make_scene, draws=3):
    """The mean loss of each of `PEERS`, by name, on one of the scenes of `live_services`."""
    here = Path(__file__).parent
    sources = b"".join(path.read_bytes() for path in sorted(here.glob("live_*.py")))
    version = hashlib.sha256(sources).hexdigest()[:12]
    kept = here / "__pycache__" / f"{make_scene.__name__}-{draws}-{version}.json"
    if not kept.exists():
        losses = {name: mean_loss(make_scene, peer, draws) for name, peer in PEERS.items()}
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(losses))
    return json.loads(kept.read_text())


def show_losses(title, scenes, draws):
    rows, ratios = [], []
    for name, scene in scenes.items():
        losses = [mean_loss(scene, ours, draws), *peer_losses(scene, draws).values()]
        ratios.append(losses[0] / min(losses[1:]))
        rows.append([f"`{name}`", *cells(losses, "#.3g"), f"{ratios[-1]:.2f}"])
    for name, summary in ("Geometric mean", geometric_mean), ("Worst", max):
        rows.append([name, *[""] * len(PLAYERS), f"{summary(ratios):.2f}"])
    show([title, *PLAYERS, "Ours / best peer"], rows)


def plot(path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 6.4), layout="constrained")
    panels = figure.subplots(len(DRAWN), sharex=True)
    edges = np.arange(0, 400, 2)
    for axes, name in zip(panels, DRAWN, strict=True):
        calls = simulate(FITTED["brownouts"], PLAYERS[name])
        counts = np.array([np.histogram(calls.start[calls.arm == a], edges)[0] for a in range(3)])
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        axes.stackplot(edges[:-1] + 1, shares, labels=REGIONS, colors=COLOURS)
        for start, end in BROWNOUTS:
            label = "nearest is five times slower" if start == BROWNOUTS[0][0] else None
            axes.plot([start, end], [1.06] * 2, "k", lw=3, solid_capstyle="butt", label=label)
        axes.set_title(f"{name}: mean latency {calls.wait.mean():.2f} s", loc="left", fontsize=10)
        axes.set(xlim=(1, 390), ylim=(0, 1.1), yticks=[0, 0.5, 1])
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("Seconds")
    figure.supylabel("Share of calls", fontsize=10)
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper right", ncols=4, frameon=False)
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="suites or scenes to run; by default, all")
    parser.add_argument("--plot", type=Path, help="where to write the picture")
    parser.add_argument("--draws", type=int, default=3, help="draws of each scene")
    options = parser.parse_args()
    names, known = set(options.names or SUITES), [*SUITES, *FITTED, *HELD_OUT]
    if unknown := names.difference(known):
        parser.error(f"there is no {', '.join(sorted(unknown))}; choose from {', '.join(known)}")

    if options.plot:
        plot(options.plot)
    for suite, (title, scenes) in SUITES.items():
        if chosen := {name: scene for name, scene in scenes.items() if names & {suite, name}}:
            show_losses(title, chosen, options.draws)


if __name__ == "__main__":
    main()
