"""A simulated payment router that talks to real `streambandit run` processes."""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

GATEWAYS = ["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple"]
BEFORE = dict(zip(GATEWAYS, [60, 140, 120, 170, 150, 130, 180, 160], strict=True))
AFTER = BEFORE | {"alder": 260, "cedar": 70}
# Requests in flight at once. A cold start pays for each that it sends before it knows anything.
IN_FLIGHT = 20
BAR_WIDTH = 30


class Router:
    """Asks one worker where to send payments, and tells it how long they took."""

    def __init__(self, worker: subprocess.Popen[str]) -> None:
        self.worker = worker

    def send(self, events: list[dict[str, object]]) -> None:
        assert self.worker.stdin is not None
        print(json.dumps(events), file=self.worker.stdin, flush=True)

    def route(self, first: int, count: int, latency: dict[str, int]) -> list[tuple[str, float]]:
        """Route `count` payments, and return each one's gateway and latency."""
        assert self.worker.stdout is not None
        noise = random.Random(first)
        served: list[tuple[str, float]] = []
        for start in range(first, first + count, IN_FLIGHT):
            ids = range(start, start + IN_FLIGHT)
            self.send([{"type": "request", "id": id} for id in ids])
            arms = [json.loads(self.worker.stdout.readline())["arm"] for _ in ids]
            took = [latency[arm] * noise.lognormvariate(0, 0.5) for arm in arms]
            losses = zip(ids, took, strict=True)
            self.send([{"type": "loss", "id": id, "loss": loss} for id, loss in losses])
            served += zip(arms, took, strict=True)
        return served


@contextmanager
def killed_afterwards(state: Path) -> Iterator[Router]:
    command = [sys.executable, "-m", "streambandit_connectors", "run", "--seed", "1"]
    command += ["--arms", ",".join(GATEWAYS), "--state", str(state)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        try:
            yield Router(run)
        finally:
            run.kill()


def show() -> None:
    say = Console(highlight=False, soft_wrap=True).print

    def phase(router: Router, first: int, rows: int, size: int, latency: dict[str, int]) -> None:
        best = min(latency, key=latency.__getitem__)
        for start in range(first, first + rows * size, size):
            served = router.route(start, size, latency)
            share = sum(arm == best for arm, _ in served) / size
            bar = ("#" * round(share * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
            colour = "green" if share > 0.8 else "yellow"
            mean = sum(took for _, took in served) / size
            span = f"{start + 1}-{start + size}"
            say(f"  {span:>9}  [{colour}]{bar}[/] {share:4.0%} to {best}, {mean:3.0f} ms")

    say(f"[bold]Routing payments over {len(GATEWAYS)} gateways.[/] Bars: traffic on the fastest.")
    with tempfile.TemporaryDirectory() as folder:
        with killed_afterwards(Path(folder, "router.db")) as router:
            say("\nalder is fastest.")
            phase(router, 0, 3, 100, BEFORE)
            say("\nalder slows down, and cedar becomes fastest.")
            phase(router, 300, 4, 100, AFTER)
        say("\n[bold red]kill -9[/]\n\n[bold]Restarted on its state file, it carries on:[/]")
        with killed_afterwards(Path(folder, "router.db")) as router:
            phase(router, 700, 4, IN_FLIGHT, AFTER)
        say("\n[bold]A cold start, on the same payments, has to relearn:[/]")
        with killed_afterwards(Path(folder, "cold.db")) as router:
            phase(router, 700, 4, IN_FLIGHT, AFTER)
