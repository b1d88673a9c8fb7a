import pytest

from memesift.inputs.memes import decode_meme
from memesift.schema.errors import BadInputError, NotFoundError
from memesift.schema.submission import Submission
from memesift.scoring.scorer import Scorer
from memesift.serving.worker import budget
from memesift.serving.worker.pipeline import STAGES, Pipeline
from memesift.serving.worker.stages.base import Stage
from memesift_client.replies import Refusal
from tests.support import memes


def test_a_meme_that_breaks_the_model_spoils_no_other(trained, monkeypatch):
    scorer = Scorer.from_home(trained)
    logits = scorer.model.logits

    def breaks_on_one(batch):
        return logits(batch) * [float("nan") if meme.text == "poison" else 1 for meme in batch]

    monkeypatch.setattr(scorer.model, "logits", breaks_on_one)
    items = [memes.submission(300), Submission(text="poison", ref="culprit"), memes.submission(301)]
    first, culprit, last = Pipeline(scorer, trained.settings, trained).run(items).results
    assert (first.decision, last.decision) == ("allow", "review")
    assert (culprit.ref, culprit.error.code) == ("culprit", "bad_model")


def test_a_candidate_is_chosen_on_the_raw_probability_and_kept_with_its_features(trained):
    scorer = Scorer.from_home(trained)
    pipeline = Pipeline(scorer, trained.settings, trained)
    assert pipeline.run([memes.submission(301)], record=False).new_candidates == []
    reply = pipeline.run([memes.submission(301)])
    assert reply.results[0].score < 0.995
    assert reply.new_candidates == [True]
    [(key, features)] = scorer.model.features(memes.meme(301)).items()
    assert (trained.features.get(key) == features).all()


def test_nothing_is_kept_of_a_meme_that_says_store_false(trained):
    def on_disk():
        files = [path for path in trained.settings.home.rglob("*") if path.is_file()]
        return b"\n".join(bytes(path) + path.read_bytes() for path in files)

    scorer = Scorer.from_home(trained)
    private, public = (
        Submission(image=memes.picture(seed), text=f"{name} words on hail", ref=f"{name}-post", store=store)
        for seed, name, store in ((301, "private", False), (303, "public", True))
    )
    results = Pipeline(scorer, trained.settings, trained).run([private, public]).results
    assert [(each.decision, each.warnings) for each in results] == [("review", [])] * 2
    kept = on_disk()
    for sent, verdict in zip((private, public), results, strict=True):
        traces = [sent.text, sent.ref, verdict.id, decode_meme(sent).picture.digest]
        assert [sent.image in kept, *(trace.encode() in kept for trace in traces)] == [sent.store] * 5


def test_no_meme_is_allowed_while_labels_cannot_be_read(trained, monkeypatch):
    pipeline = Pipeline(Scorer.from_home(trained), trained.settings, trained)
    [before] = pipeline.run([memes.submission(300)]).results
    monkeypatch.setattr("memesift.review.resemblances.labels_on", lambda *_: 1 / 0)
    [after] = pipeline.run([memes.submission(300)]).results
    assert (before.decision, after.decision, after.warnings) == ("allow", "review", ["labels_unavailable"])
    assert (after.score, after.hateful) == (before.score, False)


def test_a_worker_takes_what_fits_its_budget_and_records_no_more(trained, monkeypatch):
    pipeline = Pipeline(Scorer.from_home(trained), trained.settings, trained)
    plain, long = memes.submission(300), Submission(text="warm " * 1000)

    def taken(*items):
        return len(pipeline.run(items, partly=True).results)

    assert taken(*[plain] * 16) == 16
    assert taken(plain, long, long, Submission(text="left over", ref="left over")) == 2
    with pytest.raises(NotFoundError):
        trained.verdicts.find(None, "left over")
    assert taken(Submission(text="warm " * 4000), plain) == 1
    assert len(pipeline.run([long] * 3).results) == 3

    monkeypatch.setattr(budget, "PIXELS", 2 * 96 * 80)
    assert taken(plain, Submission(image=b"no picture"), plain, plain) == 3


def test_only_the_stages_that_ran_are_timed(trained):
    pipeline, items = Pipeline(Scorer.from_home(trained), trained.settings, trained), [memes.submission(300)]
    assert list(pipeline.run(items).seconds) == ["decode", "read", "score", "look_up", "record"]
    explained = pipeline.run(items, record=False, explain=True)
    assert (list(explained.seconds)[-2:], len(explained.explanations)) == (["look_up", "explain"], 1)


def test_an_added_stage_sees_no_refused_item_and_its_own_refusals_keep_their_positions(trained, monkeypatch):
    seen = []

    def refusal(ref):
        return Refusal(ref=ref, error=BadInputError("It is refused.").problem())

    class RefuseC(Stage):
        name = "refuse_c"

        def run(self, batch):
            seen.extend(each.submission.ref for each in batch.items)
            return batch.with_items([refusal("c") if each.submission.ref == "c" else each for each in batch.items])

    monkeypatch.setattr("memesift.serving.worker.pipeline.STAGES", [STAGES[0], RefuseC, *STAGES[1:]])
    items = [refusal("a"), Submission(image=b"no picture", ref="b"), *(Submission(text="hi", ref=ref) for ref in "cd")]
    reply = Pipeline(Scorer.from_home(trained), trained.settings, trained).run(items)
    assert seen == ["c", "d"]
    assert [(each.ref, isinstance(each, Refusal)) for each in reply.results] == [(ref, ref != "d") for ref in "abcd"]
    assert "refuse_c" in reply.seconds
    with pytest.raises(NotFoundError):
        trained.verdicts.find(None, "c")
