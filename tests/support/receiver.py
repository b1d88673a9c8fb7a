"""A webhook receiver on a free loopback port."""

import base64
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@contextmanager
def receiving(*refusals):
    """Yields a receiver that answers with each status in `refusals`, then 204. `attempts` lists the signed events."""
    statuses, attempts = iter(refusals), []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            event = Webhook(SECRET).verify(self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
            attempts.append(event | {"message_id": self.headers["webhook-id"]})
            self.send_response(next(statuses, 204))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/hook", attempts=attempts)
        finally:
            server.shutdown()
