"""The loopback HTTP server under each stand-in."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

KEPT_REQUESTS = 1000


class Exchange(BaseHTTPRequestHandler):
    """One connection, with the request that is being answered: its `command`, `path`, `headers` and `body`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_Server"

    def do_GET(self) -> None:
        """Hands a request of any method to the stand-in."""
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length)
        if len(self.body) < length:
            raise ConnectionError("The client was killed in mid-request.")
        self.server.stand_in.answer(self)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def handle(self) -> None:
        """Serves the connection, which the stand-in closes when it stops."""
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError):  # Clients get killed and cancelled in mid-reply.
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        """Stays silent, since a URL may hold a key."""

    def start(self, status: int, headers: dict[str, str]) -> None:
        """Sends a reply's status and headers."""
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def send(self, status: int, body: object, headers: dict[str, str] | None = None) -> None:
        """Sends a whole reply: bytes as they are, anything else as JSON."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        self.start(status, usual | (headers or {}))
        self.wfile.write(data)

    def send_chunk(self, data: bytes) -> None:
        """Sends part of a chunked reply. An empty part ends it."""
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, stand_in: "StandIn") -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.stand_in = stand_in
        self.connections: set[socket.socket] = set()


class StandIn:
    """A local server that plays another service, at `url`, for the length of a `with` block."""

    url: str

    def answer(self, exchange: Exchange) -> None:
        """Answers one request, with `exchange.send`."""
        raise NotImplementedError

    def reset(self) -> None:
        """Forgets what a test left behind. The `sennit_stack` fixture calls it before each test."""

    def __enter__(self) -> Self:
        self.stopping = threading.Event()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()
        return self

    def _accept(self) -> None:
        while not self.stopping.is_set():
            self._server.handle_request()

    def __exit__(self, *exception: object) -> None:
        self.stopping.set()
        # One last connection wakes the accepting thread; serve_forever() would poll instead.
        socket.create_connection(self._server.socket.getsockname()).close()
        self._thread.join()
        self._server.server_close()
        for connection in self._server.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
