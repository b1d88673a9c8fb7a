"""An S3 server that hangs up in the middle of a reply."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memesift.schema.errors import StoreUnavailableError
from memesift.store.bucket import Bucket
from tests.support import servers


class CutsShort(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", "1000")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"<ListBucketResult>")


@pytest.fixture(scope="module")
def broken_bucket():
    with ThreadingHTTPServer((servers.LOOPBACK, 0), CutsShort) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {
            "AWS_ENDPOINT_URL": f"http://{servers.LOOPBACK}:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": "tests",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with servers.using(variables):
            yield Bucket("s3://memes/home")
        server.shutdown()


@pytest.mark.parametrize("action", ["read", "download", "list"])
def test_a_reply_that_is_cut_short_means_that_the_store_is_unavailable(action, broken_bucket, tmp_path):
    actions = {
        "read": lambda: broken_bucket.read("picture"),
        "download": lambda: broken_bucket.download("archive", tmp_path / "archive"),
        "list": lambda: broken_bucket.folders("pictures"),
    }
    with pytest.raises(StoreUnavailableError, match="storage_url"):
        actions[action]()
    assert list(tmp_path.iterdir()) == []
