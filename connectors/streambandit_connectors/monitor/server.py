"""The HTTP endpoints."""

import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

# A client that connects and says nothing holds a thread for this long.
CLIENT_TIMEOUT = 10.0
# How often the server looks for a stop: trades idle wake-ups against the time to exit.
STOP_INTERVAL = 0.2


@contextmanager
def serving(
    host: str, port: int, registry: CollectorRegistry, checks: Mapping[str, Callable[[], bool]]
) -> Iterator[int]:
    """Serve `/metrics`, and 200 or 503 on each path of `checks`. Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = CLIENT_TIMEOUT

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self.reply(HTTPStatus.OK, generate_latest(registry), CONTENT_TYPE_LATEST)
            elif path not in checks:
                self.reply(HTTPStatus.NOT_FOUND, f"try /metrics, {', '.join(checks)}\n".encode())
            elif checks[path]():
                self.reply(HTTPStatus.OK, b"yes\n")
            else:
                self.reply(HTTPStatus.SERVICE_UNAVAILABLE, b"no\n")

        def reply(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Stay quiet: probes would drown the worker's own log."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise OSError(
            f"cannot serve metrics on {host} port {port}: {error.strerror}; "
            "choose another --metrics-port or --metrics-host"
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, args=(STOP_INTERVAL,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
