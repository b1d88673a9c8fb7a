"""A judge behind an OpenAI-compatible endpoint. This module imports `openai`, so import it only when one is set."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from memesift import __version__
from memesift.judge.prompt import is_partial, messages_for
from memesift.judge.protocol import (
    JudgeDownError,
    JudgeError,
    JudgeNonsenseError,
    JudgeRateLimitedError,
    JudgeSlowError,
)
from memesift.judge.replies import answer_in
from memesift.schema.errors import QuarantinedError
from memesift.schema.judgement import Answer
from memesift.schema.limits import MEGABYTE
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy

_CONNECT_TIMEOUT = 10  # seconds
_MAX_REPLY_BYTES = 8 * MEGABYTE
_RAW_RESPONSE = "x-stainless-raw-response"  # `openai` reads it back from the request
_HEADERS = {"host", "accept", "accept-encoding", "content-length", "content-type", _RAW_RESPONSE}
_REJECTED = 400, 403, 422  # OpenAI refuses some models' log-probabilities with a 403
_ABOUT_THE_MEME = 400, 413, 415, 422
_UNKNOWN_MODEL = re.compile(  # some servers say so with status 400
    r"(?:invalid|unknown|no such) model|valid model|model\b.{0,100}?(?:not found|not exist)", re.IGNORECASE
)
_ADVICE = {
    401: "Check judge_key.",
    403: "Check judge_key.",
    404: "Check judge_model, and judge_url, which usually ends with /v1.",
}

Options = dict[str, Any]


class EndpointJudge:
    def __init__(
        self,
        url: str,
        model: str,
        key: str | None,
        is_hidden: Callable[[Meme], bool],
        *,
        timeout: float = 120,
        max_tokens: int = 2048,
    ) -> None:
        """`is_hidden` says whether a meme is in quarantine. `max_tokens` leaves room for a model that reasons first."""
        self.model = model
        self._key = key
        self._is_hidden = is_hidden
        self._timeout = timeout
        self._options: Options = {"temperature": 0, "max_tokens": max_tokens, "logprobs": True, "top_logprobs": 5}
        self._options_work = False
        http = openai.DefaultHttpxClient(
            follow_redirects=False,  # a meme goes only where the settings say
            trust_env=not _is_local(url),  # a proxy must not get what is meant for this machine
            event_hooks={"request": [self._set_headers]},
        )
        limit = openai.Timeout(timeout, connect=min(timeout, _CONNECT_TIMEOUT))
        self._client = openai.OpenAI(base_url=url, api_key="unused", timeout=limit, max_retries=0, http_client=http)

    def ask(self, policy: Policy, meme: Meme) -> Answer:
        """Until a request has worked, it drops each option that the server rejects, and tries again at once."""
        messages, options = messages_for(policy, meme), self._options
        while True:
            if self._is_hidden(meme):  # only now, as drawing a video's frames takes seconds
                raise QuarantinedError
            try:
                body = self._complete(messages, options)
            except openai.APIStatusError as error:
                if error.status_code == 400 and not self._options_work and _UNKNOWN_MODEL.search(error.message):
                    raise JudgeDownError("The judge's server does not have that model. Check judge_model.") from None
                if self._options_work or not options or error.status_code not in _REJECTED:
                    raise _as_fault(error.status_code, error.response.headers) from None
                options = _without_rejected(options, error.message.lower())
            else:
                self._options, self._options_work = options, True
                return answer_in(body).model_copy(update={"is_partial": is_partial(meme)})

    def _complete(self, messages: list[Any], options: Options) -> bytes:
        """Reads the reply in pieces, as the library's timeout is for one read and it has no limit on size."""
        deadline, body = time.monotonic() + self._timeout, bytearray()
        too_slow = JudgeSlowError(f"The judge did not answer within {self._timeout:g} s.")
        completions = self._client.chat.completions.with_streaming_response
        try:
            with completions.create(model=self.model, messages=messages, **options) as response:
                for piece in response.iter_bytes():
                    body += piece
                    if time.monotonic() > deadline:
                        raise too_slow
                    if len(body) > _MAX_REPLY_BYTES:
                        raise JudgeNonsenseError("The judge's reply is too long.")
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
                raise too_slow from None
            raise JudgeDownError(f"The judge cannot be reached ({type(cause).__name__}). Check judge_url.") from None
        return bytes(body)

    def _set_headers(self, request: httpx2.Request) -> None:
        """Drops the headers that `openai` fills from OPENAI_* variables, which are meant for another host."""
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        request.headers["user-agent"] = f"memesift/{__version__}"
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"


def _without_rejected(options: Options, complaint: str) -> Options:
    """Drops the options that a server's error names, or all of them if it names none."""
    rest = {name: value for name, value in options.items() if name.removeprefix("top_") not in complaint}
    if "max_tokens" in options.keys() - rest.keys() and "max_completion_tokens" in complaint:
        return rest | {"max_completion_tokens": options["max_tokens"]}
    return {} if rest == options else rest


def _as_fault(status: int, headers: Mapping[str, str]) -> JudgeError:
    if status == 429:
        return JudgeRateLimitedError("The judge is over its rate or its quota (status 429).", _retry_after(headers))
    if status in _ABOUT_THE_MEME:
        return JudgeNonsenseError(f"The judge rejected a meme (status {status}). Check that its model takes pictures.")
    advice = _ADVICE.get(status, "See its log." if status >= 500 else "Check judge_url.")
    return JudgeDownError(f"The judge replied with status {status}. {advice}", _retry_after(headers))


def _retry_after(headers: Mapping[str, str]) -> float:
    """Returns the seconds of a Retry-After header, which is a number or a date, or else 0."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(value))
    with suppress(ValueError, TypeError, OverflowError):
        return max(0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return 0


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
