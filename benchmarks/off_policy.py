"""Checks off-policy estimates where the truth is known.

    python benchmarks/off_policy.py [--traces FOLDER]

Each full table is logged many times, by uniform play and by the bandit, and the estimates from
each log are set beside the table's own means. With a folder, its recorded tables and the Open
Bandit samples are checked too.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from streambandit.evaluation import Log, Table, compare, evaluate_bandit, evaluate_policy
from streambandit.learner import Learner
from streambandit_connectors.tables import read_columns, read_log

# A recorded table's file, and whether its values are rewards.
RECORDED = {
    "link_starlink_cellular_udp": True,
    "rtt_train_3operators": False,
    "zone_aws_spot": True,
}
# The least share of each arm while logging. None is uniform play.
LOGGERS = {"uniform": None, "bandit, min_share 0.02": 0.02, "bandit, no floor": 0.0}
BANDIT_LOGS = 10


def tables(traces):
    rng = np.random.default_rng(1)
    chances = np.repeat(rng.uniform(0.1, 0.9, (5, 5)), 2000, axis=0)
    yield "failures", Table.of(rng.random(chances.shape) < chances)
    medians = np.repeat(rng.uniform(30, 90, (4, 3)), 2500, axis=0)
    yield "latency", Table.of(medians * rng.lognormal(0, 0.8, medians.shape))
    clicks = rng.random((20_000, 6)) < rng.uniform(0.002, 0.02, 6)
    yield "clicks", Table.of(clicks, higher_is_better=True)
    for name, higher in RECORDED.items() if traces else ():
        yield name, Table.of(read_columns(traces / f"{name}.csv.gz"), higher_is_better=higher)


def record(table, min_share, seed):
    rounds, arms = table.values.shape
    if min_share is None:
        played = np.random.default_rng(seed).integers(arms, size=rounds)
        chances = np.full(rounds, 1 / arms)
    else:
        playback = Learner(table.arms, min_share=min_share, seed=seed).play(table.losses)
        played, chances = playback.arms, playback.probabilities
    values, keys = table.values[np.arange(rounds), played], np.zeros(rounds, np.int64)
    return Log(table.arms, played, chances, values, ("default",), keys, table.higher_is_better)


def check_fixed(table, log):
    """For each arm and for uniform play: was it trusted, and did each interval hold the truth?"""
    truths = [*table.values.mean(axis=0), table.values.mean()]
    for policy, truth in zip([*table.arms, dict.fromkeys(table.arms, 1)], truths, strict=True):
        result = evaluate_policy(log, policy)
        means = result.self_normalised, result.inverse_propensity
        yield result.doubt is None, *(bool(m) and m.low <= truth <= m.high for m in means)


def check_tables(traces, logs):
    print("| Table | Logged by | Trusted | Self-normalised | Inverse propensity | Bandit's bias |")
    print("| --- | --- | --- | --- | --- | --- |")
    pooled = {logger: [] for logger in LOGGERS}
    for name, table in tables(traces):
        live = compare(table, river=False, seed=logs, seeds=20)
        gain = live.uniform.mean - live["default"].mean
        for logger, min_share in LOGGERS.items():
            rows, bandit = [], []
            for seed in range(logs):
                log = record(table, min_share, seed)
                rows += check_fixed(table, log)
                if seed < BANDIT_LOGS:
                    bandit.append(evaluate_bandit(log, seed=seed).self_normalised.value)
            bias = (np.mean(bandit) - live["default"].mean) / gain
            print(f"| {name} | {logger} | {coverage(rows)} | {bias:+.0%} |", flush=True)
            pooled[logger] += rows
    for logger, rows in pooled.items():
        print(f"| all | {logger} | {coverage(rows)} | |")


def coverage(rows):
    trusted = np.array([hits for is_trusted, *hits in rows if is_trusted])
    shares = [f"{share:.1%}" for share in trusted.mean(axis=0)] if len(trusted) else ["-", "-"]
    return " | ".join([f"{len(trusted) / len(rows):.0%}", *shares])


def check_open_bandit(traces):
    """Each sample estimates the other's policy, whose own clicks give the truth, with noise."""
    paths = {name: traces / f"logged_obd_{name}.csv.gz" for name in ("random", "bts")}
    logs = {name: read_log(path) for name, path in paths.items()}
    slots = {
        name: list(zip(columns["position"], columns["item_id"], strict=True))
        for name, columns in zip(paths, map(read_columns, paths.values()), strict=True)
    }
    # The samples lack Thompson sampling's full probabilities, so its shares by slot stand in.
    shown, at = Counter(slots["bts"]), Counter(position for position, _ in slots["bts"])
    policies = {
        ("random", "bts"): dict.fromkeys(logs["random"].arms, 1),
        ("bts", "random"): [shown[slot] / at[slot[0]] for slot in slots["random"]],
    }
    print("\n| Policy | Judged from | Self-normalised | Effective size | Its own click rate |")
    print("| --- | --- | --- | --- | --- |")
    for (policy, source), shares in policies.items():
        result = evaluate_policy(logs[source], shares)
        mean = result.self_normalised
        print(
            f"| {policy} | {source} | {mean.value:.2%} ({mean.low:.2%} to {mean.high:.2%}) "
            f"| {result.effective_size:,.0f} | {logs[policy].values.mean():.2%} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--traces", type=Path, help="a folder of recorded tables and logs")
    parser.add_argument("--logs", type=int, default=200, help="logs for each table and logger")
    options = parser.parse_args()
    check_tables(options.traces, options.logs)
    if options.traces:
        check_open_bandit(options.traces)
