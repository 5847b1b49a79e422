"""An asyncio gateway before three HTTP servers, which in turn slow down, refuse and hang."""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import closing

from gateway_servers import PHASES, REQUESTS_PER_PHASE, phase_of, servers

from streambandit import SwitchingBandit

REQUESTS_PER_SECOND = 200
TIMEOUT = 0.5

# All costs are in cents.
PRICE = {"cheap": 0.01, "backup": 0.03, "premium": 0.2}
COST_OF_A_SECOND = 1.0
# More than the slowest answer at the highest price, so that no error ever beats an answer.
COST_OF_A_FAILURE = 1.0


def loss(server, seconds, answered):
    """By latency alone, a server that refuses at once would be the best of all."""
    return COST_OF_A_SECOND * seconds + (PRICE[server] if answered else COST_OF_A_FAILURE)


async def fetch(address, path):
    """Whether the server gave a good answer in time."""
    host, port = address
    try:
        async with asyncio.timeout(TIMEOUT):
            reader, writer = await asyncio.open_connection(host, port)
            with closing(writer):
                head = f"GET {path} HTTP/1.1\r\nHost: {host}:{port}\r\nConnection: close\r\n\r\n"
                writer.write(head.encode())
                return (await reader.read()).startswith(b"HTTP/1.1 200")
    except OSError:  # A timeout is one too.
        return False


async def forward(bandit, addresses, number, tally):
    decision, start = bandit.decide(), time.monotonic()
    answered = await fetch(addresses[decision.arm], f"/{number}")
    seconds = time.monotonic() - start
    cents = loss(decision.arm, seconds, answered)
    bandit.learn(decision, cents)
    tally.update({decision.arm: 1, "failed": int(not answered), "ms": 1e3 * seconds, "loss": cents})


async def main():
    bandit, tallies = SwitchingBandit(arms=list(PRICE), seed=1), defaultdict(Counter)
    async with servers() as addresses, asyncio.TaskGroup() as calls:
        start = time.monotonic()
        for number in range(len(PHASES) * REQUESTS_PER_PHASE):
            # Requests keep coming, whether or not earlier ones have been answered.
            await asyncio.sleep(start + number / REQUESTS_PER_SECOND - time.monotonic())
            calls.create_task(forward(bandit, addresses, number, tallies[phase_of(number)]))

    columns = dict.fromkeys([*PRICE, "failed"], ".0%") | {"ms": ".0f", "loss": ".3f"}
    print(" " * 14 + "".join(f"{column:>9}" for column in columns))
    for phase, tally in tallies.items():
        means = (f"{tally[name] / REQUESTS_PER_PHASE:9{form}}" for name, form in columns.items())
        print(f"{phase:14}" + "".join(means))


if __name__ == "__main__":
    asyncio.run(main())
