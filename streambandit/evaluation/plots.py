"""A picture of a replay: where the traffic went, and what that cost."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streambandit.evaluation.columns import Floats, Indices
from streambandit.evaluation.comparison import Comparison

try:
    from matplotlib import font_manager, rc_context
    from matplotlib.axes import Axes
    from matplotlib.colors import ListedColormap, PowerNorm
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator, StrMethodFormatter
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("plots need matplotlib: pip install matplotlib") from error

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#777777")
_LINE_COLOURS = ("#000000", "#882255", "#44AA99", "#999933", "#332288", "#CC6677", "#AA4499")
_BESIDE: dict[str, Any] = {
    "loc": "upper left",
    "bbox_to_anchor": (1.01, 1),
    "frameon": False,
    "borderaxespad": 0,
}
_MOST_TICKS = 16
_LONGEST_LABEL = 36


def plot(comparison: Comparison, path: str | Path | None = None) -> Figure:
    """Draw the best bandit's probabilities against the best arm, and everyone's regret.

    The figure is also saved, if there is a `path`.
    """
    bandits = [score for score in comparison.players if score.snapshots]
    bandit = min(bandits, key=lambda score: score.regret[-1])
    assert bandit.snapshots
    texts = [*comparison.table.arms, *(score.name for score in comparison.scores)]
    families, missing = _fonts_for("".join(texts))
    labels = [
        f"arm {position + 1}" if missing & set(arm) else _shorten(arm)
        for position, arm in enumerate(comparison.table.arms)
    ]
    style: Any = {
        "font.family": families,
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
    }
    with rc_context(style):
        few = len(labels) <= len(_COLOURS)
        figure = Figure(figsize=(9, 5 if few else 6.5), dpi=110, layout="constrained")
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[1 if few else 1.7, 1])
        (_draw_stack if few else _draw_map)(top, comparison, labels, *bandit.snapshots)
        top.set_title(f"Where the bandit sends traffic: {_shorten(bandit.name)}", loc="left")
        _draw_regret(bottom, comparison)
        if path is not None:
            figure.savefig(path)
    return figure


def _best_arms(comparison: Comparison) -> tuple[Indices, Indices]:
    """The edges of stretches of rounds, and the arm with the least loss in each."""
    edges = np.append(0, comparison.ends)
    return edges, np.add.reduceat(comparison.table.losses, edges[:-1]).argmin(axis=1)


def _draw_stack(
    axes: Axes, comparison: Comparison, labels: Sequence[str], rounds: Indices, shares: Floats
) -> None:
    colours = _COLOURS[: len(labels)]
    areas = axes.stackplot(rounds, shares.T, colors=colours, linewidth=0)
    edges, best = _best_arms(comparison)
    palette = ListedColormap(colours)
    axes.pcolormesh(
        edges, [1.06, 1.16], best[None], cmap=palette, vmin=-0.5, vmax=len(labels) - 0.5
    )
    axes.set_yticks([0, 0.5, 1, 1.11], ["0%", "50%", "100%", "best arm"])
    axes.set_ylim(0, 1.16)
    axes.spines[:].set_visible(False)
    axes.legend(areas[::-1], labels[::-1], **_BESIDE)


def _draw_map(
    axes: Axes, comparison: Comparison, labels: Sequence[str], rounds: Indices, shares: Floats
) -> None:
    image = axes.imshow(
        shares.T,
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        extent=(0, rounds[-1] + 1, -0.5, len(labels) - 0.5),
        cmap="Blues",
        # Among many arms, most probabilities are small.
        norm=PowerNorm(0.5, 0, 1),
    )
    edges, best = _best_arms(comparison)
    axes.plot((edges[:-1] + edges[1:]) / 2, best, ".", color=_COLOURS[5], markersize=1.6)
    ticks = range(0, len(labels), -(-len(labels) // _MOST_TICKS))
    axes.set_yticks(ticks, [labels[tick] for tick in ticks])
    axes.legend([Line2D([], [], color=_COLOURS[5], marker=".", ls="")], ["best arm"], **_BESIDE)
    bar = axes.inset_axes((1.03, 0, 0.02, 0.8))
    axes.figure.colorbar(image, bar, label="probability", ticks=[0, 0.05, 0.25, 0.5, 1])


def _draw_regret(axes: Axes, comparison: Comparison) -> None:
    rounds = np.append(0, comparison.ends)
    for position, score in enumerate(comparison.players):
        colour = _LINE_COLOURS[position % len(_LINE_COLOURS)]
        width = 2 if position == 0 else 1.1
        axes.plot(rounds, np.append(0, score.regret), color=colour, linewidth=width)
    # Uniform play is often far worse, and would flatten the lines that matter.
    low, high = axes.get_ylim()
    for score, dashes in (comparison.best_fixed, "--"), (comparison.uniform, ":"):
        axes.plot(rounds, np.append(0, score.regret), dashes, color="#777777", linewidth=1.1)
    axes.set_ylim(low, min(axes.get_ylim()[1], high + 0.6 * (high - low)))
    shown = [*comparison.players, comparison.best_fixed, comparison.uniform]
    axes.legend(axes.get_lines(), [_shorten(score.name) for score in shown], **_BESIDE)
    axes.set_title(f"Cumulative regret against the {comparison.best_sequence.name}", loc="left")
    axes.set(xlabel="round", xlim=(0, rounds[-1]))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def _shorten(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Installed font families that draw `text` between them, and the characters that none has."""
    families, missing = [], set(text)
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: font.name != "DejaVu Sans")
    for font in fonts:
        # Matplotlib's font of last resort has a placeholder box for every character.
        plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if missing and plain and Path(font.fname).exists():
            glyphs = font_manager.get_font(font.fname).get_charmap()
            if drawn := {character for character in missing if ord(character) in glyphs}:
                families.append(font.name)
                missing -= drawn
    return families, missing
