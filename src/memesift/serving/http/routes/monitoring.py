"""The routes for health probes and for Prometheus."""

from fastapi import APIRouter, Request, Response
from prometheus_client.exposition import choose_encoder
from pydantic import BaseModel

from memesift.serving.gateway.service import Service
from memesift.serving.http.errors import problems


class Status(BaseModel):
    status: str
    model_version: str | None


def create_router(service: Service) -> APIRouter:
    router = APIRouter(tags=["service"])

    @router.get("/healthz")
    async def healthz() -> Status:
        """The gateway is alive."""
        return Status(status="alive", model_version=service.supervisor.version)

    @router.get("/readyz", responses=problems(503))
    async def readyz() -> Status:
        """A model can score now."""
        service.supervisor.check_ready()
        return Status(status="ready", model_version=service.supervisor.version)

    @router.get("/metrics", response_class=Response)
    async def metrics(request: Request) -> Response:
        """For Prometheus."""
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        await service.store_metrics.refresh()
        service.metrics.expect(service.store_metrics.enabled_policies)
        return Response(encode(service.metrics.registry), media_type=media_type)

    return router
