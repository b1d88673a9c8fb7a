"""Sends a call over HTTP, retries it while that is safe, and returns its result or raises a `MemesiftError`."""

import asyncio
import logging
import math
import os
import random
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from memesift_client import __version__
from memesift_client.calls import Call
from memesift_client.errors import BadInputError, MemesiftError, Problem

log = logging.getLogger("memesift.client")  # so that configuring the logger `memesift` covers the client

T = TypeVar("T")

_BUSY_STATUSES = (429, 503)
_CONNECT_SECONDS = 15  # long enough for a gateway to start, and short enough that a wrong address is soon noticed
_MIN_WAIT_SECONDS, _MAX_BACKOFF_SECONDS = 0.1, 5


class Transport:
    def __init__(
        self,
        base_url: str,
        api_key: str | None,
        ca_file: str | os.PathLike[str] | None,
        timeout: float,
        patience: float,
    ) -> None:
        headers = {"User-Agent": f"memesift/{__version__}", "Content-Type": "application/json"}
        if api_key := (api_key or "").strip():  # a key that was read from a file ends in a newline
            if not (api_key.isascii() and api_key.isprintable()):  # httpx's own error would show the key
                raise BadInputError("The API key holds a character that a header cannot carry.")
            headers["Authorization"] = f"Bearer {api_key}"
        url = _parse_base_url(base_url)
        self._address = url.copy_with(userinfo=b"")  # for messages, which must not show a password
        self._timeout, self._patience = timeout, patience
        timeouts = httpx.Timeout(timeout, connect=_CONNECT_SECONDS)
        self._options: dict[str, Any] = {"base_url": url, "headers": headers, "timeout": timeouts}
        if ca_file is not None:
            self._options["verify"] = _tls_context(ca_file)

    def connect(self) -> httpx.Client:
        return httpx.Client(**self._options)

    def connect_async(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(**self._options)

    def send(self, http: httpx.Client, call: Call[T]) -> T:
        retries = _Retries(self._patience)
        while True:
            try:
                response = http.request(call.method, call.path, content=call.body, params=call.query)
                return self._result(call, response.raise_for_status())
            except httpx.HTTPError as failure:
                time.sleep(self._wait_or_raise(failure, retries))

    async def send_async(self, http: httpx.AsyncClient, call: Call[T]) -> T:
        retries = _Retries(self._patience)
        while True:
            try:
                response = await http.request(call.method, call.path, content=call.body, params=call.query)
                return self._result(call, response.raise_for_status())
            except httpx.HTTPError as failure:
                await asyncio.sleep(self._wait_or_raise(failure, retries))

    def _wait_or_raise(self, failure: httpx.HTTPError, retries: "_Retries") -> float:
        """Returns the seconds to wait before the next attempt. Raises a `MemesiftError` if there is to be none."""
        if (seconds := retries.next_wait(failure)) is None:
            raise self._error(failure) from None
        if retries.failures == 1:
            log.warning("Waiting for memesift. %s", self._error(failure))
        return seconds

    def _error(self, failure: httpx.HTTPError) -> MemesiftError:
        address = self._address
        if isinstance(failure, httpx.HTTPStatusError):
            try:
                problem = Problem.model_validate_json(failure.response.content)
            except ValidationError:
                return self._bad_reply(failure.response)
            return _new_error(problem.status, problem.code, problem.detail)
        if isinstance(failure, httpx.ReadTimeout | httpx.WriteTimeout | httpx.PoolTimeout):
            return _new_error(504, "timeout", f"{address} did not answer within {self._timeout} seconds.")
        if cause := _tls_failure(failure):
            advice = "If its certificate is your own, give `ca_file`."
            return _new_error(502, "untrusted", f"No trusted connection to {address} can be made ({cause}). {advice}")
        cause = str(failure) or type(failure).__name__
        return _new_error(503, "unreachable", f"{address} cannot be reached ({cause}). Is `memesift serve` running?")

    def _result(self, call: Call[T], response: httpx.Response) -> T:
        try:
            return call.parse(response.json())
        except (ValueError, TypeError, KeyError, StopIteration) as failure:
            raise self._bad_reply(response) from failure

    def _bad_reply(self, response: httpx.Response) -> MemesiftError:
        answer = f"{self._address} answered {response.status_code} {response.reason_phrase}"
        detail = f"{answer}, and not as memesift does: {response.text[:200]!r}"
        return _new_error(response.status_code, "bad_reply", detail)


class _Retries:
    """Decides whether and when one call is sent again."""

    def __init__(self, patience: float) -> None:
        self.failures = 0
        self._deadline = time.monotonic() + patience
        self._connect_deadline = time.monotonic() + _CONNECT_SECONDS

    def next_wait(self, failure: httpx.HTTPError) -> float | None:
        """Counts a failure, and returns the seconds to wait before the next attempt, or None to give up."""
        self.failures += 1
        if not _is_safe_to_retry(failure):
            return None
        seconds = _wait(failure, self.failures)
        next_attempt = time.monotonic() + seconds
        if isinstance(failure, httpx.HTTPStatusError):  # the service answered, so the time to connect starts again
            self._connect_deadline = next_attempt + _CONNECT_SECONDS
        return seconds if next_attempt < min(self._deadline, self._connect_deadline) else None


def retry_after(header: str, now: datetime) -> float | None:
    """Returns the seconds that a Retry-After header asks for, as a number or as a date. Returns None for neither."""
    with suppress(ValueError):
        return max(seconds, 0) if math.isfinite(seconds := float(header)) else None
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header)
        return max((date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds(), 0)
    return None


def _wait(failure: httpx.HTTPError, failures: int) -> float:
    header = failure.response.headers.get("Retry-After", "") if isinstance(failure, httpx.HTTPStatusError) else ""
    if (seconds := retry_after(header, datetime.now(UTC))) is None:
        seconds = min(0.5 * failures, _MAX_BACKOFF_SECONDS)
    return max(seconds, _MIN_WAIT_SECONDS) * random.uniform(1, 1.25)  # jitter, so that callers do not retry together


def _is_safe_to_retry(failure: httpx.HTTPError) -> bool:
    """Returns whether the service certainly did not act. Otherwise a second attempt could store a label twice."""
    if isinstance(failure, httpx.HTTPStatusError):
        return failure.response.status_code in _BUSY_STATUSES
    # Waiting fixes neither a wrong certificate nor a service that does not speak TLS.
    return isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout) and not _tls_failure(failure)


def _tls_failure(failure: BaseException | None) -> str | None:
    """Returns why the TLS handshake failed, or None if the failure had another cause."""
    while failure and type(failure) not in (ssl.SSLError, ssl.SSLCertVerificationError):
        failure = failure.__cause__ or failure.__context__
    return str(getattr(failure, "verify_message", None) or getattr(failure, "reason", failure)) if failure else None


def _tls_context(ca_file: str | os.PathLike[str]) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=os.fspath(ca_file))
    except OSError as error:
        raise BadInputError(f"`ca_file` must be a file of PEM certificates: {error.strerror}") from None


def _new_error(status: int, code: str, detail: str) -> MemesiftError:
    error = MemesiftError(detail)
    error.status, error.code = status, code
    error.add_note(f"code: {code}")
    return error


def _parse_base_url(base_url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(base_url.rstrip("/").removesuffix("/v1"))  # OpenAI's client takes the address with /v1
        if url.scheme in ("http", "https") and url.host:
            return url
    raise BadInputError("`base_url` must be an address such as http://127.0.0.1:8000.")
