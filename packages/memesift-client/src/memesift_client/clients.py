"""`Client` and `AsyncClient`. Both make their methods from the functions in `calls`."""

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from functools import update_wrapper
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memesift_client import calls
from memesift_client.calls import Call

P = ParamSpec("P")
T = TypeVar("T")


def _sync_method(build_call: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._transport.send(self._http, build_call(*args, **kwargs))

    _copy_signature(method, build_call)
    return method


def _async_method(build_call: Callable[P, Call[T]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        import asyncio

        call = await asyncio.to_thread(build_call, *args, **kwargs)  # in a thread, as it reads and encodes pictures
        return await self._transport.send_async(self._http, call)

    _copy_signature(method, build_call)
    return method


def _copy_signature(method: Any, build_call: Callable[..., Call[Any]]) -> None:
    """Gives a method the name, docstring and signature of its function in `calls`, for `help` and for mocks."""
    signature = inspect.signature(build_call)
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *signature.parameters.values()]
    [result] = signature.return_annotation.__args__
    update_wrapper(method, build_call)
    method.__signature__ = inspect.Signature(parameters, return_annotation=result)


class _BaseClient(ABC):
    def __init__(
        self,
        base_url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 120,
        patience: float = 300,
    ) -> None:
        """`api_key` defaults to MEMESIFT_API_KEY. `ca_file` has the certificates to trust, in place of the usual ones.

        `timeout` is the seconds to wait for one reply. `patience` is the seconds to retry a busy or starting service.
        """
        from memesift_client.transport import Transport  # httpx and asyncio would double the time of the import

        api_key = os.environ.get("MEMESIFT_API_KEY") if api_key is None else api_key
        self._transport = Transport(base_url, api_key, ca_file, timeout, patience)
        self._connect()

    @abstractmethod
    def _connect(self) -> None: ...


class Client(_BaseClient):
    """A client of `memesift serve`. Threads may share one."""

    classify = _sync_method(calls.classify)
    classify_batch = _sync_method(calls.classify_batch)
    label = _sync_method(calls.label)
    preview = _sync_method(calls.preview)
    undo = _sync_method(calls.undo)
    report = _sync_method(calls.report)
    appeal = _sync_method(calls.appeal)
    history = _sync_method(calls.history)
    policies = _sync_method(calls.policies)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> None:
        self._http = self._transport.connect()


class AsyncClient(_BaseClient):
    """A client of `memesift serve` for asyncio. It has the methods of `Client`, to be awaited."""

    classify = _async_method(calls.classify)
    classify_batch = _async_method(calls.classify_batch)
    label = _async_method(calls.label)
    preview = _async_method(calls.preview)
    undo = _async_method(calls.undo)
    report = _async_method(calls.report)
    appeal = _async_method(calls.appeal)
    history = _async_method(calls.history)
    policies = _async_method(calls.policies)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _connect(self) -> None:
        self._http = self._transport.connect_async()
