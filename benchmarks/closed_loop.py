"""Drive a table of rewards through a real broker in closed loop, killing the worker on the way.

    python benchmarks/closed_loop.py TABLE.csv.gz

The table is cut into one stretch of rows for each key. The decisions must equal those of an
unbroken run and of the embedded connector. It exits with 1 if they do not.
"""

import argparse
import csv
import gzip
import json
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
from kafka_rig.app import CLIENTS, App
from kafka_rig.cluster import servers_or_new

KILLS = 3
PATIENCE_SECONDS = 120


class Link:
    """Answers each decision with the chosen arm's loss in its key's next row."""

    def __init__(self, arms, rewards, keys):
        self.arms, self.rounds = arms, len(rewards)
        self.rows = {f"stretch-{n}": rows for n, rows in enumerate(np.array_split(rewards, keys))}
        self.decisions = {key: [] for key in self.rows}
        self.played, self.reward = 0, 0.0

    def first_requests(self):
        return [{"type": "request", "key": key, "id": "first"} for key in self.rows]

    def answer(self, line):
        """The loss for a decision, or None in a key's last row."""
        decision = json.loads(line)
        key, past = decision["key"], self.decisions[decision["key"]]
        reward = float(self.rows[key][len(past), self.arms.index(decision["arm"])])
        past.append(decision)
        self.played, self.reward = self.played + 1, self.reward + reward
        if len(past) < len(self.rows[key]):
            return {"type": "loss", "key": key, "id": decision["id"], "loss": -reward}


def on_kafka(app, link, kills):
    """Return the seconds from each kill to the restarted worker's first decision."""
    marks = [link.rounds * n // (kills + 1) for n in range(1, kills + 1)]
    worker, pauses, killed_at = app.spawn_cli("--closed-loop"), [], None
    app.send(link.first_requests())
    producer, heard = app.new_producer(**{"linger.ms": 0.5}), time.monotonic()
    with closing(app.tail(app.kafka.decisions_topic)) as tail:
        while link.played < link.rounds:
            for message in tail.poll():
                heard = time.monotonic()
                if killed_at and "serving" in worker.log:
                    pauses.append(heard - killed_at)
                    killed_at = None
                if loss := link.answer(message.value()):
                    producer.produce(app.kafka.events_topic, json.dumps(loss), loss["key"])
            producer.poll(0)
            if marks and link.played >= marks[0] and not killed_at:
                time.sleep(0.004 * len(marks))  # So as to land at different points of a commit.
                worker.end()
                worker, killed_at, marks = (
                    app.spawn_cli("--closed-loop"),
                    time.monotonic(),
                    marks[1:],
                )
            if time.monotonic() - heard > PATIENCE_SECONDS:
                sys.exit(f"decisions have stopped:\n{worker.log}")
    worker.stop()
    assert len(app.decisions()) == link.rounds, "decisions were doubled"
    return pauses


def embedded(app, link):
    command = [*app.run_command, "--closed-loop", "--state", app.folder / "state.db"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:
        events = link.first_requests()
        while events:
            print(*map(json.dumps, events), sep="\n", file=process.stdin, flush=True)
            events = [loss for _ in events if (loss := link.answer(process.stdout.readline()))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a CSV file of rewards, with a header of arms; may be .gz")
    parser.add_argument("--keys", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--client", choices=CLIENTS, default=CLIENTS[0])
    parser.add_argument("--kafka", metavar="HOST:PORT", help="by default, a throwaway broker")
    given = parser.parse_args()
    with (gzip.open if given.table.endswith(".gz") else open)(given.table, "rt") as file:
        arms, *rows = csv.reader(file)
    rewards = np.array(rows, dtype=float)
    best = rewards.mean(axis=0).argmax()
    print(f"{len(rewards):,} rounds on {given.keys} keys")
    print(f"best single arm, {arms[best]}: mean reward {rewards[:, best].mean():.1f}")

    links = {run: Link(arms, rewards, given.keys) for run in ("killed", "unbroken", "embedded")}
    with servers_or_new(given.kafka) as servers:
        for run, link in links.items():
            began, pauses = time.monotonic(), []
            stream = {"arms": arms, "seed": given.seed}
            with App(servers, stream, client=given.client, partitions=2).prepare() as app:
                if run == "embedded":
                    embedded(app, link)
                else:
                    pauses = on_kafka(app, link, KILLS if run == "killed" else 0)
            kills = "".join(f"; back {pause:.1f} s after kill -9" for pause in pauses)
            mean, seconds = link.reward / link.rounds, time.monotonic() - began
            print(f"{run}: mean reward {mean:.1f}, in {seconds:.0f} s{kills}", flush=True)
    same = all(link.decisions == links["unbroken"].decisions for link in links.values())
    print(f"decisions are {'identical' if same else 'DIFFERENT'}")
    sys.exit(0 if same else 1)


if __name__ == "__main__":
    main()
