"""Checks the key, role and limits of every gRPC call, and refuses a call before its message is read."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from memesift.schema.errors import MalformedRequestError, MemesiftError, RequestTimeoutError
from memesift.serving.auth import callers
from memesift.serving.auth.context import AccessContext
from memesift.serving.auth.roles import RequiredRole, role_for_method
from memesift.serving.gateway.request_log import log_request
from memesift.serving.grpc.batch_messages import check_batch_message
from memesift.serving.http.errors import retry_after

log = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]

# gRPC reports a message's size only after buffering all of it, so only a few messages are read at once.
_READ_SLOTS = 8
_READ_SLOT_SECONDS = 1
_STATUS = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    404: grpc.StatusCode.NOT_FOUND,
    408: grpc.StatusCode.DEADLINE_EXCEEDED,
    409: grpc.StatusCode.FAILED_PRECONDITION,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    422: grpc.StatusCode.INVALID_ARGUMENT,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    503: grpc.StatusCode.UNAVAILABLE,
}


class GrpcGuard(grpc.aio.ServerInterceptor):
    """Declares every method as client-streaming, which is the same on the wire and lets the guard do the reading."""

    def __init__(self, access: AccessContext) -> None:
        self._access = access
        # Calls that need no key have their own slots, so that health checks answer under load and block nobody.
        self._read_slots = {is_open: asyncio.Semaphore(_READ_SLOTS) for is_open in (True, False)}

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any) -> Any:
        if (method := await continuation(handler_call_details)) is None:
            return None
        name, role = handler_call_details.method, role_for_method(handler_call_details.method)

        async def answer(_: object, context: Context) -> Any:
            return await _Call(self._access, self._read_slots[role == "nothing"], name, role, method, context).answer()

        declare = (
            grpc.stream_stream_rpc_method_handler if method.response_streaming else grpc.stream_unary_rpc_method_handler
        )
        return declare(answer, response_serializer=method.response_serializer)


class _Call:
    def __init__(
        self,
        access: AccessContext,
        read_slots: asyncio.Semaphore,
        name: str,
        role: RequiredRole,
        method: Any,
        context: Context,
    ) -> None:
        self._access, self._read_slots = access, read_slots
        self._name, self._role, self._method, self._context = name, role, method, context
        self._metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
        self._seconds = access.settings.body_timeout
        self._counted = False

    async def answer(self) -> Any:
        with log_request("grpc", self._metadata.get("x-request-id"), routine=self._role == "nothing") as entry:
            entry.route, trailer = self._name, [("x-request-id", entry.id)]
            self._context.set_trailing_metadata(tuple(trailer))
            try:
                reply = await self._run()
            except MemesiftError as error:
                refusal = error
            except grpc.aio.BaseError:  # the method ended the call itself, or the caller did
                raise
            except Exception:  # gRPC would send the exception's text to the caller
                log.exception("A call failed.")
                refusal = MemesiftError("The call failed. The service's log says why.")
            else:
                entry.status = 200
                return reply
            entry.status, entry.code = refusal.status, refusal.code
            if not self._counted:
                self._access.metrics.count_request("grpc", refusal.code, entry.started)
            trailer.append(("memesift-code", refusal.code))
            if seconds := retry_after(refusal):
                trailer.append(("retry-after", seconds))
        await self._context.abort(_STATUS.get(refusal.status, grpc.StatusCode.INTERNAL), str(refusal), tuple(trailer))
        return None

    async def _run(self) -> Any:
        callers.set_current(None)
        await self._admit()
        if self._method.stream_stream:  # the method charges the rate limit and memory for each message
            return await self._run_stream()
        await callers.count_request()
        with self._access.memory.reservation() as reserve:
            request = await self._read_request(reserve if self._role != "nothing" else lambda _: None)
            self._counted = True  # the method counts it in the metrics
            return await (self._method.unary_unary or self._method.unary_stream)(request, self._context)

    async def _admit(self) -> None:
        if self._role != "nothing":
            callers.set_current(await self._access.key_cache.identify(self._metadata.get("authorization")))
            callers.require(self._role, "This method")

    async def _read_request(self, reserve: Callable[[int], None]) -> Any:
        async with self._read_slot(), self._timeout(f"The request did not arrive within {self._seconds} s."):
            message = await self._context.read()
        if not isinstance(message, bytes):
            raise MalformedRequestError("The call ended without a request.")
        reserve(len(message))
        return self._parse(message)

    async def _run_stream(self) -> None:
        """Runs a bidirectional stream, with one reply for each message. It is idle while no reply is pending."""
        loop, pending = asyncio.get_running_loop(), 0

        async def requests() -> AsyncIterator[Any]:
            nonlocal pending
            while isinstance(message := await self._context.read(), bytes):
                pending += 1
                with suppress(RuntimeError):  # the message arrived just as the timeout expired
                    idle.reschedule(None)
                await self._admit()  # a stream must not outlive its key
                yield self._parse(message)

        replies: AsyncGenerator[Any, None] = self._method.stream_stream(requests(), self._context)
        async with self._timeout(f"The stream was idle for {self._seconds} s.") as idle, aclosing(replies):
            async for reply in replies:
                async with self._timeout(f"A reply was not read within {self._seconds} s."):
                    await self._context.write(reply)
                if not (pending := pending - 1):
                    idle.reschedule(loop.time() + self._seconds)

    def _parse(self, message: bytes) -> Any:
        if self._name.endswith("/ClassifyBatch"):
            check_batch_message(message)
        try:
            return self._method.request_deserializer(message)
        except DecodeError:
            raise MalformedRequestError("The message is not of the type that this method takes.") from None

    @asynccontextmanager
    async def _timeout(self, error_message: str) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(self._seconds) as deadline:
                yield deadline
        except TimeoutError:
            if not deadline.expired():
                raise
            raise RequestTimeoutError(error_message) from None

    @asynccontextmanager
    async def _read_slot(self) -> AsyncIterator[None]:
        """Holds one of the read slots, and releases it after `_READ_SLOT_SECONDS` even if the read has not ended."""
        await self._read_slots.acquire()
        held = [self._read_slots]

        def release() -> None:
            if held:
                held.pop().release()

        timer = asyncio.get_running_loop().call_later(_READ_SLOT_SECONDS, release)
        try:
            yield
        finally:
            timer.cancel()
            release()
