"""Logs one line for each request, and adds the request's id to every other line that it causes."""

import logging
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from memesift.serving.auth import callers
from memesift.serving.gateway.metrics import Protocol

log = logging.getLogger(__name__)

_USABLE_ID = re.compile(r"[A-Za-z0-9._:=-]{1,64}")

_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


@dataclass
class RequestEntry:
    """What is logged about a request. It holds no data from the caller except the request id."""

    id: str
    started: float = field(default_factory=time.perf_counter)
    route: str = "-"
    status: int | None = None
    """The HTTP status, for gRPC calls too. None if the call was cancelled."""
    code: str | None = None


@contextmanager
def log_request(protocol: Protocol, sent_id: str | None, routine: bool) -> Iterator[RequestEntry]:
    """Yields an entry to fill in, and logs it at the end.

    A `routine` request, such as a probe, is logged only if it is refused.
    """
    entry = RequestEntry(sent_id if sent_id and _USABLE_ID.fullmatch(sent_id) else uuid.uuid4().hex)
    token = _request_id.set(entry.id)
    try:
        yield entry
    finally:
        if not routine or 400 <= (entry.status or 0) < 500:
            caller, ms = callers.current(), round(1000 * (time.perf_counter() - entry.started), 1)
            fields = {"protocol": protocol, "route": entry.route, "status": entry.status, "code": entry.code, "ms": ms}
            fields["key_id"] = caller.key.id if caller else None
            log.info("%s %s in %s ms", entry.route, entry.code or entry.status or "cancelled", ms, extra=fields)
        _request_id.reset(token)


def add_request_id(record: logging.LogRecord) -> bool:
    """Adds the current request's id to a log record. Install it as a filter on a logging handler."""
    if request_id := _request_id.get():
        record.request_id = request_id
    return True
