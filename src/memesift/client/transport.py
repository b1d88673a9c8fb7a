"""A call goes over HTTP, again if need be, and becomes its result or a `MemesiftError`."""

import logging
import math
import os
import random
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError
from tenacity import AsyncRetrying, RetryCallState, Retrying, retry_if_exception

from memesift import __version__
from memesift.client.calls import Call
from memesift.schema.errors import BadInputError, MemesiftError, Problem

log = logging.getLogger(__name__)

T = TypeVar("T")

_BUSY = (429, 503)
_TO_LISTEN = 15  # seconds: enough for a gateway that is starting, yet a wrong address is soon noticed
_SHORTEST_WAIT, _LONGEST_GUESS = 0.1, 5  # seconds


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
        if api_key := (api_key or "").strip():  # one read from a file ends in a newline
            if not (api_key.isascii() and api_key.isprintable()):  # httpx's own error would show the key
                raise BadInputError("The API key holds a character that a header cannot carry.")
            headers["Authorization"] = f"Bearer {api_key}"
        self._url, self._timeout, self._patience = _root(base_url), timeout, patience
        timeouts = httpx.Timeout(timeout, connect=_TO_LISTEN)
        self._options: dict[str, Any] = {"base_url": self._url, "headers": headers, "timeout": timeouts}
        if ca_file is not None:
            self._options["verify"] = _trusting(ca_file)

    def connect(self) -> httpx.Client:
        return httpx.Client(**self._options)

    def connect_async(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(**self._options)

    def send(self, http: httpx.Client, call: Call[T]) -> T:
        with self._explained():
            for attempt in Retrying(**self._retries()):
                with attempt:
                    response = http.send(_request(http, call)).raise_for_status()
        return self._result(call, response)

    async def send_async(self, http: httpx.AsyncClient, call: Call[T]) -> T:
        with self._explained():
            async for attempt in AsyncRetrying(**self._retries()):
                with attempt:
                    response = (await http.send(_request(http, call))).raise_for_status()
        return self._result(call, response)

    def _retries(self) -> dict[str, Any]:
        unanswered_since = 0.0

        def out_of_patience(state: RetryCallState) -> bool:
            nonlocal unanswered_since
            next_try = (state.seconds_since_start or 0) + state.upcoming_sleep
            if isinstance(_failure(state), httpx.HTTPStatusError):
                unanswered_since = next_try
            return next_try >= min(self._patience, unanswered_since + _TO_LISTEN)

        def say_why(state: RetryCallState) -> None:
            if state.attempt_number == 1:
                log.warning("Waiting for memesift. %s", self._error(_failure(state)))

        retry = retry_if_exception(_was_not_taken)
        return {"retry": retry, "wait": _wait, "stop": out_of_patience, "before_sleep": say_why, "reraise": True}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as failure:
            raise self._error(failure) from None

    def _error(self, failure: BaseException | None) -> MemesiftError:
        if isinstance(failure, httpx.HTTPStatusError):
            try:
                problem = Problem.model_validate_json(failure.response.content)
            except ValidationError:
                return self._bad_reply(failure.response)
            return _coded(problem.status, problem.code, problem.detail)
        if isinstance(failure, httpx.ReadTimeout | httpx.WriteTimeout | httpx.PoolTimeout):
            return _coded(504, "timeout", f"{self._shown} did not answer within {self._timeout} seconds.")
        if refusal := _tls_refusal(failure):
            advice = "If its certificate is your own, give `ca_file`."
            return _coded(502, "untrusted", f"No trusted connection to {self._shown} can be made ({refusal}). {advice}")
        cause = str(failure) or type(failure).__name__
        return _coded(503, "unreachable", f"{self._shown} cannot be reached ({cause}). Is `memesift serve` running?")

    def _result(self, call: Call[T], response: httpx.Response) -> T:
        try:
            return call.read(response.json())
        except (ValueError, TypeError, KeyError, StopIteration) as failure:
            raise self._bad_reply(response) from failure

    def _bad_reply(self, response: httpx.Response) -> MemesiftError:
        said = f"{self._shown} answered {response.status_code} {response.reason_phrase}"
        return _coded(response.status_code, "bad_reply", f"{said}, and not as memesift does: {response.text[:200]!r}")

    @property
    def _shown(self) -> httpx.URL:
        return self._url.copy_with(userinfo=b"")


def retry_after(header: str, now: datetime) -> float | None:
    """Seconds to wait. A proxy may give a date in their place."""
    with suppress(ValueError):
        return max(seconds, 0) if math.isfinite(seconds := float(header)) else None
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header)
        return max((date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds(), 0)
    return None


def _wait(state: RetryCallState) -> float:
    failure = _failure(state)
    header = failure.response.headers.get("Retry-After", "") if isinstance(failure, httpx.HTTPStatusError) else ""
    if (seconds := retry_after(header, datetime.now(UTC))) is None:
        seconds = min(0.5 * state.attempt_number, _LONGEST_GUESS)
    return max(seconds, _SHORTEST_WAIT) * random.uniform(1, 1.25)  # so that callers refused together come back apart


def _was_not_taken(failure: BaseException) -> bool:
    """After any other failure the service may have acted, and a second try could give a label twice."""
    if isinstance(failure, httpx.HTTPStatusError):
        return failure.response.status_code in _BUSY
    return isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout) and not _tls_refusal(failure)


def _tls_refusal(failure: BaseException | None) -> str | None:
    """Waiting mends neither a wrong certificate nor a service that does not speak TLS."""
    while failure and type(failure) not in (ssl.SSLError, ssl.SSLCertVerificationError):
        failure = failure.__cause__ or failure.__context__
    return str(getattr(failure, "verify_message", None) or getattr(failure, "reason", failure)) if failure else None


def _trusting(ca_file: str | os.PathLike[str]) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=os.fspath(ca_file))
    except OSError as error:
        raise BadInputError(f"`ca_file` must be a file of PEM certificates: {error.strerror}") from None


def _failure(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _request(http: httpx.Client | httpx.AsyncClient, call: Call[T]) -> httpx.Request:
    return http.build_request(call.method, call.path, content=call.body, params=call.query)


def _coded(status: int, code: str, detail: str) -> MemesiftError:
    error = MemesiftError(detail)
    error.status, error.code = status, code
    error.add_note(f"code: {code}")
    return error


def _root(base_url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(base_url.rstrip("/").removesuffix("/v1"))  # the address that OpenAI's client takes will do
        if url.scheme in ("http", "https") and url.host:
            return url
    raise BadInputError("`base_url` must be an address such as http://127.0.0.1:8000.")
