"""HTTP/1.1 on loopback, with a thread for each connection."""

import contextlib
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qs, unquote

from warehouse.wire import Request, Response


class Server(ThreadingTCPServer):
    """Binds at once, so that `url` is known. Set `handle` before serving."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128
    handle: Callable[[Request], Response | None]

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # Tests kill their clients on purpose.
            super().handle()

    def log_message(self, *_arguments: object) -> None:
        """Requests are listed at /standin/requests instead."""

    def _exchange(self) -> None:
        path, _, query = self.path.partition("?")
        request = Request(self.command, unquote(path), parse_qs(query), self.headers, self._read_body())
        response = self.server.handle(request)
        if response is None:
            self.close_connection = True
            return
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if response.status != 204:
            self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _exchange

    def _read_body(self) -> bytes:
        """Raises ConnectionError if the body is cut short, so that half an upload is never stored."""
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read_exactly(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self._read_line().partition(b";")[0], 16):
            chunks.append(self._read_exactly(size))
            self._read_line()
        while self._read_line().strip():
            pass  # Trailers.
        return b"".join(chunks)

    def _read_exactly(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError
        return data

    def _read_line(self) -> bytes:
        line = self.rfile.readline()
        if not line.endswith(b"\n"):
            raise ConnectionAbortedError
        return line
