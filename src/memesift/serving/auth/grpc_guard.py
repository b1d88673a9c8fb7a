"""Stands before every gRPC method, and refuses a call before its message is read."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from memesift.schema.errors import MalformedRequestError, MemesiftError, TooSlowError
from memesift.serving.auth import callers
from memesift.serving.auth.context import AccessContext
from memesift.serving.auth.roles import Need, needed_for_method
from memesift.serving.gateway.request_log import logged
from memesift.serving.grpc.batch_messages import check_batch_message
from memesift.serving.http.errors import retry_after

log = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]

# gRPC tells a message's size only once it holds all of it, so few are read at once. A slow one loses its turn.
_READS_AT_ONCE = 8
_TURN = 1  # seconds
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


class RpcGuard(grpc.aio.ServerInterceptor):
    """Declares every method as taking a stream. On the wire that is the same, and it leaves the reading to us."""

    def __init__(self, access: AccessContext) -> None:
        self._access = access
        # Those who need no key wait apart, so that health answers under load and cannot be used to hold others up.
        self._turns = {is_open: asyncio.Semaphore(_READS_AT_ONCE) for is_open in (True, False)}

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any) -> Any:
        if (method := await continuation(handler_call_details)) is None:
            return None
        name, need = handler_call_details.method, needed_for_method(handler_call_details.method)

        async def answer(_: object, context: Context) -> Any:
            return await _Call(self._access, self._turns[need == "nothing"], name, need, method, context).answer()

        declare = (
            grpc.stream_stream_rpc_method_handler if method.response_streaming else grpc.stream_unary_rpc_method_handler
        )
        return declare(answer, response_serializer=method.response_serializer)


class _Call:
    def __init__(
        self, access: AccessContext, turns: asyncio.Semaphore, name: str, need: Need, method: Any, context: Context
    ) -> None:
        self._access, self._turns = access, turns
        self._name, self._need, self._method, self._context = name, need, method, context
        self._metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
        self._seconds = access.settings.body_timeout
        self._counted = False

    async def answer(self) -> Any:
        with logged("grpc", self._metadata.get("x-request-id"), routine=self._need == "nothing") as line:
            line.route, trailer = self._name, [("x-request-id", line.id)]
            self._context.set_trailing_metadata(tuple(trailer))
            try:
                reply = await self._run()
            except MemesiftError as error:
                refusal = error
            except grpc.aio.BaseError:  # the method ended the call itself, or the caller did
                raise
            except Exception:  # gRPC would send the caller its message
                log.exception("A call failed.")
                refusal = MemesiftError("The call failed. The service's log says why.")
            else:
                line.status = 200
                return reply
            line.status, line.code = refusal.status, refusal.code
            if not self._counted:
                self._access.metrics.count_request("grpc", refusal.code, line.started)
            trailer.append(("memesift-code", refusal.code))
            if seconds := retry_after(refusal):
                trailer.append(("retry-after", seconds))
        await self._context.abort(_STATUS.get(refusal.status, grpc.StatusCode.INTERNAL), str(refusal), tuple(trailer))
        return None

    async def _run(self) -> Any:
        callers.act_as(None)
        await self._admit()
        if self._method.stream_stream:  # it pays for each message, and takes room for it
            return await self._converse()
        callers.count_request()
        with self._access.room.lent() as take:
            request = await self._only_message(take if self._need != "nothing" else lambda _: None)
            self._counted = True  # by the method
            return await (self._method.unary_unary or self._method.unary_stream)(request, self._context)

    async def _admit(self) -> None:
        if self._need != "nothing":
            callers.act_as(await self._access.keyring.identify(self._metadata.get("authorization")))
            callers.require(self._need, "This method")

    async def _only_message(self, take: Callable[[int], None]) -> Any:
        async with self._in_turn(), self._in_time(f"The request did not arrive within {self._seconds} s."):
            message = await self._context.read()
        if not isinstance(message, bytes):
            raise MalformedRequestError("The call ended without a request.")
        take(len(message))
        return self._parsed(message)

    async def _converse(self) -> None:
        """Each message gets one reply. A stream is idle while it is owed none."""
        loop, owed = asyncio.get_running_loop(), 0

        async def requests() -> AsyncIterator[Any]:
            nonlocal owed
            while isinstance(message := await self._context.read(), bytes):
                owed += 1
                with suppress(RuntimeError):  # it came as the time ran out
                    idle.reschedule(None)
                await self._admit()  # a stream must not outlive its key
                yield self._parsed(message)

        replies: AsyncGenerator[Any, None] = self._method.stream_stream(requests(), self._context)
        async with self._in_time(f"The stream was idle for {self._seconds} s.") as idle, aclosing(replies):
            async for reply in replies:
                async with self._in_time(f"A reply was not read within {self._seconds} s."):
                    await self._context.write(reply)
                if not (owed := owed - 1):
                    idle.reschedule(loop.time() + self._seconds)

    def _parsed(self, message: bytes) -> Any:
        if self._name.endswith("/ClassifyBatch"):
            check_batch_message(message)
        try:
            return self._method.request_deserializer(message)
        except DecodeError:
            raise MalformedRequestError("The message is not of the type that this method takes.") from None

    @asynccontextmanager
    async def _in_time(self, complaint: str) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(self._seconds) as deadline:
                yield deadline
        except TimeoutError:
            if not deadline.expired():
                raise
            raise TooSlowError(complaint) from None

    @asynccontextmanager
    async def _in_turn(self) -> AsyncIterator[None]:
        await self._turns.acquire()
        held = [self._turns]

        def give_up() -> None:
            if held:
                held.pop().release()

        late = asyncio.get_running_loop().call_later(_TURN, give_up)
        try:
            yield
        finally:
            late.cancel()
            give_up()
