"""A small HTTP server on a thread of its own, which gives a test control of every byte and its timing."""

import json
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: dict[str, str]
    """The headers, with names in lower case."""
    raw: bytes
    client_port: int
    received_at: float
    """When the request arrived, on the lanes' clock (time.perf_counter)."""
    sent_at: list[float] = field(default_factory=list)
    """When each content chunk of the answer was written, for servers that keep track."""
    response_id: str | None = None

    @property
    def body(self):
        return json.loads(self.raw)


class Peer(BaseHTTPRequestHandler):
    """One client's connection, as an answering function sees it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        at = time.perf_counter()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.command, self.path, headers, raw, self.client_address[1], at)
        self.server.everything.append(request)
        self.server.answer(request, self)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass

    def write(self, data: bytes):
        self.wfile.write(data)

    def reply(self, body, status=200, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = {"content-type": "application/json", "content-length": len(data)} | (headers or {})
        self.write(head(status, fields) + data)

    def hang_up(self):
        self.close_connection = True

    def pause(self, seconds=None) -> bool:
        """Waits, indefinitely by default. Returns False if the server is shutting down."""
        return not self.server.stopping.wait(seconds)


def head(status=200, headers=None) -> bytes:
    lines = [f"HTTP/1.1 {status} Status", *(f"{name}: {value}" for name, value in (headers or {}).items())]
    return "\r\n".join([*lines, "", ""]).encode()


def chunk(data: bytes) -> bytes:
    return f"{len(data):x}\r\n".encode() + data + b"\r\n"


STREAM_HEAD = head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
STREAM_END = chunk(b"")


class Loopback(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Peer)
        self.answer = answer
        self.everything: list[Received] = []
        self.stopping = threading.Event()
        self.connections: list[socket.socket] = []
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.origin = f"http://{self.host}"
        self.url = f"{self.origin}/v1"

    @property
    def requests(self) -> list[Received]:
        """The POSTs. `everything` has the warm-up requests too."""
        return [request for request in self.everything if request.method == "POST"]

    @property
    def prompts(self) -> list[str]:
        """The last message of each chat request."""
        return [request.body["messages"][-1]["content"] for request in self.requests]

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # A client that leaves early is not an error.
            super().handle_error(request, client_address)


@contextmanager
def loopback(answer: Callable[[Received, Peer], None]) -> Iterator[Loopback]:
    with Loopback(answer) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.stopping.set()
            with suppress(OSError):
                server.socket.shutdown(socket.SHUT_RDWR)  # Wakes its thread before the next poll.
            server.shutdown()
            for connection in server.connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


def only_listening(request: Received, peer: Peer):
    """A handler that answers 400, for tests that only inspect the request."""
    peer.reply({"error": {"message": "only listening"}}, 400)


@contextmanager
def dead_host() -> Iterator[str]:
    """Yields a HOST:PORT that refuses connections. The port stays reserved until the block ends."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"
