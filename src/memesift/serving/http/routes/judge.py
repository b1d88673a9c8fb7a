"""The routes that show how far the judge is trusted, and let it settle reviews. All but a label's need an admin."""

import asyncio

from fastapi import APIRouter, Request

from memesift.home import Home
from memesift.operations.judge_opinions import opinion_after
from memesift.schema.label import ANONYMOUS
from memesift.schema.trust import AnswerName, JudgeOpinion, JudgeTrust, SettlingRequest
from memesift.serving.auth.callers import caller_name
from memesift.serving.http.bodies import read_json
from memesift.serving.http.errors import problems
from memesift.serving.http.openapi import model_body
from memesift_client.replies import HATE


def create_router(home: Home) -> APIRouter:
    router = APIRouter(tags=["judge"], responses=problems(422))

    @router.get("/v1/judge")
    def judge_trust(policy: str = HATE) -> JudgeTrust:
        """How well the judge agrees with people under a policy, and which reviews it settles."""
        return home.judge_trust.of(policy)

    @router.post("/v1/judge/settling", responses=problems(409), openapi_extra=model_body(SettlingRequest))
    async def start_settling(request: Request) -> JudgeTrust:
        """Lets the judge settle held posts with the answers that it has earned. A refusal gives the figures."""
        sent = SettlingRequest.parse(await read_json(request))
        return await asyncio.to_thread(home.judge_trust.start, sent.policy, sent.answer)

    @router.delete("/v1/judge/settling")
    def stop_settling(policy: str = HATE, answer: AnswerName | None = None) -> JudgeTrust:
        """Stops the judge from settling held posts. What it has settled stands."""
        return home.judge_trust.stop(policy, answer)

    @router.get("/review/api/labels/{label_id}/judgement", include_in_schema=False)
    def judgement(label_id: int, who: str = ANONYMOUS) -> JudgeOpinion | None:
        return opinion_after(home, label_id, caller_name() or who)

    return router
