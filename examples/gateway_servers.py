"""Three HTTP servers on loopback for gateway.py, which get into trouble by a script."""

import asyncio
import random
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial

HOST = "127.0.0.1"
USUAL_SECONDS = {"cheap": 0.03, "backup": 0.06, "premium": 0.01}
PHASES = ["calm", "cheap_slows", "backup_refuses", "cheap_hangs", "recovered"]
REQUESTS_PER_PHASE = 400


def phase_of(number):
    """The script goes by a request's number, so that a busy machine does not shift it."""
    return PHASES[number // REQUESTS_PER_PHASE]


async def respond(name, reader, writer):
    with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
        path = (await reader.readuntil(b"\r\n\r\n")).split()[1]
        number = int(path.removeprefix(b"/"))
        phase = phase_of(number)
        if phase == f"{name}_hangs":
            await reader.read()  # Until the caller hangs up.
            return
        if phase == f"{name}_refuses":
            status = "503 Service Unavailable"
        else:
            seconds = USUAL_SECONDS[name] * (8 if phase == f"{name}_slows" else 1)
            await asyncio.sleep(seconds * random.Random(number).lognormvariate(0, 0.2))
            status = "200 OK"
        writer.write(
            f"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode()
        )
        await writer.drain()


@asynccontextmanager
async def servers():
    """Run the servers on free ports, and give each one's address by its name."""
    async with AsyncExitStack() as running:
        addresses = {}
        for name in USUAL_SECONDS:
            server = await asyncio.start_server(partial(respond, name), HOST, 0)
            await running.enter_async_context(server)
            addresses[name] = server.sockets[0].getsockname()
        yield addresses
