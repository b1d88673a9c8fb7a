"""A fake OpenAI-compatible server on a free loopback port, and a judge that needs no server."""

import base64
import json
import math
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from types import SimpleNamespace
from typing import NamedTuple

from PIL import Image

from memesift.schema.judgement import Answer


class Reply(NamedTuple):
    body: object
    """Bytes, an iterator of bytes, or a value to send as JSON."""
    status: int = 200
    headers: tuple = ()


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def words(self):
        """The post's words, by their source."""
        return json.loads(re.search(r"words: (\{.*\})\n", self.body["messages"][-1]["content"][-1]["text"])[1])

    @property
    def picture(self):
        url = self.body["messages"][-1]["content"][0]["image_url"]["url"]
        return Image.open(BytesIO(base64.b64decode(url.partition(",")[2])))


def completion(content, tokens=None, finish_reason="stop"):
    """Each of `tokens` is a text, or the probabilities of several texts, of which the first was chosen."""

    def listed(token):
        chances = token if isinstance(token, dict) else {token: 1}
        top = [{"token": text, "logprob": math.log(chance)} for text, chance in chances.items()]
        return top[0] | {"top_logprobs": top}

    logprobs = tokens and {"content": [*map(listed, tokens)]}
    message = {"role": "assistant", "content": content}
    return Reply({"choices": [{"index": 0, "message": message, "logprobs": logprobs, "finish_reason": finish_reason}]})


def says(probability, reason="It is about the weather."):
    """Returns a reply whose log-probabilities give this probability of a violation, which is between 0 and 1."""
    chances = dict(sorted({"Yes": probability, "No": 1 - probability}.items(), key=lambda each: -each[1]))
    return completion(f"{next(iter(chances))}, 90%. {reason}", [chances, f", 90%. {reason}"])


def error(status, message="Something failed.", **headers):
    return Reply({"error": {"message": message}}, status, tuple((n.replace("_", "-"), v) for n, v in headers.items()))


@contextmanager
def fake_server():
    """Yields a server with its `url` and its `requests`. Set its `reply` to a function from a request to a reply."""
    fake = SimpleNamespace(requests=[], reply=lambda request: says(0.9))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            fake.requests.append(request := Request(self.path, {n.lower(): v for n, v in self.headers.items()}, body))
            body, status, headers = fake.reply(request)
            body = json.dumps(body).encode() if isinstance(body, dict | list) else body
            with suppress(ConnectionError):  # the client has given up
                self.send_response(status)
                for header in (("content-type", "application/json"), *headers):
                    self.send_header(*header)
                self.end_headers()
                for piece in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        fake.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield fake
        finally:
            server.shutdown()


class ScriptedJudge:
    """`decide` takes a meme, and returns a probability or an `Answer`, or raises an error. `asked` lists the memes."""

    def __init__(self, decide=lambda meme: 0.9, model="fake"):
        self.decide, self.model, self.asked = decide, model, []

    def ask(self, policy, meme):
        self.asked.append(meme)
        said = self.decide(meme)
        return said if isinstance(said, Answer) else Answer(probability=said, reason="It is about the weather.")
