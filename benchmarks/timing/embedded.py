"""`streambandit run` as a whole process: throughput, memory, growth, restore and start-up."""

import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import at_most, faster

ARMS = ",".join(f"arm{i}" for i in range(10))
COMMAND = [str(Path(sys.executable).with_name("streambandit"))]
RUN = [*COMMAND, "run", "--arms", ARMS, "--seed", "1", "--state", "state.db"]
PEER = [sys.executable, str(Path(__file__).with_name("plain_loop.py")), ARMS]
# A forked child starts with its parent's peak memory, so a small process launches it and reports.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


@dataclass
class Cost:
    seconds: float
    peak_bytes: float


class Workload:
    """A file of requests over random keys, each with its loss `in_flight` requests later."""

    def __init__(self, decisions, keys=1, in_flight=100):
        self._folder = tempfile.TemporaryDirectory()
        self.folder, rng = Path(self._folder.name), random.Random(1)
        owners = [i if i < keys else rng.randrange(keys) for i in range(decisions)]
        with (self.folder / "events").open("w") as file:
            for i in range(decisions + in_flight):
                if i < decisions:
                    file.write(f'{{"type": "request", "key": "k{owners[i]}", "id": "r{i}"}}\n')
                if (j := i - in_flight) >= 0:
                    fields = f'"key": "k{owners[j]}", "id": "r{j}", "loss": {rng.random():.4f}'
                    file.write(f'{{"type": "loss", {fields}}}\n')

    def cost(self, command=RUN, restart=False, **environment):
        if not restart:
            for state in self.folder.glob("state.db*"):
                state.unlink()
        with open(os.devnull if restart else self.folder / "events") as events:
            launch, env = [sys.executable, "-c", LAUNCHER, *command], os.environ | environment
            report = subprocess.check_output(launch, stdin=events, cwd=self.folder, env=env)
        return Cost(*map(float, report.split()))


def throughput():
    decisions = 1_000_000
    for keys in (1, 100, 100_000):
        workload = Workload(decisions, keys)
        repeats = 3 if keys < 100_000 else 1  # The peer takes minutes to make so many policies.
        turns = [
            [workload.cost(c).seconds / decisions for c in (RUN, PEER)] for _ in range(repeats)
        ]
        what = f"`streambandit run`, durable, {keys:,} key{'s' * (keys > 1)}"
        yield faster(what, *map(median, zip(*turns, strict=True)), 2)


def size():
    empty = Workload(1).cost()
    keyed = Workload(100_000, keys=100_000)
    per_key = (keyed.cost().peak_bytes - empty.peak_bytes) / 100_000
    yield at_most("Peak memory per ten-arm key, with one decision", per_key / 1000, 2, " KB")
    yield at_most("Restart on 100,000 keys, embedded", keyed.cost(restart=True).seconds, 10, " s")
    half, whole = Workload(2_500_000).cost(), Workload(5_000_000).cost()
    growth = whole.peak_bytes / half.peak_bytes
    what = f"Peak memory at 10,000,000 events ({whole.peak_bytes / 1e6:.0f} MB) over 5,000,000"
    yield at_most(what, growth, 1.1, "×")
    for what, small, large in [
        ("events", Workload(500_000).cost(), whole),
        ("keys", Workload(100_000, 10_000).cost(), Workload(1_000_000, 100_000).cost()),
        ("open decisions", *(Workload(n, in_flight=n).cost() for n in (100_000, 1_000_000))),
    ]:
        yield at_most(f"Time for ten times the {what}", large.seconds / small.seconds, 11, "×")


def start():
    one = Workload(1)
    with tempfile.TemporaryDirectory() as cache:
        first = one.cost(NUMBA_CACHE_DIR=cache).seconds
        warm = median(one.cost(NUMBA_CACHE_DIR=cache).seconds for _ in range(5))
    yield at_most("First decision and exit, very first start", first, 15, " s")
    yield at_most("First decision and exit, warm start", warm, 1.5, " s")
    help_seconds = median(one.cost([*COMMAND, "--help"]).seconds for _ in range(5))
    yield at_most("`streambandit --help`", help_seconds, 0.3, " s")
