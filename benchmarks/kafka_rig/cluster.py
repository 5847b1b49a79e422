"""Real Kafka nodes on loopback, which can be killed and restarted on their data."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

RUN = Path(__file__).resolve().parents[2] / "deploy" / "kafka" / "run"
STARTED = "Kafka Server started"


def free_ports(count):
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def wait_for(condition, what, seconds=90):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def servers_or_new(servers):
    """The given brokers, or else a throwaway one."""
    with contextlib.ExitStack() as stack:
        yield servers or stack.enter_context(Cluster(timed=True)).servers


class Cluster:
    """`arguments` go to deploy/kafka/run.

    `properties` are extra broker properties, in which {port} and {controller_port} are filled in.
    Unless it is `timed`, Java skips its costly optimising compiler.
    """

    def __init__(self, nodes=1, properties="", arguments=(), timed=False):
        quick = {} if timed else {"JDK_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"}
        self._environment = {**os.environ, **quick}
        ports = free_ports(2 * nodes)
        self.ports = dict(enumerate(ports[:nodes], 1))
        self.servers = ",".join(f"127.0.0.1:{port}" for port in self.ports.values())
        self._folder = tempfile.TemporaryDirectory(prefix="kafka-")
        self._root = Path(self._folder.name)
        for node, port in self.ports.items():
            filled = properties.format(port=port, controller_port=ports[nodes + node - 1])
            (self._root / f"{node}.properties").write_text(filled)
        self._arguments = ["--quorum", ",".join(map(str, ports[nodes:])), *arguments]
        self._processes = {}

    def __enter__(self):
        try:
            self.start(*self.ports)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in list(self._processes):
            self.kill(node)
        self._folder.cleanup()

    def start(self, *nodes):
        for node in nodes:
            place = ["--node", str(node), "--data", self._root / str(node)]
            with open(self._root / f"{node}.log", "w") as log:
                overrides = self._root / f"{node}.properties"
                command = [RUN, str(self.ports[node]), overrides, *self._arguments, *place]
                self._processes[node] = subprocess.Popen(
                    command, stdout=log, stderr=log, env=self._environment
                )
        # The first start also downloads Kafka.
        wait_for(lambda: all(map(self._has_started, nodes)), "Kafka to start", seconds=400)

    def kill(self, node):
        process = self._processes.pop(node)
        process.kill()
        process.wait()

    @contextlib.contextmanager
    def frozen(self, node):
        self._processes[node].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._processes[node].send_signal(signal.SIGCONT)

    def _has_started(self, node):
        log = (self._root / f"{node}.log").read_text()
        if self._processes[node].poll() is not None:
            raise RuntimeError(f"Kafka node {node} ended:\n{log[-4000:]}")
        return STARTED in log
