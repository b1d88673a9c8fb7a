from memesift.schema.verdict import Submission
from memesift.scoring.scorer import Scorer
from memesift.serving.pipeline import Pipeline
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
