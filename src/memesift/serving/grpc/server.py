"""The gRPC methods, with standard health checking and reflection."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from memesift.schema import limits
from memesift.schema.errors import MemesiftError, NotReadyError
from memesift.serving.auth import callers
from memesift.serving.auth.context import AccessContext
from memesift.serving.auth.grpc_guard import Context, GrpcGuard
from memesift.serving.gateway.service import Service
from memesift.v1 import moderation_pb2 as messages
from memesift.v1 import moderation_pb2_grpc as stubs
from memesift_client.replies import Refusal, Result

SERVICE_NAME = messages.DESCRIPTOR.services_by_name["ModerationService"].full_name

_STREAM_WINDOW = 16  # memes of one stream in the queue at once, so that it batches but cannot fill the queue
_SLOT_BYTES = limits.REQUEST_BYTES // _STREAM_WINDOW  # a larger meme takes several slots in the window
_IDLE_CONNECTION = 300  # seconds; a channel connects again by itself
_FINAL_REPLY_SECONDS = 2  # seconds for replies to leave at shutdown


class ModerationServicer(stubs.ModerationServiceServicer):
    """Implements the methods. `GrpcGuard` reads the requests, and turns the errors raised here into statuses."""

    def __init__(self, service: Service, access: AccessContext, stopping: asyncio.Event) -> None:
        self._service = service
        self._memory = access.memory
        self._stopping = stopping

    async def Classify(self, request: messages.ClassifyRequest, context: Context) -> messages.ClassifyResponse:
        with self._service.track_request("grpc"):
            return _response(await self._service.classify(_fields(request)))

    async def ClassifyBatch(
        self, request: messages.ClassifyBatchRequest, context: Context
    ) -> messages.ClassifyBatchResponse:
        items = [_fields(item) for item in request.items]
        with self._service.track_request("grpc"), callers.charge_batch(items):
            results = await self._service.classify_batch(items)
            return messages.ClassifyBatchResponse(results=map(_response, results))

    async def ClassifyStream(
        self, requests: AsyncIterator[messages.ClassifyRequest], context: Context
    ) -> AsyncIterator[messages.ClassifyResponse]:
        started: asyncio.Queue[tuple[asyncio.Task[Result], int] | None] = asyncio.Queue()
        window = asyncio.Semaphore(_STREAM_WINDOW)

        async def read() -> None:
            try:
                async for request in requests:
                    size = request.ByteSize()
                    slots = min(size // _SLOT_BYTES + 1, _STREAM_WINDOW)
                    for _ in range(slots):
                        await window.acquire()
                    started.put_nowait((asyncio.create_task(self._classify_streamed(_fields(request), size)), slots))
            finally:
                started.put_nowait(None)

        reader = asyncio.create_task(read())
        try:
            while entry := await started.get():
                task, slots = entry
                yield _response(await task)
                for _ in range(slots):
                    window.release()
            await reader
        finally:
            reader.cancel()
            while not started.empty():
                if entry := started.get_nowait():
                    entry[0].cancel()

    async def Label(self, request: messages.LabelRequest, context: Context) -> messages.LabelResponse:
        with self._service.track_request("grpc"):
            receipt = await self._service.label(callers.authorize_label(_fields(request)))
            return messages.LabelResponse(**receipt.model_dump(mode="json", exclude={"undone_at", "undone_by"}))

    async def _classify_streamed(self, fields: dict[str, Any], size: int) -> Result:
        try:
            with self._service.track_request("grpc"), self._memory.reservation() as reserve:
                if self._stopping.is_set():  # else a busy stream would keep the service from ever stopping
                    raise NotReadyError("The service is shutting down.")
                await callers.count_request()
                reserve(size)
                return await self._service.classify(fields)
        except MemesiftError as error:
            return Refusal(ref=fields.get("ref"), error=error.problem())


class GrpcServer:
    def __init__(
        self,
        service: Service,
        access: AccessContext,
        address: str,
        tls: grpc.ServerCredentials | None,
        stopping: asyncio.Event,
    ) -> None:
        self._service = service
        self._stopping = stopping
        self._health = health.aio.HealthServicer()
        self._reported = ""
        options = {
            "grpc.max_receive_message_length": limits.REQUEST_BYTES,
            "grpc.server_handshake_timeout_ms": 1000 * access.settings.body_timeout,
            "grpc.max_connection_idle_ms": 1000 * _IDLE_CONNECTION,
            "grpc.so_reuseport": 0,  # or else a second service would silently share the port
        }
        self._server = grpc.aio.server(interceptors=[GrpcGuard(access)], options=list(options.items()))
        stubs.add_ModerationServiceServicer_to_server(ModerationServicer(service, access, stopping), self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        self.port = self._server.add_secure_port(address, tls) if tls else self._server.add_insecure_port(address)

    async def serve(self, grace: float) -> None:
        """Serves until `stopping` is set and the calls in flight have ended."""
        await self._report_health()
        await self._server.start()
        while not self._stopping.is_set():
            await asyncio.sleep(0.1)
            await self._report_health()
        await self._health.enter_graceful_shutdown()
        stopped = asyncio.create_task(self._server.stop(grace))
        # A stream or a health watch may stay open for ever, so they get only a moment once no meme is in flight.
        while self._service.in_flight and not stopped.done():
            await asyncio.sleep(0.1)
        await asyncio.wait([stopped], timeout=_FINAL_REPLY_SECONDS)
        await self._server.stop(0)

    async def _report_health(self) -> None:
        status = "SERVING" if self._service.supervisor.ready else "NOT_SERVING"
        if status != self._reported:
            self._reported = status
            for name in ("", SERVICE_NAME):
                await self._health.set(name, health_pb2.HealthCheckResponse.ServingStatus.Value(status))


def _fields(request: messages.ClassifyRequest | messages.LabelRequest) -> dict[str, Any]:
    return {field.name: value for field, value in request.ListFields()}


def _response(result: Result) -> messages.ClassifyResponse:
    return messages.ClassifyResponse(**result.model_dump())
