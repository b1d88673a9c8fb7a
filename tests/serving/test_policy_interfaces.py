"""Policies over gRPC and through our clients, on a gateway with no model."""

import asyncio

import pytest

from memesift import AsyncClient, Client, MemesiftError, PolicyVerdict
from memesift.policies.decisions import with_policies
from memesift.v1.moderation_pb2 import ClassifyRequest, LabelRequest
from tests.support.gateway import gateway, grpc_code
from tests.support.traffic import post, scored_meme


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("policies")) as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        running.home.policies.enable("violence")
        yield running


def test_grpc_gives_each_policys_verdict_and_leaves_out_a_score_that_is_unknown(running, monkeypatch):
    verdict = scored_meme(1, score=0.25).verdict
    unscored = PolicyVerdict(score=None, violates=False, decision="review", model_version="starter")

    async def classify(_):
        return [with_policies(verdict, verdict.policies | {"violence": unscored})]

    monkeypatch.setattr(running.service.queue, "classify", classify)
    reply = running.grpc.Classify(ClassifyRequest(text="hello"))
    assert (reply.decision, reply.decided_by, reply.policies["hate"].score) == ("review", "model", 0.25)
    assert (reply.policies["violence"].decision, reply.policies["violence"].HasField("score")) == ("review", False)


def test_grpc_labels_under_a_policy_and_hateful_still_means_hate(running):
    verdict = post(running.home, 2)
    for sent, expected in (
        ({"policy": "violence", "violates": True}, ("violence", True, False)),
        ({"policy": "violence", "violates": False}, ("violence", False, False)),
        ({"hateful": True}, ("hate", True, True)),
    ):
        reply = running.grpc.Label(LabelRequest(id=verdict, **sent))
        assert (reply.policy, reply.violates, reply.hateful) == expected
    unknown = LabelRequest(id=verdict, policy="spam", violates=True)
    assert grpc_code(lambda: running.grpc.Label(unknown)) == ("INVALID_ARGUMENT", "unknown_policy")


def test_the_client_reports_previews_labels_and_appeals_under_a_policy(running):
    verdict = post(running.home, 3, decision="review")
    with Client(str(running.http.base_url)) as client:
        assert client.report(verdict, policy="violence").status == "queued"
        preview = client.preview(verdict, policy="violence")
        assert (preview.policy, [each.policy for each in preview.reports]) == ("violence", ["violence"])
        assert client.label(verdict, policy="violence", violates=True, who="a").removes
        assert client.label(verdict, hateful=False, who="a").policy == "hate"
        assert client.history(verdict).decisions == {"hate": "allow", "violence": "block"}
        client.appeal(verdict, policy="violence")
        assert client.preview(verdict, policy="violence").appeal.policy == "violence"
        with pytest.raises(MemesiftError, match="Give `violates` or `hateful`"):
            client.label(verdict, policy="violence")


def test_the_policies_are_listed_with_their_statements(running):
    async def listed():
        async with AsyncClient(str(running.http.base_url)) as client:
            return await client.policies()

    policies = asyncio.run(listed())
    assert [each.name for each in policies if each.enabled] == ["hate", "violence"]
    stored = running.home.policies.all()
    assert [(each.rule, each.statement) for each in policies] == [(each.rule, each.statement) for each in stored]
