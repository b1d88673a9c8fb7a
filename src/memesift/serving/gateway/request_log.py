"""A line in the log for each request, and the request's id on every other line that it causes."""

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
class Line:
    """It holds nothing that the caller wrote, but for the id."""

    id: str
    started: float = field(default_factory=time.perf_counter)
    route: str = "-"
    status: int | None = None
    """As HTTP gives it, on gRPC too. None if the call was cut short."""
    code: str | None = None


@contextmanager
def logged(protocol: Protocol, sent_id: str | None, routine: bool) -> Iterator[Line]:
    """A `routine` request, such as a probe, is logged only if it is refused."""
    line = Line(sent_id if sent_id and _USABLE_ID.fullmatch(sent_id) else uuid.uuid4().hex)
    before = _request_id.set(line.id)
    try:
        yield line
    finally:
        if not routine or 400 <= (line.status or 0) < 500:
            caller, ms = callers.current(), round(1000 * (time.perf_counter() - line.started), 1)
            facts = {"protocol": protocol, "route": line.route, "status": line.status, "code": line.code, "ms": ms}
            facts["key_id"] = caller.key.id if caller else None
            log.info("%s %s in %s ms", line.route, line.code or line.status or "cancelled", ms, extra=facts)
        _request_id.reset(before)


def add_request_id(record: logging.LogRecord) -> bool:
    """A filter for a handler."""
    if request_id := _request_id.get():
        record.request_id = request_id
    return True
