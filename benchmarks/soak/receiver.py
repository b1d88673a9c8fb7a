"""A webhook receiver on a free loopback port."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WebhookReceiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/events"
        self.decisions: dict[str, str | None] = {}
        """The decision in the latest event of each `ref`."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """Ignores broken requests, because the soak kills the gateway in the middle of them."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: WebhookReceiver

    def do_POST(self) -> None:
        news = json.loads(self.rfile.read(int(self.headers["content-length"])))["data"]
        self.server.decisions[news["ref"]] = news["decision"]
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass
