"""The routes behind the console's Report page, which only an admin may open."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from memesift.home import Home
from memesift.operations.dsa_export import statement_lines
from memesift.operations.report.figures import make_report
from memesift.operations.report.formats import WRITERS
from memesift.schema.errors import NotFoundError
from memesift.schema.report import Period, ReportLayout

_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "html": "text/html"}


def create_router(home: Home) -> APIRouter:
    router = APIRouter(prefix="/review/api", include_in_schema=False)

    @router.get("/report")
    def page(request: Request) -> ReportLayout:
        from memesift.operations.report.layout import lay_out  # it imports Matplotlib, which few gateways ever need

        return lay_out(make_report(home.engine, home.events, _period(request)))

    @router.get("/report.{suffix}")
    def file(suffix: str, request: Request) -> Response:
        if suffix not in WRITERS:
            raise NotFoundError("The report comes as .json, .csv or .html.")
        content = WRITERS[suffix](make_report(home.engine, home.events, _period(request)))
        return Response(content, headers=_as_download(f"report.{suffix}"), media_type=_MEDIA_TYPES[suffix])

    @router.get("/statements.jsonl")
    def statements(request: Request) -> Response:
        lines = statement_lines(home.engine, home.events, _period(request))
        return StreamingResponse(lines, headers=_as_download("statements.jsonl"), media_type="application/jsonl")

    return router


def _period(request: Request) -> Period:
    return Period.parse(dict(request.query_params))


def _as_download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
