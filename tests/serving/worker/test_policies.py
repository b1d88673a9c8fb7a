"""A worker scores every enabled policy, and follows changes to them from one batch to the next."""

import asyncio
import json
import logging
from unittest import mock

import numpy as np
import pytest

from memesift.cli.options import open_home
from memesift.models.fusion.model import Fusion
from memesift.operations.thresholds import thresholds_in_force
from memesift.schema.errors import ModelError
from memesift.schema.rule_preview import RulePreviewRequest
from memesift.schema.submission import Submission
from memesift.scoring.loader import ModelLoader
from memesift.scoring.scorer import Scorer
from memesift.serving.handler import Handler
from memesift.serving.runtime import downloads
from memesift.serving.wire import BatchReply, BatchRequest
from memesift.serving.worker import policies as live
from memesift.serving.worker.pipeline import Pipeline
from tests.support import memes, tiny_classifier
from tests.support.homes import blobs, rows
from tests.support.policies import SUNSHINE, add_policy, label_all

GOOD_WEATHER = memes.submission(300)
FRENCH = Submission(text="Je voudrais savoir pourquoi le train est toujours en retard le matin")


@pytest.fixture
def home(starter):
    return open_home()


def worker(home):
    return Pipeline(Scorer.from_home(home), home.settings, home)


def verdict_of(pipeline, item=GOOD_WEATHER, **options):
    [verdict] = pipeline.run([item], **options).results
    return verdict


@pytest.fixture
def rules_score(monkeypatch):
    """Makes every rule's log-odds a function of a meme's text."""

    def set_to(logit_of):
        def logits(model, batch):
            return np.array([logit_of(each.text) for each in batch]) if model.recipe.rule else usual(model, batch)

        monkeypatch.setattr(Fusion, "logits", logits)

    usual = Fusion.logits
    return set_to


def test_each_change_to_a_policy_acts_on_the_next_batch_and_leaves_hate_alone(either_store, home):
    pipeline = worker(home)
    alone = verdict_of(pipeline)
    add_policy(home)
    added = verdict_of(pipeline)
    add_policy(home, rule="a cat sees a dog")
    revised = verdict_of(pipeline)
    home.policies.disable(SUNSHINE)
    disabled = verdict_of(pipeline)
    assert [list(each.policies) for each in (alone, added, disabled)] == [["hate"], ["hate", SUNSHINE], ["hate"]]
    assert len({added.score, added.policies[SUNSHINE].score, revised.policies[SUNSHINE].score}) == 3
    assert {each.score for each in (added, revised, disabled)} == {alone.score}

    home.policies.enable(SUNSHINE)
    home.policies.disable("hate")
    without_hate = verdict_of(pipeline, memes.submission(301))
    assert (list(without_hate.policies), without_hate.hateful, without_hate.score > 0.5) == ([SUNSHINE], False, True)


def test_policies_share_the_encoder_of_hate_and_a_quarantined_example_stops_counting(home):
    add_policy(home, "plain")
    add_policy(home, examples=[401])
    scorer = Scorer.from_home(home)
    assert {id(each.model.encoder) for each in live.LivePolicies(scorer, home, None).current().enabled.values()} == {
        id(scorer.model.encoder)
    }
    pipeline = Pipeline(scorer, home.settings, home)
    before = verdict_of(pipeline).policies
    home.quarantines.add(memes.meme(401).picture, "ann", None)
    after = verdict_of(pipeline).policies
    assert before[SUNSHINE].score != after[SUNSHINE].score == after["plain"].score


def test_an_untrained_rule_never_blocks_and_the_threshold_settings_are_not_its_own(starter, rules_score, monkeypatch):
    monkeypatch.setenv("MEMESIFT_BLOCK_THRESHOLD", "0.9")
    monkeypatch.setenv("MEMESIFT_REVIEW_THRESHOLD", "0.9")
    add_policy(home := open_home())
    rules_score(lambda text: {"sure": 20, "just": 0.1, "not": -0.1}[text] if " " not in text else 0)
    found = worker(home).run([Submission(text=text) for text in ("sure", "just", "not")]).results
    assert [each.policies[SUNSHINE].decision for each in found] == ["review", "review", "allow"]


def test_hate_never_blocks_once_its_action_is_to_escalate(starter, monkeypatch):
    monkeypatch.setenv("MEMESIFT_BLOCK_THRESHOLD", "0.5")
    pipeline = worker(home := open_home())
    assert verdict_of(pipeline, memes.submission(301)).decision == "block"
    add_policy(home, "hate", action="escalate")
    assert verdict_of(pipeline, memes.submission(301)).decision == "review"


def test_the_budget_counts_distinct_memes_spares_an_urgent_policy_and_starts_again_with_a_revision(
    home, rules_score, monkeypatch
):
    def decisions(*numbers):
        results = pipeline.run([Submission(text=str(number)) for number in numbers]).results
        return [results[-1].policies[name].decision for name in (SUNSHINE, "urgent")]

    monkeypatch.setattr(live, "_REFRESH_EVERY", 0)
    add_policy(home)
    add_policy(home, "urgent", priority="urgent")
    rules_score(lambda text: int(text) / 100 if text.isdigit() else 0)
    pipeline = worker(home)
    decisions(*[500] * 120)
    assert decisions(*range(1, 99)) == decisions(99) == ["review", "review"]
    assert (decisions(50), decisions(97)) == (["allow", "review"], ["review", "review"])
    assert 0.72 < thresholds_in_force(home, SUNSHINE).review < 0.73  # only five of the hundred score higher
    add_policy(home)
    assert decisions(50) == ["review", "review"]


def test_a_post_that_no_model_can_judge_is_reviewed_under_the_first_policy_only(home, rules_score):
    add_policy(home, "a")
    add_policy(home, "b")
    rules_score(lambda text: -5)
    pipeline = worker(home)
    verdict = verdict_of(pipeline, FRENCH)
    assert [each.decision for each in verdict.policies.values()] == ["review", "allow", "allow"]
    assert verdict.warnings == ["unsupported_language"]
    home.policies.disable("hate")
    assert [each.decision for each in verdict_of(pipeline, FRENCH).policies.values()] == ["review", "allow"]


def test_a_policy_that_fails_on_one_meme_sends_only_that_to_review_and_is_logged_once(home, rules_score, caplog):
    add_policy(home)
    rules_score(lambda text: float("nan") if text == "warm poison" else -5)
    pipeline = worker(home)
    for _ in range(2):
        good, bad = pipeline.run([Submission(text="warm"), Submission(text="warm poison")]).results
    assert (good.decision, good.warnings, bad.decision, bad.warnings) == ("allow", [], "review", ["policy_unavailable"])
    assert (bad.policies[SUNSHINE].score, bad.policies["hate"].decision) == (None, "allow")
    assert caplog.text.count("failed on a meme") == 1


def test_a_policy_that_cannot_load_keeps_its_last_model_and_is_not_retried_at_once(home, monkeypatch, caplog):
    add_policy(home)
    pipeline, tries = worker(home), []
    before = verdict_of(pipeline)
    monkeypatch.setattr(live, "_REFRESH_EVERY", 0)
    monkeypatch.setattr(ModelLoader, "load", lambda _, source: tries.append(source.policy.name) or 1 / 0)
    add_policy(home, rule="a cat")
    add_policy(home, "new")
    for _ in range(3):
        reply = pipeline.run([GOOD_WEATHER])
    [after] = reply.results
    assert (after.policies[SUNSHINE], after.policies["new"].score) == (before.policies[SUNSHINE], None)
    assert (after.decision, after.warnings) == ("review", ["policy_unavailable"])
    assert tries == list(reply.failed_policies) == ["new", SUNSHINE]
    assert caplog.text.count("cannot be loaded") == 2


def test_the_last_known_policies_answer_while_the_store_cannot_be_read(home, monkeypatch):
    add_policy(home)
    pipeline = worker(home)
    monkeypatch.setattr(live, "change_marker", lambda _: 1 / 0)
    assert verdict_of(pipeline).policies[SUNSHINE].score is not None


def test_a_rule_cannot_be_scored_with_the_starter_turned_off(trained, caplog):
    add_policy(trained)
    pipeline = worker(trained)
    assert verdict_of(pipeline).warnings == ["policy_unavailable"]
    assert "a written rule needs the starter" in caplog.text
    [refused] = pipeline.preview(RulePreviewRequest(rule="a cat")).results
    assert (refused.error.status, "needs the starter" in refused.error.detail) == (422, True)


def test_a_classifier_is_never_downloaded_in_a_batch(home, monkeypatch, caplog):
    monkeypatch.setattr(ModelLoader, "load", lambda *_: pytest.fail("It must wait for the gateway."))
    add_policy(home, model={"name": "nobody/nothing", "labels": ["storm"]})
    with caplog.at_level(logging.WARNING):
        assert verdict_of(worker(home)).warnings == ["policy_unavailable"]
    assert f"memesift models fetch --policy {SUNSHINE}" in caplog.text


def test_the_gateway_downloads_only_what_is_missing_and_waits_after_a_failure(home, monkeypatch):
    fetch = mock.AsyncMock(side_effect=ModelError("There is no network."))
    monkeypatch.setattr(downloads, "download_encoders", fetch)
    gateway = downloads.PolicyDownloads(home)
    add_policy(home, "rule")
    asyncio.run(gateway.fetch_missing())
    add_policy(home, model={"name": "nobody/nothing", "labels": ["storm"]})
    for _ in range(2):
        asyncio.run(gateway.fetch_missing())
    fetch.assert_awaited_once_with(home.settings, "starter", SUNSHINE)


def test_the_handler_takes_a_preview_and_the_policy_to_explain_as_the_gateway_sends_them(home):
    def answer(**request):
        body = json.loads(BatchRequest(**request).model_dump_json())
        return BatchReply.model_validate_json(*handler([{"body": body}], mock.Mock()))

    add_policy(home)
    handler = Handler()
    handler._pipeline = worker(home)
    reply = answer(items=[Submission(text="sunny")], explain=True, policy=SUNSHINE)
    [post] = answer(items=[], preview=RulePreviewRequest(rule="sunny warm")).preview.posts
    assert post.score == reply.explanations[0].text_alone == reply.results[0].policies[SUNSHINE].score


def test_a_picture_classifier_allows_a_bare_text_and_its_features_are_kept(home, tmp_path):
    classifier = tiny_classifier.save_untrained(tmp_path / "vit", "vit")
    add_policy(home, model={"name": str(classifier), "labels": ["storm"]})
    text, held = worker(home).run([Submission(text="sunny"), memes.submission(301)]).results
    assert (text.decision, text.warnings, held.decision) == ("allow", [], "review")
    assert text.policies[SUNSHINE].score == 0 < held.policies[SUNSHINE].score
    assert {name.split("/")[1].split("-")[0] for name in blobs(home) if name.startswith("features")} == {
        *("picture", "text", "hate", "classifier")
    }


def test_an_explanation_has_the_scores_and_precedents_of_the_policy_that_is_asked_about(home):
    add_policy(home)
    label_all(home, [400, 401])
    label_all(home, [402], "hate")
    pipeline, text = worker(home), Submission(text="sunny")
    reply = pipeline.run([text], record=False, explain=True, policy=SUNSHINE)
    assert reply.explanations[0].text_alone == reply.results[0].policies[SUNSHINE].score
    assert [each.label.policy for each in reply.explanations[0].precedents] == [SUNSHINE] * 2
    codes = [verdict_of(pipeline, text, explain=True, policy=name).error.code for name in ("gore", "nothing")]
    assert codes == ["policy_disabled", "unknown_policy"]


def test_a_preview_scores_kept_posts_as_the_policy_would_and_stores_nothing(either_store, home):
    pipeline, sent = worker(home), [*map(memes.submission, (301, 303, 305)), Submission(text="sunny")]
    pipeline.run([*sent, Submission(text="warm", store=False)])
    home.quarantines.add(memes.meme(305).picture, "ann", None)
    before, marked = (rows(home), blobs(home)), memes.meme(301).key
    preview = worker(home).preview(RulePreviewRequest(rule="sunny warm", examples={marked: False})).preview
    assert (preview.scored, preview.unscored, before) == (3, 0, (rows(home), blobs(home)))

    add_policy(home, examples=[301])
    served = [each.policies[SUNSHINE] for each in pipeline.run([*sent[:2], sent[3]]).results]
    served.sort(key=lambda each: -each.score)
    assert [post.score for post in preview.posts] == pytest.approx([each.score for each in served], rel=1e-4)
    assert [post.flagged for post in preview.posts] == [each.decision == "review" for each in served]
    refused = pipeline.preview(RulePreviewRequest(rule="sunny", examples={memes.meme(305).key: True}))
    assert refused.results[0].error.code == "not_found"
