"""The routes behind the console's Models page. A reviewer may only read the overview and the count of labels."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Request

from memesift.home import Home
from memesift.operations.background_retrain import retrain_in_background
from memesift.operations.label_progress import LabelCounter
from memesift.operations.overview import overview
from memesift.operations.thresholds import set_threshold
from memesift.operations.versions import promote, rollback
from memesift.schema.backtest import Backtest, BacktestRequest
from memesift.schema.overview import LabelProgress, Overview
from memesift.schema.policy import HATE
from memesift.schema.threshold_choice import ThresholdRequest
from memesift.serving.gateway.backtests import Backtests
from memesift.serving.http.bodies import read_json
from memesift.serving.http.disconnects import cancel_on_disconnect


def create_router(home: Home) -> APIRouter:
    """In each route, `live` is the version that the page showed as live, or is empty if it showed none.

    `latest` is the id of the last threshold choice that it showed, or 0. A route refuses if either has changed.
    """
    router = APIRouter(prefix="/review/api", include_in_schema=False)
    labels, backtests = LabelCounter(home), Backtests(home)

    @router.get("/models")
    def models(policy: str = HATE) -> Overview:
        return overview(home, policy)

    @router.get("/models/labels")
    def label_progress(policy: str = HATE) -> LabelProgress:
        return labels.progress(policy)

    @router.post("/models/{version}/promote", status_code=204)
    def promote_version(version: str, live: str, policy: str = HATE) -> None:
        promote(home, version, policy=policy, live=live)

    @router.post("/rollback", status_code=204)
    def roll_back(to: str, live: str, policy: str = HATE) -> None:
        rollback(home, policy=policy, to=to, live=live)

    @router.post("/runs", status_code=204)
    def retrain(policy: str) -> None:
        retrain_in_background(home, policy)

    @router.post("/runs/{number}/cancel", status_code=204)
    def cancel(number: Annotated[int, Path(ge=1, lt=2**31)], policy: str) -> None:
        home.retrain_runs.of(home.policies.get(policy).name).cancel(number)

    @router.post("/threshold", status_code=204)
    async def choose_threshold(request: Request, policy: str, live: str, latest: int) -> None:
        chosen = ThresholdRequest.parse(await read_json(request))
        await asyncio.to_thread(set_threshold, home, policy, chosen, live=live, latest=latest)

    @router.post("/threshold/undo", status_code=204)
    def undo_threshold(policy: str, latest: int) -> None:
        home.threshold_choices.undo(home.policies.get(policy).name, latest)

    @router.post("/backtest")
    async def backtest(request: Request) -> Backtest:
        asked = BacktestRequest.parse(await read_json(request))
        return await cancel_on_disconnect(request, backtests.run(asked))

    return router
