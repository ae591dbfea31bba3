"""An HTTP server on loopback that records requests, and passes them on to another or meddles with them."""

import http.client
import ssl
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.servers import HOST, serving


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    headers: dict  # By lower-case name.
    body: bytes
    port: int | None

    def forward(self):
        connection = http.client.HTTPConnection(HOST, self.port, timeout=60)
        try:
            connection.putrequest(self.method, self.path, skip_host=True, skip_accept_encoding=True)
            for name, value in self.headers.items():
                if name != "expect":
                    connection.putheader(name, value)
            connection.endheaders(self.body)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read(), {name.lower(): value for name, value in reply.getheaders()})
        finally:
            connection.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, self.path, headers, body, self.server.target)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        # Each request has its own connection, on which no client tries again in silence.
        self.close_connection = True
        if reply is None:
            return
        self.send_response_only(reply.status)
        for name, value in ({"content-length": len(reply.body)} | reply.headers | {"connection": "close"}).items():
            if name != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve


class _Relay(ThreadingHTTPServer):
    request_queue_size = 128


def relay(port=None, answer=Request.forward, authority=None):
    """Yields the server, which has `endpoint` and `requests`. `answer` gives a request's reply, or None to hang up.

    With a trustme `authority` it speaks TLS.
    """
    server = _Relay((HOST, 0), _Handler)
    server.target, server.answer, server.requests = port, answer, []
    server.endpoint = f"{'https' if authority else 'http'}://{HOST}:{server.server_port}"
    if authority:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(HOST).configure_cert(context)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    return serving(server)
