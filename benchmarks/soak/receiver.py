"""A platform's end of the webhook, on a free loopback port."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Platform(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Receiver)
        self.url = f"http://127.0.0.1:{self.server_port}/events"
        self.told: dict[str, str | None] = {}
        """The decision in the latest event of each `ref`."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """The soak kills the gateway in the middle of its requests."""


class _Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Platform

    def do_POST(self) -> None:
        news = json.loads(self.rfile.read(int(self.headers["content-length"])))["data"]
        self.server.told[news["ref"]] = news["decision"]
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass
