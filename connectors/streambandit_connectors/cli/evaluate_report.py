"""Off-policy estimates, for people and as JSON."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict

from streambandit.evaluation import Estimate, Log, Mean
from streambandit_connectors.cli.trial_display import number_format, show_lines, show_table

# A row for each of many arms would bury the rest.
_MOST_ARM_ROWS = 8
_ARM_ROW = "always "


def show_json(log: Log, estimates: Mapping[str, Estimate]) -> None:
    report = {
        "decisions": len(log),
        "arms": len(log.arms),
        "arm_names": log.arms,
        "keys": len(log.keys),
        "higher_is_better": log.higher_is_better,
        "logged_mean": float(log.values.mean()),
        "policies": [
            {"name": name, **asdict(estimate), "too_thin": estimate.doubt is not None}
            for name, estimate in estimates.items()
        ],
        "empty_cells": log.empty_cells,
        "notes": log.notes,
    }
    print(json.dumps(report, indent=2))


def show_text(log: Log, estimates: Mapping[str, Estimate], every_arm: bool) -> None:
    arm_rows = [name for name in estimates if every_arm and name.startswith(_ARM_ROW)]
    # Choosing the rows by their estimates would show the luckiest arms.
    hidden = set(sorted(arm_rows, key=lambda n: -estimates[n].effective_size)[_MOST_ARM_ROWS:])
    shown = {name: estimate for name, estimate in estimates.items() if name not in hidden}
    logged = float(log.values.mean())
    means = [e.self_normalised.value for e in shown.values() if e.self_normalised]
    number = number_format([logged, *means])
    keys = f", {len(log.keys):,} keys" if len(log.keys) > 1 else ""
    measure, direction = ("reward", "higher") if log.higher_is_better else ("loss", "lower")
    show_lines(
        [
            f"{len(log):,} decisions, {len(log.arms):,} arms{keys}; {direction} is better. "
            f"The logged mean {measure} is {number(logged)}.",
            *log.notes,
        ]
    )
    show_table(
        ["", "self-normalised", "inverse propensity", "effective size"],
        [
            [
                name + (" *" if estimate.doubt else ""),
                _with_interval(estimate.self_normalised, number),
                _with_interval(estimate.inverse_propensity, number),
                f"{estimate.effective_size:,.0f}",
            ]
            for name, estimate in shown.items()
        ],
    )
    show_lines(["Intervals are 95%. A bandit's row is one simulated run; try another --seed."])
    if hidden:
        show_lines([f"{len(hidden):,} arms with less evidence are not shown; --json has them all."])
    if doubts := [f"  {name}: {e.doubt}" for name, e in shown.items() if e.doubt]:
        show_lines(["* The log is too thin to tell. Do not rely on these rows:", *doubts])


def _with_interval(mean: Mean | None, number: Callable[[float], str]) -> str:
    if mean is None:
        return "-"
    return f"{number(mean.value)} [{number(mean.low)}, {number(mean.high)}]"
