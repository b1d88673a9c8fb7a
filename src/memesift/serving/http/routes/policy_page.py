"""The routes behind the console's Policies page. A reviewer may only read the list."""

import asyncio

from fastapi import APIRouter, Request

from memesift.operations.policies import enable_policy, policy_summaries
from memesift.operations.policy_editing import listed_examples, listed_preview, save_policy
from memesift.schema.policy import Policy
from memesift.schema.policy_form import ListedExample, PolicyForm, PreviewReply
from memesift.schema.policy_summary import PolicySummary
from memesift.schema.rule_preview import RulePreviewRequest
from memesift.serving.auth.callers import with_caller_name
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_json


def create_router(service: Service) -> APIRouter:
    router = APIRouter(prefix="/review/api", include_in_schema=False)
    home = service.home

    @router.get("/policies")
    def summaries() -> list[PolicySummary]:
        return policy_summaries(home)

    @router.post("/policies")
    async def save(request: Request) -> Policy:
        form = PolicyForm.parse(with_caller_name(await read_json(request)))
        return await asyncio.to_thread(save_policy, home, form)

    @router.get("/policies/{name}/examples")
    def examples(name: str) -> list[ListedExample]:
        return listed_examples(home.policies.examples(home.policies.get(name).name))

    @router.post("/policies/{name}/enable")
    def enable(name: str) -> Policy:
        return enable_policy(home, name)

    @router.post("/policies/{name}/disable")
    def disable(name: str) -> Policy:
        return home.policies.disable(name)

    @router.post("/rule-preview")
    async def preview_rule(request: Request) -> PreviewReply:
        sent = RulePreviewRequest.parse(await read_json(request))
        found = await service.preview_rule(sent.rule, sent.examples)
        return await asyncio.to_thread(listed_preview, home.memes, found, sent.examples)

    return router
