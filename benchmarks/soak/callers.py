"""Sends good and bad memes and labels through every HTTP and gRPC route, and records the replies."""

import base64
import random
import threading
import time
from collections.abc import Callable, Sequence
from itertools import count

import grpc
import httpx
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from benchmarks.soak import memes
from benchmarks.soak.ledger import OK, UNANSWERED, UNREACHABLE, Entry
from benchmarks.soak.service import TIMEOUT, Service
from memesift.schema import limits
from memesift.v1.moderation_pb2 import ClassifyBatchRequest, ClassifyRequest, LabelRequest
from memesift.v1.moderation_pb2_grpc import ModerationServiceStub

_PAUSE = 0.2  # seconds, on average, between a caller's requests
_BUSY = ("overloaded", "not_ready", "store_unavailable")

KINDS: dict[str, tuple[int, str, Callable[[random.Random], dict]]] = {
    "meme": (60, OK, lambda rng: {"image": memes.picture(rng), "text": memes.text(rng)}),
    "text alone": (10, OK, lambda rng: {"text": memes.text(rng)}),
    "picture alone": (5, OK, lambda rng: {"image": memes.picture(rng)}),
    "store: false": (5, OK, lambda rng: {"image": memes.picture(rng), "text": memes.text(rng), "store": False}),
    "animation": (2, OK, lambda rng: {"image": memes.picture(rng, (160, 120), 6), "text": memes.text(rng)}),
    "photograph": (1, OK, lambda rng: {"image": memes.picture(rng, (4000, 3000))}),
    "long text": (2, OK, lambda rng: {"text": memes.text(rng, 400)}),
    "a page": (4, "bad_picture", lambda _: {"image": b"<!doctype html><p>Not found", "text": "a link"}),
    "a picture's start": (4, "bad_picture", lambda rng: {"image": memes.picture(rng)[:700]}),
    "blank": (4, "empty_meme", lambda _: {"text": " \u200b "}),
    "too long": (3, "too_large", lambda _: {"text": "x" * (limits.TEXT_CHARACTERS + 1)}),
}
"""For each kind of input: its relative frequency, its expected outcome, and a function that generates it."""


class Caller:
    def __init__(self, service: Service, name: str) -> None:
        self.entries: list[Entry] = []
        self._rng, self._refs = random.Random(name), (f"{name}-{number}" for number in count())
        self._http = httpx.Client(base_url=service.http, trust_env=False, timeout=TIMEOUT)
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 200)]
        self._channel = grpc.insecure_channel(service.grpc, options)
        self._grpc = ModerationServiceStub(self._channel)
        self._labelled: list[tuple[dict, bool]] = []

    def run(self, stop: threading.Event) -> None:
        singly, together = (self._json, self._form, self._unary), (self._batch, self._grpc_batch, self._stream)
        with self._http, self._channel:
            while not stop.wait(self._rng.expovariate(1 / _PAUSE)):
                route = self._rng.choice([*singly, *singly, *together])
                drawn = [self._next_input() for _ in range(1 if route in singly else self._rng.randint(2, 8))]
                self._send(route, *zip(*drawn, strict=True))
                for entry, fields in drawn:
                    if (entry.kind, entry.outcome) == ("meme", OK) and not entry.reply["warnings"]:
                        self._maybe_label(entry, fields)

    def _next_input(self) -> tuple[Entry, dict]:
        if self._labelled and self._rng.random() < 0.15:
            fields, hateful = self._rng.choice(self._labelled)
            entry = self._new_entry("labelled meme", hateful=hateful)
        else:
            [kind] = self._rng.choices(list(KINDS), [weight for weight, _, _ in KINDS.values()])
            _, expected, make = KINDS[kind]
            fields = make(self._rng)
            entry = self._new_entry(kind, expected=expected, store=fields.get("store", True))
        return entry, fields | {"ref": entry.ref}

    def _maybe_label(self, meme: Entry, fields: dict) -> None:
        if self._rng.random() < 0.3:
            entry = self._new_entry("label", hateful=self._rng.random() < 0.5)
            label = {"id": meme.reply["id"], "hateful": entry.hateful, "reason": entry.ref, "image": fields["image"]}
            self._send(self._rng.choice([self._label, self._grpc_label]), [entry], [label])
            if entry.outcome == OK:
                self._labelled.append((fields, entry.hateful))

    def _new_entry(self, kind: str, **more: object) -> Entry:
        self.entries.append(Entry(next(self._refs), kind, time.monotonic(), **more))
        return self.entries[-1]

    def _send(self, route: Callable[..., list[dict]], entries: Sequence[Entry], items: Sequence[dict]) -> None:
        try:
            replies = route(*items)
        except httpx.HTTPStatusError as failure:
            replies = [_refusal(failure.response.json()["code"], "retry-after" in failure.response.headers)] * len(
                items
            )
        except httpx.TransportError as failure:
            replies = [_refusal(UNANSWERED if isinstance(failure, httpx.TimeoutException) else UNREACHABLE)] * len(
                items
            )
        except grpc.RpcError as failure:
            said = dict(failure.trailing_metadata() or ())
            silence = UNREACHABLE if failure.code() == grpc.StatusCode.UNAVAILABLE else failure.code().name
            replies = [_refusal(said.get("memesift-code", silence), "retry-after" in said)] * len(items)
        for entry, reply in zip(entries, replies, strict=True):
            entry.ended, entry.reply = time.monotonic(), reply
            entry.outcome = reply["error"]["code"] if "error" in reply else OK

    def _post(self, route: str, **request: object) -> dict:
        return self._http.post(route, **request).raise_for_status().json()

    def _json(self, item: dict) -> list[dict]:
        return [self._post("/v1/classify", json=_in_base64(item))]

    def _form(self, item: dict) -> list[dict]:
        files = {"image": item["image"]} if "image" in item else None
        return [self._post("/v1/classify", files=files, data={name: item[name] for name in item.keys() - {"image"}})]

    def _batch(self, *items: dict) -> list[dict]:
        return self._post("/v1/classify/batch", json={"items": list(map(_in_base64, items))})["results"]

    def _label(self, label: dict) -> list[dict]:
        return [self._post("/v1/labels", json=_in_base64(label))]

    def _unary(self, item: dict) -> list[dict]:
        return [_as_dict(self._grpc.Classify(ClassifyRequest(**item), timeout=TIMEOUT))]

    def _grpc_batch(self, *items: dict) -> list[dict]:
        return list(map(_as_dict, self._grpc.ClassifyBatch(ClassifyBatchRequest(items=items), timeout=TIMEOUT).results))

    def _stream(self, *items: dict) -> list[dict]:
        requests = (ClassifyRequest(**item) for item in items)
        return list(map(_as_dict, self._grpc.ClassifyStream(requests, timeout=TIMEOUT)))

    def _grpc_label(self, label: dict) -> list[dict]:
        receipt = self._grpc.Label(LabelRequest(**label), timeout=TIMEOUT)
        return [_as_dict(receipt) | {"label_id": receipt.label_id}]


def _refusal(code: str, says_when_to_retry: bool = False) -> dict:
    return {"error": {"code": f"{code} with no Retry-After" if code in _BUSY and not says_when_to_retry else code}}


def _in_base64(fields: dict) -> dict:
    return fields | ({"image": base64.b64encode(fields["image"]).decode()} if "image" in fields else {})


def _as_dict(message: Message) -> dict:
    return MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
