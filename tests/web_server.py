"""A server on loopback that notes each request, and misbehaves where the path asks for it."""

import contextlib
import socket
import statistics
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    at: float
    method: str
    target: str
    headers: dict
    port: int


class Site(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.in_flight, self.most_in_flight = [], 0, 0
        self.lock, self.stall, self.closing = threading.Lock(), threading.Lock(), threading.Event()

    @property
    def targets(self):
        return [request.target for request in self.seen]

    @property
    def rate(self):
        """Requests a second, by medians, so that a hiccup of a busy machine does not count."""
        times, half = [request.at for request in self.seen], len(self.seen) // 2
        return half / statistics.median(b - a for a, b in zip(times, times[half:], strict=False))

    def handle_error(self, request, client_address):
        """Clients that give up are part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        site, target = self.server, self.requestline.split(" ")[1]
        with site.lock:
            port = self.client_address[1]
            site.seen.append(Seen(time.time(), self.command, target, dict(self.headers), port))
            site.in_flight += 1
            site.most_in_flight = max(site.most_in_flight, site.in_flight)
        reply = self._reply(*target[1:].partition("/")[::2])
        with site.lock:
            site.in_flight -= 1
        self.wfile.write(reply)

    do_HEAD = do_POST = do_GET

    def _reply(self, action, detail):
        # `/stall` holds up every request, as a pause of the whole server would.
        with self.server.stall:
            time.sleep(action == "stall")
        if action in ("sleep", "hang"):
            self.server.closing.wait(float(detail or 120))
        if action == "die":
            self.server.closing.set()
            self.server.shutdown()
            self.server.server_close()
        action = "drop" if self.server.closing.is_set() else action
        broken = {
            "drop": b"",
            "garbage": b"\x00\x01 not HTTP\r\n\r\n",
            "short": b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nshort",
        }
        if action in broken:
            self.close_connection = True
            return broken[action]
        status = {"status": detail, "redirect": "302"}.get(action, "200")
        body = b"x" * (int(detail) if action == "bytes" else 5)
        head = (
            f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\n"
            f"Set-Cookie: id=1\r\nLocation: {detail if action == 'redirect' else '/'}\r\n\r\n"
        )
        return head.encode() + (b"" if self.command == "HEAD" else body)


@contextlib.contextmanager
def serve():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield site
        finally:
            site.closing.set()
            site.shutdown()


@contextlib.contextmanager
def closed_port():
    """The URL of a port that is held, but on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
