"""What `streambandit inspect` prints."""

import heapq
import sys
from collections import Counter
from collections.abc import Iterable
from operator import attrgetter, itemgetter

import msgspec

from streambandit.stream.transfer import KeySummary, Summary

# What fits a screen. `--key` and `--json` show the rest.
_KEYS_SHOWN = 40
_ARMS_SHOWN = 4


class Report(msgspec.Struct):
    """`counts` are totals over the state's life. They are left out for a single key."""

    prior: str | None
    keys: list[KeySummary]
    counts: dict[str, int] | msgspec.UnsetType = msgspec.UNSET


def summarise(parts: Iterable[Summary | None], only: str | None) -> Report:
    summaries = [summary for summary in parts if summary]
    prior = summaries[0].prior if summaries else None
    keys = {key.key: key for summary in summaries for key in summary.keys}
    if only is not None:
        if only not in keys:
            raise ValueError(f"there is no key {only!r}; leave --key out to see the keys")
        return Report(prior, [keys[only]])
    counts: Counter[str] = Counter()
    for summary in summaries:
        counts.update(summary.counts)
    return Report(prior, [keys[name] for name in sorted(keys)], dict(counts))


def show_json(report: Report) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")


def show_text(report: Report) -> None:
    from .trial_display import show_lines, show_table

    if not report.keys:
        show_lines(["There are no keys yet."])
    elif report.counts is msgspec.UNSET:
        [key] = report.keys
        counts = f"{key.decisions:,} decisions, {key.rounds:,} rounds, {key.open:,} open"
        show_lines([f"{key.key}: {counts}"])
        show_table(["arm", "probability"], [[a, f"{p:.2%}"] for a, p in key.probabilities.items()])
    else:
        shown = heapq.nlargest(_KEYS_SHOWN, report.keys, key=attrgetter("rounds"))
        show_table(["key", "decisions", "rounds", "open", "likeliest arms"], map(_row, shown))
        if len(shown) < len(report.keys):
            rest = len(report.keys) - len(shown)
            show_lines([f"{rest:,} quieter keys are left out; see them with --key or --json."])
    if report.counts:
        totals = (f"{name} {count:,}" for name, count in report.counts.items() if count)
        show_lines([f"Prior {report.prior}", f"In all: {', '.join(totals) or 'nothing'}"])


def _row(key: KeySummary) -> list[str]:
    likeliest = heapq.nlargest(_ARMS_SHOWN, key.probabilities.items(), key=itemgetter(1))
    arms = ", ".join(f"{arm} {probability:.1%}" for arm, probability in likeliest)
    if rest := len(key.probabilities) - len(likeliest):
        arms += f" and {rest:,} more"
    return [key.key, f"{key.decisions:,}", f"{key.rounds:,}", f"{key.open:,}", arms]
