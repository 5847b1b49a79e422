"""A replay's results, for people and as JSON."""

import json
from collections.abc import Callable

from streambandit.evaluation import Comparison, Score, Waits
from streambandit_connectors.cli.trial_display import number_format, show_lines, show_table


def show_json(comparison: Comparison) -> None:
    """Every `mean_loss` is in the table's own units, so with rewards it is a mean reward."""
    table, default, waits = comparison.table, comparison.players[0], comparison.waits
    report = {
        "rounds": len(table.values),
        "arms": len(table.arms),
        "arm_names": table.arms,
        "higher_is_better": table.higher_is_better,
        "mean_loss": default.mean,
        "interval": default.interval,
        "uniform": _fields(comparison.uniform),
        "best_fixed_arm": {"arm": comparison.best_arm, **_fields(comparison.best_fixed)},
        "best_sequence": {"switches": comparison.switches, **_fields(comparison.best_sequence)},
        "players": [
            {"name": score.name, "kind": score.kind, **_fields(score), "interval": score.interval}
            for score in comparison.players
        ],
        "seed": comparison.seeds.start,
        "seeds": len(comparison.seeds),
        "delay": comparison.delay,
        "rate": waits and waits.rate,
        "wait": waits and waits.unit,
        "empty_cells": table.empty_cells,
        "notes": table.notes,
    }
    print(json.dumps(report, indent=2))


def _fields(score: Score) -> dict[str, float]:
    return {"mean_loss": score.mean, "regret": float(score.regret[-1])}


def show_text(comparison: Comparison, river_asked: bool) -> None:
    table = comparison.table
    number = number_format(score.mean for score in comparison.scores)
    seeds = len(comparison.seeds)
    arms = table.arms if len(table.arms) <= 6 else (*table.arms[:2], "...", table.arms[-1])
    facts = [
        f"{len(table.values):,} rounds",
        f"{len(table.arms):,} arms ({', '.join(arms)})",
        f"{seeds} seed{'s' * (seeds != 1)}",
        *([f"losses {comparison.delay:,} rounds late"] if comparison.delay else []),
    ]
    direction = "higher" if table.higher_is_better else "lower"
    show_lines([f"{', '.join(facts)}; {direction} is better.", *table.notes])
    if comparison.waits:
        show_lines(_timing(comparison, comparison.waits))
    rows = []
    for score in comparison.scores:
        name = score.name + (f" ({comparison.best_arm})" if score is comparison.best_fixed else "")
        interval = " to ".join(map(number, score.interval or ()))
        gap = table.sign * (score.mean - comparison.best_sequence.mean)
        rows.append([name, number(score.mean), interval, number(gap)])
    measure = "mean reward" if table.higher_is_better else "mean loss"
    show_table(["", measure, "95% interval", "regret a round"], rows)
    show_lines(_verdict(comparison, number))
    if not river_asked and all(score.kind != "river" for score in comparison.players):
        show_lines(["River's policies are slow on a table this large; --river adds them."])


def _timing(comparison: Comparison, waits: Waits) -> list[str]:
    """The count in flight is there to show up a wrong unit or rate."""
    in_flight = waits.rounds(comparison.players[0].mean)
    lines = [
        f"Each loss arrives after its wait in {waits.unit}. At {waits.rate:,.10g} requests "
        f"a second, the default has {in_flight:,.1f} in flight."
    ]
    if in_flight >= len(comparison.table.values):
        lines.append("The mean wait outlasts the whole table; check --wait and --rate.")
    if comparison.table.unanswered is not None:
        lines.append("An empty cell is never answered, and expires after the longest wait.")
    return lines


def _verdict(comparison: Comparison, number: Callable[[float], str]) -> list[str]:
    default, sign = comparison.players[0], comparison.table.sign

    def versus(score: Score, other: Score) -> str:
        gain = sign * (other.mean - score.mean)
        if abs(gain) <= (_margin(score) ** 2 + _margin(other) ** 2) ** 0.5:
            return "level with"
        return f"{number(abs(gain))} {'better' if gain > 0 else 'worse'} than"

    lines = [
        f"The default bandit is {versus(default, comparison.uniform)} uniform play,",
        f"and {versus(default, comparison.best_fixed)} the best fixed arm.",
    ]
    if rivals := comparison.players[1:]:
        best = min(rivals, key=lambda score: sign * score.mean)
        lines.append(f"The strongest rival, {best.name}, is {versus(best, default)} the default.")
    return lines


def _margin(score: Score) -> float:
    return 0.0 if score.interval is None else score.interval[1] - score.mean
