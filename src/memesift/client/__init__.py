"""The Python clients of a running service."""

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from functools import update_wrapper
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memesift.client import calls
from memesift.client.calls import Call

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(describe: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._transport.send(self._http, describe(*args, **kwargs))

    _introduce(method, describe)
    return method


def _awaited(describe: Callable[P, Call[T]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        import asyncio

        call = await asyncio.to_thread(describe, *args, **kwargs)  # it reads and encodes pictures
        return await self._transport.send_async(self._http, call)

    _introduce(method, describe)
    return method


def _introduce(method: Any, describe: Callable[..., Call[Any]]) -> None:
    """Gives a method its call's name, text and signature, for `help` and for mocks."""
    signature = inspect.signature(describe)
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *signature.parameters.values()]
    [result] = signature.return_annotation.__args__
    update_wrapper(method, describe)
    method.__signature__ = inspect.Signature(parameters, return_annotation=result)


class _Connected(ABC):
    def __init__(
        self,
        base_url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 120,
        patience: float = 300,
    ) -> None:
        """`api_key` is by default MEMESIFT_API_KEY. `ca_file` has the certificates to trust, in place of the usual.

        `timeout` is the seconds to wait for one reply, and `patience` for a busy or starting service to take it.
        """
        from memesift.client.transport import Transport  # httpx and asyncio would double the time of the import

        api_key = os.environ.get("MEMESIFT_API_KEY") if api_key is None else api_key
        self._transport = Transport(base_url, api_key, ca_file, timeout, patience)
        self._connect()

    @abstractmethod
    def _connect(self) -> None: ...


class Client(_Connected):
    """A client of `memesift serve`. Threads may share one."""

    classify = _blocking(calls.classify)
    classify_batch = _blocking(calls.classify_batch)
    label = _blocking(calls.label)
    preview = _blocking(calls.preview)
    undo = _blocking(calls.undo)
    report = _blocking(calls.report)
    appeal = _blocking(calls.appeal)
    history = _blocking(calls.history)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> None:
        self._http = self._transport.connect()


class AsyncClient(_Connected):
    """`Client`, for asyncio."""

    classify = _awaited(calls.classify)
    classify_batch = _awaited(calls.classify_batch)
    label = _awaited(calls.label)
    preview = _awaited(calls.preview)
    undo = _awaited(calls.undo)
    report = _awaited(calls.report)
    appeal = _awaited(calls.appeal)
    history = _awaited(calls.history)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _connect(self) -> None:
        self._http = self._transport.connect_async()
